// Judging the boxes of one photo: choosing one, accepting it, rejecting it, changing its class or shape, and drawing.
import { h } from "../base/dom.js";
import { clamped, hasArea, sameBox, shifted } from "../pictures/boxes.js";
import { LIKELY, chance } from "../results/likelihood.js";
import { WHOLE, boxBoard } from "./board.js";
import { askForClass, colourOf, namesOf } from "./classes.js";
import { cropStrip } from "./crops.js";
import { boxAt, isJudged, itemsOf, judgedAs, reshaped } from "./items.js";
import { applied, changeTo, judgement } from "./judgements.js";
import { judge } from "./judging.js";

const KEYED_EDGES = [WHOLE, [0, 1], [2, 3]];
const [STEP, HELD_STEP] = [3, 12]; // Screen pixels that a key moves an edge by.

/** `onChange` is called whenever what the controls show may have changed. */
export function boxEditor(onChange) {
  const board = boxBoard({ onPoint: (point) => choose(boxAt(photo, items, point, chosen)), onShape });
  const strip = cropStrip((box) => choose(box));
  const spoken = h("p.unseen", { role: "status" });
  let [set, photo, image, items] = [null, null, null, []];
  let [chosen, stepping, edges] = [null, false, WHOLE]; // The chosen box, and whether a key chose it.
  let [cut, drawsAs] = [LIKELY, null];
  let shaping = null; // A box that the keys are moving: the chosen item's, or with none chosen a new one.

  const current = () => items.find(({ box }) => sameBox(box, chosen));
  const likely = () => items.filter(({ kind }) => kind === "likely");
  const activeClass = () => current()?.name ?? drawsAs;

  function dressed(item) {
    const said = { right: item.name, wrong: `not ${item.name}` }[item.kind] ?? `${item.name}? ${chance(item)}`;
    return { ...item, colour: colourOf(set, item.name), label: said };
  }

  function draw() {
    if (photo) {
      items = itemsOf(photo, cut, chosen).map(dressed);
      const item = current();
      const shaped = shaping && { ...(item ?? dressed({ name: drawsAs, kind: "right" })), box: shaping };
      board.draw(shaped ? items.filter((one) => one !== item) : items, shaped ?? item, edges);
      spoken.textContent = item ? `${item.label}, box ${items.indexOf(item) + 1} of ${items.length}` : "";
    }
    strip.draw(items, current(), photo, image);
    onChange();
  }

  /** Show a photo of the API's, or with null none. */
  function show(shownSet, shownPhoto, picture) {
    if (shownPhoto?.key !== photo?.key) [chosen, shaping, items] = [null, null, []];
    [set, photo, image] = [shownSet, shownPhoto, picture];
    if (!namesOf(set).includes(drawsAs)) drawsAs = namesOf(set)[0];
    if (photo) board.show(photo, image);
    draw();
  }

  function choose(box, byKey = false) {
    [chosen, stepping, shaping, edges] = [box, byKey, null, WHOLE];
    if (box) board.reveal(box);
    draw();
  }

  function step(direction) {
    const at = current() ? items.indexOf(current()) + direction : Math.min(direction, 0);
    choose(items.at(at % items.length)?.box ?? null, true);
  }

  const make = (wanted, replaced, done) => judge(set.name, photo, { ...changeTo(photo.boxes, wanted, replaced), done });

  /** Someone who steps through the boxes by key goes on to the next that is open. */
  function decide(wanted) {
    const item = current();
    const next = stepping && items.slice(items.indexOf(item) + 1).find((one) => !isJudged(one));
    make(wanted, judgedAs(item));
    if (next) choose(next.box, true);
  }

  /** Without a box, it only sets the class of those that are drawn. */
  function accept(name = activeClass()) {
    drawsAs = name;
    if (shaping) onShape(shaping, !current());
    else if (current()) decide([judgement({ ...current(), name }, true)]);
    draw();
  }

  function reject() {
    if (shaping) choose(null);
    else if (current()) decide(current().kind === "wrong" ? [] : [judgement(current(), false)]);
  }

  const acceptLikely = (done) =>
    make(
      likely().map((item) => judgement(item, true)),
      [],
      done,
    );

  function onShape(box, drawn) {
    const item = drawn ? null : current();
    [chosen, shaping, stepping] = [box, null, stepping && !drawn];
    if (drawn) toggleDrawing(false);
    make(item ? reshaped(photo, item, box) : [judgement({ name: drawsAs, box }, true)], judgedAs(item));
    draw();
  }

  function toggleDrawing(on) {
    board.element.classList.toggle("drawing", on);
    onChange();
  }

  /** A box in the middle of the window, for the keys to shape. */
  function startBox() {
    const [[x, y], half] = [board.pointAt(), Math.min(...board.sides(), photo.width, photo.height) / 16];
    choose(null);
    shaping = shifted([x - half, y - half, x + half, y + half], [0, 1], [0, 0], [photo.width, photo.height]);
    draw();
  }

  function nudge(direction, held) {
    const [from, distance] = [shaping ?? current()?.box, (held ? HELD_STEP : STEP) / board.scale()];
    if (!from) return;
    const box = shifted(
      from,
      edges,
      direction.map((way) => way * distance),
      [photo.width, photo.height],
    );
    if (hasArea(box)) board.reveal((shaping = box));
    draw();
  }

  function nextEdges() {
    edges = KEYED_EDGES[(KEYED_EDGES.indexOf(edges) + 1) % KEYED_EDGES.length];
    draw();
  }

  function setCut(probability) {
    cut = clamped(Math.round(100 * probability), 5, 95) / 100;
    draw();
  }

  addEventListener("judged", ({ detail }) => {
    if (detail.set !== set?.name || detail.photo.key !== photo?.key) return;
    Object.assign(photo, { boxes: applied(photo.boxes, detail.change), done: detail.change.done ?? photo.done });
    if (detail.undone) [chosen, shaping] = [(detail.change.add[0] ?? detail.change.remove[0])?.box, null];
    draw();
  });

  return {
    ...{ board, strip: strip.element, spoken, show, choose, step, accept, reject, acceptLikely, toggleDrawing },
    ...{ startBox, nudge, nextEdges, setCut, current, likely, activeClass },
    acceptByName: () => askForClass(set).then((name) => name && accept(name)),
    endNudge: () => shaping && current() && onShape(shaping, false),
    isStarting: () => Boolean(shaping) && !current(),
    countKept: () => items.filter(({ kind }) => kind === "right" || kind === "likely").length,
    cut: () => cut,
  };
}
