// What the editor shows of a photo: its judged boxes and its proposals, as items { name, box, kind, probability }.
// A kind is "right" or "wrong" if it was judged. A proposal is "likely" if it reaches the cut, and otherwise "faint".
import { area, holds, sameBox } from "../pictures/boxes.js";
import { judgement, sameObject } from "./judgements.js";

const FAINTEST = 0.2; // A less likely proposal shows only when the user points at it.

export const isJudged = ({ kind }) => kind === "right" || kind === "wrong";
export const judgedAs = (item) => (item && isJudged(item) ? [judgement(item, item.kind === "right")] : []);

function openProposals({ boxes, proposals, done }, cut) {
  const settles = (proposal) => (box) => (box.right || box.name === proposal.name) && sameObject(box, proposal);
  const open = done ? [] : proposals.filter((proposal) => !boxes.some(settles(proposal)));
  return open.map((proposal) => ({ ...proposal, kind: proposal.probability >= cut ? "likely" : "faint" }));
}

/** The likeliest come first, and an item keeps its place when it is judged. `pointed` is a box to show anyway. */
export function itemsOf(photo, cut, pointed) {
  const judged = (kind) => photo.boxes.flatMap((box) => (box.right === (kind === "right") ? [{ ...box, kind }] : []));
  const right = judged("right");
  const wrong = photo.done ? [] : judged("wrong").filter((one) => !right.some((other) => sameObject(one, other)));
  const isShown = ({ probability, box }) => probability >= Math.min(FAINTEST, cut) || sameBox(box, pointed);
  const open = (kind) => openProposals(photo, cut).filter((one) => one.kind === kind && isShown(one));
  const all = [...right, ...open("likely"), ...wrong, ...open("faint")]; // Of those with one box, the first shows.
  const rank = (item) => photo.proposals.findIndex((proposal) => sameObject(proposal, item)); // Drawn ones have -1.
  return all
    .filter((item) => all.find(({ box }) => sameBox(box, item.box)) === item)
    .map((item) => ({ ...item, rank: rank(item) }))
    .sort((one, other) => one.rank - other.rank);
}

/** The box that a click means: the smallest there, then with each further click a larger one, then a hidden one. */
export function boxAt(photo, items, point, chosen) {
  const there = (list) => list.map(({ box }) => box).filter((box) => holds(box, point));
  const shown = there(items).sort((one, other) => area(one) - area(other));
  const hidden = there(openProposals(photo, 1).filter(({ box }) => !items.some((item) => sameBox(item.box, box))));
  const boxes = [...shown, ...hidden.slice(0, 1)];
  return boxes[(boxes.findIndex((box) => sameBox(box, chosen)) + 1) % boxes.length] ?? null;
}

/** The judgements that give an item another box. A proposal that it leaves behind must not come back. */
export function reshaped(photo, item, box) {
  const moved = judgement({ name: item.name, box }, true);
  const isLeft = (one) => sameObject(one, item) && !sameObject(one, moved);
  return [moved, ...photo.proposals.filter(isLeft).map((one) => judgement(one, false))];
}
