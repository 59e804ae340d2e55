// Drawing a box on a photo, with a pointer or by typing its edges. The box is in the photo's own pixels.
import { button, field, fill, h, problem } from "../base/dom.js";
import { clamped, hasArea, ordered } from "./boxes.js";
import { placeBox } from "./pictures.js";

const SHORTEST_DRAG = 6; // On the screen. Less is a click, which changes nothing.
const EDGES = ["Left", "Top", "Right", "Bottom"];

/** `size` is the width and height of the upright photo, of which `image` may be a smaller copy. */
export function boxDrawing(image, size, onBox) {
  const [outline, region] = [h("div.box", { hidden: true }), h("div.region", { hidden: true })];
  const surface = h("div.photo.drawable", { "--shape": size[0] / size[1] }, image, outline, region);
  const inputs = EDGES.map((_, at) =>
    h("input", { type: "number", min: 0, max: size[at % 2], placeholder: at < 2 ? 0 : size[at % 2], onchange: typed }),
  );
  const [used, fault] = [h("p.muted.used", { role: "status" }), h("div.contents")];
  const clear = button("Clear the box", () => choose(null));
  let [box, pressed] = [null, null];

  const within = (value, axis) => Math.round(clamped(value, 0, size[axis]));

  function point({ clientX, clientY }) {
    const { left, top, width, height } = surface.getBoundingClientRect();
    return [within(((clientX - left) / width) * size[0], 0), within(((clientY - top) / height) * size[1], 1)];
  }

  function drawOutline(shown) {
    outline.hidden = clear.disabled = !shown;
    if (shown) placeBox(outline, shown, ...size);
    fill(fault);
  }

  function draw(shown) {
    drawOutline(shown);
    inputs.forEach((input, at) => (input.value = shown?.[at] ?? ""));
  }

  function choose(chosen) {
    draw((box = chosen));
    onBox(box);
  }

  /** The other fields are left alone: the edges may cross for a while, as they are typed one after another. */
  function typed({ target }) {
    const edges = inputs.map((input, at) => within(Number(input.value || input.placeholder), at % 2));
    if (target.value) target.value = edges[inputs.indexOf(target)];
    if (!hasArea(edges)) {
      return fill(
        fault,
        problem(edges[0] < edges[2] ? "Top must be less than Bottom." : "Left must be less than Right."),
      );
    }
    drawOutline((box = edges));
    onBox(box);
  }

  const dragged = (event) => ordered([...point(pressed), ...point(event)]);
  surface.onpointerdown = (event) => {
    if (event.button) return;
    surface.setPointerCapture((pressed = event).pointerId);
  };
  surface.onpointermove = (event) => pressed && draw(dragged(event));
  surface.onpointerup = surface.onpointercancel = (event) => {
    if (!pressed) return;
    const far = Math.hypot(event.clientX - pressed.clientX, event.clientY - pressed.clientY) >= SHORTEST_DRAG;
    choose(event.type === "pointerup" && far && hasArea(dragged(event)) ? dragged(event) : box);
    pressed = null;
  };

  /** Show the region { box, label } that the search used, or with null none. */
  function showRegion(found) {
    region.hidden = !found;
    if (found) placeBox(region, found.box, ...size);
    const what = found?.label && [" (", h("bdi", null, found.label), ")"];
    fill(
      used,
      found && ["The search used the dashed region", what, ". "],
      box ? "" : "Drag a box around a thing to choose it.",
    );
  }

  draw(null);
  showRegion(null);
  const edges = h(
    "div.edges",
    null,
    inputs.map((input, at) => field(EDGES[at], input)),
  );
  return { parts: [h("div.stage", null, surface), used, edges, fault, clear], showRegion };
}
