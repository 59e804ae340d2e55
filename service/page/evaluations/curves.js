// Each class's precision against its recall.
import { h } from "../base/dom.js";
import { percent } from "../base/format.js";

const PALETTE = ["#2f86c8", "#f07f13", "#2ca02c", "#e04444", "#9f74cc", "#a9705f", "#e377c2", "#a5a61c", "#17b0c0"];
const [LEFT, TOP, WIDTH, HEIGHT] = [72, 12, 560, 300];
const x = (recall) => LEFT + recall * WIDTH;
const y = (precision) => TOP + (1 - precision) * HEIGHT;

export const cutText = (cut) => `${Number((100 * cut).toPrecision(3))}%`;

/** From a class's name to its colour. Only the classes with the most boxes have one of their own. */
export function colours(classes) {
  const largest = classes.toSorted((one, other) => other.boxes - one.boxes).slice(0, PALETTE.length);
  return (name) => PALETTE[largest.findIndex((each) => each.name === name)] ?? "var(--edge)";
}

function draw(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat().filter(Boolean));
  return element;
}

function axes() {
  const ticks = [0, 0.25, 0.5, 0.75, 1].flatMap((at) => [
    draw("path", { class: "rule", d: `M${x(0)} ${y(at)}H${x(1)}M${x(at)} ${y(0)}V${y(1)}` }),
    draw("text", { x: x(at), y: y(0) + 18 }, percent(at)),
    draw("text", { x: LEFT - 26, y: y(at) + 4 }, percent(at)),
  ]);
  const upwards = `translate(14 ${y(0.5)}) rotate(-90)`;
  const names = [
    draw("text", { x: x(0.5), y: y(0) + 38 }, "Recall"),
    draw("text", { transform: upwards }, "Precision"),
  ];
  return [...ticks, ...names];
}

function curve({ name, curve: points, best, precision, recall }, colour, faded) {
  const point = (kind, r, label, [itsPrecision, itsRecall]) => {
    const title = `${name}, ${label}: precision ${percent(itsPrecision)}, recall ${percent(itsRecall)}`;
    return draw("circle", { class: kind, r, cx: x(itsRecall), cy: y(itsPrecision) }, draw("title", {}, title));
  };
  const line = [[1, points[0][1], 0], ...points].map(([, down, across]) => `${x(across)},${y(down)}`);
  const marks = () => [
    ...points.map(([cut, ...shares]) => point("step", 5, `cut at ${cutText(cut)}`, shares)),
    point("best", 7, `best cut at ${cutText(best.min_probability)}`, [best.precision, best.recall]),
    precision !== null && point("cut", 4, "at the cut", [precision, recall]),
  ];
  const group = draw(
    "g",
    faded ? { class: "faded" } : {},
    draw("polyline", { points: line.join(" ") }),
    !faded && marks(),
  );
  group.style.color = colour;
  return group;
}

/** With a `chosen` class, the others fade. So do those without a colour. */
export function curves(classes, colourOf, chosen) {
  const faded = ({ name }) => (chosen === null ? !PALETTE.includes(colourOf(name)) : name !== chosen);
  const lines = classes
    .filter((each) => each.curve.length)
    .toSorted((one, other) => faded(other) - faded(one))
    .map((each) => curve(each, colourOf(each.name), faded(each)));
  const frame = { viewBox: `0 0 ${x(1) + 26} ${y(0) + 44}`, role: "img", "aria-label": "Precision against recall" };
  const legend = "At an IoU of 0.5. A dot is the cut, and a ring the best cut. Point at a curve to read its cuts.";
  return h("div.curves", null, draw("svg", frame, axes(), lines), h("p.muted", null, legend));
}
