// Judgements are { name, box, right }. A change of a photo is { add, remove, done }, and removes before it adds.
import { overlap, sameBox } from "../pictures/boxes.js";

const SAME_BOX = 0.9; // The overlap from which the server takes two judgements to be about one box,
const SAME_OBJECT = 0.5; // and from which it takes two boxes to show one object.

export const judgement = ({ name, box }, right) => ({ name, box, right });
export const sameObject = (one, other) => overlap(one.box, other.box) > SAME_OBJECT;
const same = (one, other) => one.name === other.name && one.right === other.right && sameBox(one.box, other.box);
const except = (judgements, others) => judgements.filter((one) => !others.some((other) => same(one, other)));
const contradict = (one, other) =>
  overlap(one.box, other.box) >= SAME_BOX &&
  (one.name === other.name ? one.right !== other.right : one.right && other.right);

/** A photo's judgements after a change. */
export const applied = (judgements, { add, remove }) => [...except(judgements, [...remove, ...add]), ...add];

/** One change that does what two do. It keeps every removal, since the server may have stored the first already. */
export const joined = (first, second) => ({
  add: applied(first.add, second),
  remove: [...except(first.remove, second.remove), ...second.remove],
  done: second.done ?? first.done,
});

/** The change that makes `wanted` hold in a photo, in place of `replaced` and of whatever contradicts them. */
export const changeTo = (judgements, wanted, replaced = []) => ({
  add: except(wanted, judgements),
  remove: except(judgements, wanted).filter(
    (old) => replaced.some((one) => same(one, old)) || wanted.some((one) => contradict(one, old)),
  ),
});
