// The buttons and keys of the photo under review.
import { button, fill, h } from "../base/dom.js";
import { count, percent } from "../base/format.js";
import { whenChanged } from "../base/timing.js";
import { classByKey, classTag, namesOf } from "./classes.js";
import { canUndo, undoJudging } from "./judging.js";
import { directionOf, keyList, onKeys } from "./keys.js";

const ZOOM_STEP = 1.5;
const CUT_STEP = 0.05;
const KEYS = {
  "← →": "Choose a box",
  "Y N": "Accept it, or reject it",
  "1–9 C": "Give it that class, or type one",
  "Shift ← →": "Move it. E switches to a corner.",
  B: "Start a box. Arrows and E shape it, and Y keeps it.",
  "[ ]": "Propose more, or fewer",
  A: "Accept all that are proposed",
  "Z + −": "Zoom to the box and back, in, or out",
  H: "Hide the boxes while it is held",
  U: "Undo",
  Enter: "Finish the photo",
  "S P": "Skip it, or go to the previous",
};

/** `moves` are { finish, reopen, skip, previous, hasPrevious }, which lead from photo to photo. */
export function editorControls(editor, moves) {
  const { board } = editor;
  const keyed = (label, key, onclick, kind) =>
    Object.assign(
      button(label, () => onclick(), kind),
      { title: `Key: ${key}`, ariaKeyShortcuts: key },
    );
  const named = (ariaLabel, element) => Object.assign(element, { ariaLabel });
  let [set, photo] = [null, null];

  const [accept, reject] = [keyed("✓ Accept", "Y", editor.accept), keyed("✗ Reject", "N", editor.reject)];
  const drawing = button("Draw", () => editor.toggleDrawing());
  const undo = keyed("Undo", "U", () => undoJudging(set.name));
  const all = keyed("", "A", editor.acceptLikely);
  const [previous, skip] = [keyed("Previous", "P", moves.previous), keyed("", "S", moves.skip)];
  const [finish, reopen] = [keyed("", "Enter", moves.finish, "primary"), button("Reopen", moves.reopen)];
  const [classes, figure] = [h("div.row.class-buttons", { role: "group", "aria-label": "Class" }), h("span.figure")];
  const cut = h("input", { type: "range", min: 0.05, max: 0.95, step: CUT_STEP, ariaLabel: "Propose from" });
  Object.assign(cut, { oninput: () => editor.setCut(cut.valueAsNumber), onpointerup: () => focusPhoto() });
  const zoom = h(
    "span.row.zoom",
    null,
    named(
      "Zoom out",
      keyed("−", "-", () => board.zoomBy(1 / ZOOM_STEP)),
    ),
    named(
      "Zoom in",
      keyed("+", "+", () => board.zoomBy(ZOOM_STEP)),
    ),
  );
  const proposing = h("label.row.cut.muted", null, "Propose from", cut, figure);
  const element = h(
    "div.stack.controls",
    null,
    h("div.row.judging", null, accept, reject, drawing, classes),
    h("div.row.moving", null, undo, all, h("span.row.actions", null, previous, skip, reopen, finish)),
  );

  const focusPhoto = () => board.element.focus({ preventScroll: true });
  // After a click, Enter must finish the photo, and not press that button again.
  for (const part of [element, zoom, editor.strip]) {
    part.addEventListener("click", ({ detail, target }) => detail && target.closest("button") && focusPhoto());
  }

  const drawClasses = whenChanged((names) => {
    const buttons = names.map((name) =>
      Object.assign(
        button(classTag(set, name), () => editor.accept(name)),
        { name },
      ),
    );
    fill(classes, names.length > 1 && buttons);
  });

  function update(shownSet, shownPhoto) {
    [set, photo] = [shownSet, shownPhoto];
    const [item, likely, done] = [editor.current(), editor.likely().length, Boolean(photo?.done)];
    drawClasses(namesOf(set));
    for (const each of classes.children) each.ariaPressed = each.name === editor.activeClass();
    accept.disabled = reject.disabled = !item && !editor.isStarting();
    [undo.disabled, previous.disabled] = [!canUndo(set.name), !moves.hasPrevious()];
    [all.disabled, finish.disabled, drawing.disabled] = [!likely, !photo, !photo];
    [finish.hidden, all.hidden, proposing.hidden, reopen.hidden] = [done, done, done, !done];
    drawing.ariaPressed = board.element.matches(".drawing");
    all.textContent = likely ? `Accept all ${likely}` : "Accept all";
    skip.textContent = done ? "Next" : "Skip";
    finish.textContent = photo ? `Finish with ${count(editor.countKept(), "box", "boxes")}` : "Finish";
    [cut.value, figure.textContent] = [editor.cut(), percent(editor.cut())];
  }

  const anyTime = { s: moves.skip, p: moves.previous, u: () => undoJudging(set.name) };
  const once = {
    y: editor.accept,
    n: editor.reject,
    delete: editor.reject,
    backspace: editor.reject,
    c: editor.acceptByName,
    a: editor.acceptLikely,
    b: editor.startBox,
    e: editor.nextEdges,
    z: () => board.toggleZoom(editor.current()?.box),
    h: () => board.element.classList.add("bare"),
    escape: () => editor.choose(null),
    enter: () => (editor.isStarting() ? editor.accept() : photo.done ? moves.skip() : moves.finish()),
  };
  const repeated = {
    "+": () => board.zoomBy(ZOOM_STEP),
    "=": () => board.zoomBy(ZOOM_STEP),
    "-": () => board.zoomBy(1 / ZOOM_STEP),
    "[": () => editor.setCut(editor.cut() - CUT_STEP),
    "]": () => editor.setCut(editor.cut() + CUT_STEP),
  };

  onKeys(element, (key, event) => {
    const [direction, name] = [directionOf(key), classByKey(set, event)];
    if (!photo && !anyTime[key]) return false;
    if (direction && (event.shiftKey || editor.isStarting())) return editor.nudge(direction, event.repeat);
    if (key !== "shift") editor.endNudge();
    if (direction) return editor.step(direction[0] + direction[1]);
    const act = (name && (() => editor.accept(name))) ?? anyTime[key] ?? once[key] ?? repeated[key];
    if (!act) return false;
    if (!event.repeat || repeated[key]) act();
  });
  function release() {
    board.element.classList.remove("bare");
    editor.endNudge();
  }
  // A box is judged once when Shift is let go, so that one Undo takes back the whole move.
  addEventListener("keyup", ({ shiftKey }) => shiftKey || release());
  addEventListener("blur", release);

  return { element, zoom, proposing, keys: keyList(KEYS), update };
}
