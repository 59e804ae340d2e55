// The photo under review with its boxes, and what a mouse or a finger does to them.
import { fill, h } from "../base/dom.js";
import { debounced } from "../base/timing.js";
import { hasArea, shifted } from "../pictures/boxes.js";
import { placeBox, sharpenPhoto } from "../pictures/pictures.js";
import { zoomable } from "./zooming.js";

const SHORTEST_DRAG = 5; // On the screen. Less is a click.
const SHARPEST = 4096;
export const WHOLE = [0, 1, 2, 3];
const GRIPS = { left: [0], top: [1], right: [2], bottom: [3] };
const CORNERS = ["left.top", "right.top", "left.bottom", "right.bottom"];

/** `onPoint(point)` follows a click. `onShape(box, drawn)` follows a drag, which drew a box or changed the chosen one. */
export function boxBoard({ onPoint, onShape }) {
  const [layer, label] = [h("div.outlines"), h("bdi")];
  const grips = [...Object.keys(GRIPS), ...CORNERS].map((sides) => h(`span.grip.at-${sides.replace(".", ".at-")}`));
  const chosen = h("div.chosen-box", { hidden: true }, grips, label);
  const sheet = h("div.sheet");
  const view = zoomable(sheet, () => sharpen());
  let [photo, image, item, drag] = [null, null, null, null];
  const size = () => [photo.width, photo.height];
  const edgesOf = (grip) => Object.keys(GRIPS).flatMap((side) => (grip.matches(`.at-${side}`) ? GRIPS[side] : []));

  const sharpen = debounced(() => {
    const [shown, wanted] = [image, Math.min(view.scale() * devicePixelRatio, 1) * photo.width];
    if (shown.dataset.sharp || wanted < 1.25 * shown.naturalWidth) return;
    shown.dataset.sharp = true;
    sharpenPhoto(shown, photo.photo_id, SHARPEST);
  }, 400);

  function show(shownPhoto, picture) {
    photo = shownPhoto;
    if (picture === image) return;
    [image, drag] = [picture, null];
    image.alt = photo.image;
    fill(sheet, image, layer, chosen);
    view.fit(size());
  }

  /** Items are { box, kind, colour, label }. `edges` are those of the chosen one that the keys would move. */
  function draw(items, chosenItem, edges = WHOLE) {
    const outline = ({ box, kind, colour }) =>
      placeBox(h(`div.outline.${kind}`, { "--colour": colour }), box, ...size());
    item = chosenItem;
    fill(layer, items.filter((one) => one !== item).map(outline));
    for (const grip of grips) grip.classList.toggle("keyed", `${edgesOf(grip)}` === `${edges}`);
    if (!drag?.box) outlineChosen(item);
  }

  function outlineChosen(shown) {
    chosen.hidden = !shown;
    if (!shown) return;
    chosen.className = `chosen-box ${shown.kind}`;
    chosen.classList.toggle("at-the-top", shown.box[1] * view.scale() < 32);
    chosen.classList.toggle("on-the-right", shown.box[0] > photo.width / 2);
    chosen.style.setProperty("--colour", shown.colour ?? "#fff");
    label.textContent = shown.label ?? "";
    placeBox(chosen, shown.box, ...size());
  }

  sheet.onpointerdown = (event) => {
    if (event.button || !event.isPrimary) return stopDragging();
    const [point, { target }] = [view.pointAt(event), event];
    const drawn = !chosen.contains(target) || view.element.matches(".drawing");
    const edges = drawn ? [2, 3] : target.matches(".grip") ? edgesOf(target) : WHOLE;
    drag = { pressed: event, point, drawn, edges, from: drawn ? [...point, ...point] : item.box, box: null };
    sheet.setPointerCapture(event.pointerId);
  };
  sheet.onpointermove = (event) => {
    if (!drag) return;
    const { pressed, point, drawn, edges, from } = drag;
    if (!drag.box && Math.hypot(event.clientX - pressed.clientX, event.clientY - pressed.clientY) < SHORTEST_DRAG)
      return;
    const by = view.pointAt(event).map((value, axis) => value - point[axis]);
    drag.box = shifted(from, edges, by, size());
    outlineChosen({ ...(drawn ? { kind: "right" } : item), box: drag.box });
  };
  sheet.onpointerup = () => {
    const ended = drag;
    stopDragging();
    if (ended && !ended.box) onPoint(ended.point);
    else if (ended && hasArea(ended.box)) onShape(ended.box, ended.drawn);
  };
  // A finger that moves outside the chosen box scrolls, unless the user has asked to draw.
  sheet.onpointercancel = stopDragging;

  function stopDragging() {
    drag = null;
    outlineChosen(item);
  }

  return { ...view, show, draw };
}
