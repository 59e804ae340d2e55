// Which hits are likely, and the line that sets the others apart.
import { h } from "../base/dom.js";
import { percent } from "../base/format.js";
import { isFiltered } from "./filters.js";

export const LIKELY = 0.5;
const WEAK = 0.2;

export const hasProbability = (hit) => typeof hit.probability === "number";
export const isUnlikely = (hit) => hasProbability(hit) && hit.probability < LIKELY;

/** Rounded down, so that nothing unlikely reads as 50%, and nothing as certain. */
export const chance = (hit) => percent(Math.min(Math.floor(100 * hit.probability), 99) / 100);

/** The user's marks override the probability. */
export const countLikely = (hits, { right, wrong }) =>
  hits.filter((hit) => right.includes(hit.id) || (!wrong.includes(hit.id) && hit.probability >= LIKELY)).length;

/** The position from which on nothing is likely. A tile in a slot does not draw the line down to itself. */
export function endOfLikely(hits, slots, marks) {
  const isLikely = (hit) => (hasProbability(hit) ? !isUnlikely(hit) : marks.right.includes(hit.id));
  const free = hits.filter(({ id }) => !slots.has(id));
  if (!free.some(hasProbability)) return hits.length;
  let end = hits.indexOf(free.findLast(isLikely)) + 1;
  while (end < hits.length && isLikely(hits[end])) end += 1;
  return end;
}

/** What the line says. `best` is the first hit below it, and `word` is null in a search for whole photos. */
export function dividerText(someAreLikely, best, word) {
  if (someAreLikely) return [h("strong", null, "Unlikely."), ` These have less than a ${percent(LIKELY)} chance.`];
  if (best.probability >= WEAK) {
    return [h("strong", null, "The evidence is weak,"), " but the order may be good. If these are right, mark a few."];
  }
  const where = isFiltered() ? "within these filters" : "here";
  const what = word && [" “", h("bdi", null, word), "” in this caption"];
  return [h("strong", null, `Nothing ${where} is likely to match`, what, "."), " These are only the nearest."];
}
