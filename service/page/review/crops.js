// The photo's boxes side by side, enlarged, where a wrong one stands out among many small ones.
import { arrange, h } from "../base/dom.js";
import { squareAround } from "../pictures/boxes.js";
import { chance } from "../results/likelihood.js";

const PIXELS = 128;
const SIGNS = { right: "✓", wrong: "✗" };

export function cropStrip(onChoose) {
  const element = h("div.crops", { role: "group", "aria-label": "The photo's boxes" });
  let [made, source] = [new Map(), null];

  function crop({ box }, photo) {
    const canvas = h("canvas", { width: PIXELS, height: PIXELS });
    const [[left, top, side], pen] = [squareAround(box, [photo.width, photo.height]), canvas.getContext("2d")];
    pen.scale(PIXELS / side, PIXELS / side);
    pen.translate(-left, -top);
    pen.drawImage(source, 0, 0, photo.width, photo.height);
    Object.assign(pen, { strokeStyle: "#fffc", lineWidth: (2 * side) / PIXELS });
    pen.strokeRect(box[0], box[1], box[2] - box[0], box[3] - box[1]);
    return h("button.crop", { tabIndex: -1, onclick: () => onChoose(box) }, canvas, h("span.figure"));
  }

  function draw(items, chosen, photo, image) {
    if (image !== source) [made, source] = [new Map(), image];
    made = new Map(items.map((item) => [`${item.box}`, made.get(`${item.box}`) ?? crop(item, photo)]));
    for (const item of items) {
      const tile = Object.assign(made.get(`${item.box}`), { title: item.label, ariaLabel: item.label });
      Object.assign(tile, { ariaCurrent: item === chosen }).dataset.kind = item.kind;
      tile.style.setProperty("--colour", item.colour);
      tile.lastChild.textContent = SIGNS[item.kind] ?? chance(item);
    }
    arrange(element, [...made.values()]);
    const tile = made.get(`${chosen?.box}`);
    if (tile) keepInSight(tile);
  }

  /** Not scrollIntoView, which would scroll the page away from the photo too. */
  function keepInSight(tile) {
    const [own, all] = [tile, element].map((one) => one.getBoundingClientRect());
    const beyond = (start, end) => Math.min(own[start] - all[start], 0) + Math.max(own[end] - all[end], 0);
    element.scrollBy(beyond("left", "right"), beyond("top", "bottom"));
  }

  return { element, draw };
}
