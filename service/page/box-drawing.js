// Drawing a box on a photo, with a pointer or by typing its edges. The box is in the photo's own pixels.
import { button, field, h } from "./dom.js";
import { placeBox } from "./pictures.js";

const SHORTEST_DRAG = 6; // On the screen. Less is a click, which changes nothing.
const EDGES = ["Left", "Top", "Right", "Bottom"];

/** `image` has been decoded, so its size is the upright one, as the server's is. */
export function boxDrawing(image, onBox) {
  const size = [image.naturalWidth, image.naturalHeight];
  const outline = h("div.box", { hidden: true });
  const surface = h("div.photo.drawable", { "--shape": size[0] / size[1] }, image, outline);
  const inputs = EDGES.map((_, at) =>
    h("input", { type: "number", min: 0, max: size[at % 2], placeholder: at < 2 ? 0 : size[at % 2], onchange: typed }),
  );
  const clear = button("Clear the box", () => choose(null));
  let [box, pressed] = [null, null];

  const within = (value, axis) => Math.round(Math.min(Math.max(value, 0), size[axis]));
  const ordered = ([x1, y1, x2, y2]) => [Math.min(x1, x2), Math.min(y1, y2), Math.max(x1, x2), Math.max(y1, y2)];
  const hasArea = ([x1, y1, x2, y2]) => x1 < x2 && y1 < y2;

  function point({ clientX, clientY }) {
    const { left, top, width, height } = surface.getBoundingClientRect();
    return [within(((clientX - left) / width) * size[0], 0), within(((clientY - top) / height) * size[1], 1)];
  }

  function draw(shown) {
    outline.hidden = clear.disabled = !shown;
    if (shown) placeBox(outline, shown, ...size);
    inputs.forEach((input, at) => (input.value = shown?.[at] ?? ""));
  }

  function choose(chosen) {
    draw((box = chosen));
    onBox(box);
  }

  function typed() {
    const edges = ordered(inputs.map((input, at) => within(Number(input.value || input.placeholder), at % 2)));
    choose(hasArea(edges) ? edges : box);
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

  draw(null);
  return [
    h("div.stage", null, surface),
    h("p.muted", null, "Drag a box around a thing. Without a box, the detector takes the thing that it is surest of."),
    h(
      "div.edges",
      null,
      inputs.map((input, at) => field(EDGES[at], input)),
    ),
    clear,
  ];
}
