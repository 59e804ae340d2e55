// A tile's picture of a box amid its surroundings, so that one can see how well it fits.
import { h } from "../base/dom.js";
import { squareAround } from "./boxes.js";
import { placeBox, thumbnail } from "./pictures.js";

const SHARP = 200; // Pixels of the photo across a tile.
const SIZES = [512, 1024, 2048];

/** `id` is any patch of the photo. `box` is drawn solid and `dashed` with dashes, and one of them may be null. */
export function closeUp({ id, width, height }, box, dashed = null) {
  if (!width) return thumbnail(id);
  const edge = (pick, at) => pick(...[box, dashed].filter(Boolean).map((each) => each[at]));
  const [left, top, side] = squareAround([Math.min, Math.min, Math.max, Math.max].map(edge), [width, height]);
  const size = SIZES.find((each) => each * side >= SHARP * Math.max(width, height)) ?? SIZES.at(-1);
  const scene = h(
    "span.scene",
    null,
    thumbnail(id, "photo", size),
    box && placeBox(h("span.hit"), box, width, height),
    dashed && placeBox(h("span.region"), dashed, width, height),
  );
  return h("span.frame", null, placeBox(scene, [-left, -top, width - left, height - top], side, side));
}
