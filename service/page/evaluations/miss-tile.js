// A miss amid its surroundings: people's box is dashed, and the hit is solid.
import { h } from "../base/dom.js";
import { placeBox, thumbnail } from "../pictures/pictures.js";
import { plainTile } from "../results/grid.js";

const SHARP = 200; // Pixels of the photo across a tile.
const SIZES = [512, 1024, 2048];

export function missTile(miss) {
  const tile = plainTile(miss.id, miss.width ? surroundings(miss) : thumbnail(miss.id), miss.name);
  tile.append(h("span.legend.muted", null, h("bdi", null, miss.explanation)));
  tile.title = miss.image;
  return tile;
}

function surroundings({ id, box, annotated_box: drawn, probability, width, height }) {
  const hit = probability === null ? null : box;
  const edge = (pick, at) => pick(...[hit, drawn].filter(Boolean).map((each) => each[at]));
  const [x1, y1, x2, y2] = [Math.min, Math.min, Math.max, Math.max].map(edge);
  const longest = Math.max(width, height);
  const side = Math.min(1.3 * Math.max(x2 - x1, y2 - y1, 32), longest);
  const start = (middle, whole) =>
    side > whole ? (whole - side) / 2 : Math.min(Math.max(middle - side / 2, 0), whole - side);
  const [left, top] = [start((x1 + x2) / 2, width), start((y1 + y2) / 2, height)];
  const size = SIZES.find((each) => each * side >= SHARP * longest) ?? SIZES.at(-1);
  const scene = h(
    "span.scene",
    null,
    thumbnail(id, "photo", size),
    hit && placeBox(h("span.hit"), hit, width, height),
    drawn && placeBox(h("span.region"), drawn, width, height),
  );
  return h("span.frame", null, placeBox(scene, [-left, -top, width - left, height - top], side, side));
}
