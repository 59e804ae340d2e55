// A photo that can be zoomed. It pans by scrolling, so the wheel and a finger work as they do elsewhere.
import { h } from "../base/dom.js";
import { clamped } from "../pictures/boxes.js";

const MOST_ZOOM = 32;
const BOX_SHARE = 0.2; // How much of the window a box takes when it is zoomed to.

/** `sheet` has the photo's shape, and holds whatever is drawn on it. `onZoom` is called after each change of scale. */
export function zoomable(sheet, onZoom) {
  const element = h("div.window", { tabIndex: 0, role: "application", "aria-label": "The photo and its boxes" }, sheet);
  let [zoom, size, spread] = [1, [1, 1], 0];

  /** Screen pixels for each of the photo's. */
  const scale = () => sheet.getBoundingClientRect().width / size[0];

  function middle() {
    const { left, top } = element.getBoundingClientRect();
    return { clientX: left + element.clientWidth / 2, clientY: top + element.clientHeight / 2 };
  }

  /** The pixel of the photo that is at a place on the screen. */
  function pointAt({ clientX, clientY } = middle()) {
    const { left, top } = sheet.getBoundingClientRect();
    return [(clientX - left) / scale(), (clientY - top) / scale()];
  }

  function bring(point, place = middle()) {
    const there = pointAt(place);
    element.scrollBy(...point.map((value, axis) => (value - there[axis]) * scale()));
  }

  /** What is at `place` stays there. */
  function zoomBy(factor, place = middle()) {
    const point = pointAt(place);
    zoom = clamped(zoom * factor, 1, MOST_ZOOM);
    element.style.setProperty("--zoom", zoom);
    element.classList.toggle("zoomed", zoom > 1);
    bring(point, place);
    onZoom();
  }

  const centreOf = ([x1, y1, x2, y2]) => [(x1 + x2) / 2, (y1 + y2) / 2];
  const sides = () => [element.clientWidth / scale(), element.clientHeight / scale()];

  function reveal(box) {
    const [centre, seen] = [pointAt(), sides()];
    if (box.some((edge, at) => Math.abs(edge - centre[at % 2]) > seen[at % 2] / 2)) bring(centreOf(box));
  }

  /** To a box, or if the photo is zoomed already, back to all of it. */
  function toggleZoom(box) {
    if (zoom > 1) return zoomBy(0);
    const fits = box ? sides().map((side, axis) => (BOX_SHARE * side) / (box[axis + 2] - box[axis])) : [];
    zoomBy(clamped(Math.min(...fits), 2, box ? 8 : 2));
    if (box) bring(centreOf(box));
  }

  function fit(photoSize) {
    size = photoSize;
    element.style.setProperty("--shape", size[0] / size[1]);
    zoomBy(0);
  }

  // Browsers report a pinch on a touchpad as the wheel with Ctrl.
  element.onwheel = (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoomBy(Math.exp(-clamped(event.deltaY, -30, 30) / 100), event);
  };
  function pinch(event) {
    if (event.touches.length !== 2) return;
    if (event.cancelable) event.preventDefault();
    const [one, other] = event.touches;
    const [before, between] = [spread, (axis) => (one[axis] + other[axis]) / 2];
    spread = Math.hypot(one.clientX - other.clientX, one.clientY - other.clientY);
    if (event.type === "touchmove")
      zoomBy(spread / before, { clientX: between("clientX"), clientY: between("clientY") });
  }
  for (const type of ["touchstart", "touchmove"]) element.addEventListener(type, pinch, { passive: false });

  return { element, scale, pointAt, zoomBy, toggleZoom, reveal, fit, sides };
}
