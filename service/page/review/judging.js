// Judging, and undoing it. A "judged" event tells the screen of each change, with { set, photo, change, undone }.
import { toast } from "../base/dom.js";
import { record } from "./drafts.js";

const undoable = new Map(); // From a set's name to its steps, each of which lists the changes that take it back.
const stepsOf = (set) => undoable.get(set) ?? undoable.set(set, []).get(set);

function make(set, photo, change, undone) {
  record(set, [], [{ photo, ...change }]);
  dispatchEvent(new CustomEvent("judged", { detail: { set, photo, change, undone } }));
}

export function judge(set, photo, { add = [], remove = [], done }) {
  if (!add.length && !remove.length && done === undefined) return;
  const back = { add: remove, remove: add, done: done === undefined ? undefined : photo.done };
  stepsOf(set).push([[{ ...photo, done: done ?? photo.done }, back]]);
  make(set, { ...photo }, { add, remove, done }, false);
}

/** One Undo takes back all that `work` judges. */
export function together(set, work) {
  const [steps, start] = [stepsOf(set), stepsOf(set).length];
  work();
  if (steps.length > start) steps.push(steps.splice(start).flat().reverse());
}

export const canUndo = (set) => stepsOf(set).length > 0;

export function undoJudging(set) {
  if (!canUndo(set)) toast("There is nothing to undo.");
  for (const [photo, change] of stepsOf(set).pop() ?? []) make(set, photo, change, true);
}

/** After a class was renamed or deleted, the steps would name one that is not there. */
export const forgetUndoing = (set) => undoable.delete(set);
