// Following a span through an edit of its caption.
import { find, slice } from "./words.js";

/** The edit that turns `before` into `after`: code points `from` to `to` gave way to `added` others. */
function difference(before, after, caret) {
  const [old, now] = [[...before], [...after]];
  const shortest = Math.min(old.length, now.length);
  // An edit ends at the caret. That tells where, when the typed letter equals its neighbour.
  let tail = 0;
  while (tail < Math.min(shortest, now.length - caret) && old.at(-1 - tail) === now.at(-1 - tail)) tail += 1;
  let from = 0;
  while (from < shortest - tail && old[from] === now[from]) from += 1;
  return { from, to: old.length - tail, added: now.length - tail - from };
}

/**
 * Where the letters of `span` are after the edit, or null if they are gone.
 * What is typed at its edges stays outside, so "yellow " can be typed before it. A word that is deleted leaves an
 * empty span, which takes in the word that is typed in its place.
 */
export function followEdit([start, end], before, after, caret) {
  const { from, to, added } = difference(before, after, caret);
  const shift = added - (to - from);
  if (from === start && to === end) return [start, end + shift];
  if (to <= start) return [start + shift, end + shift];
  if (from >= end) return [start, end];
  if (from >= start && to <= end) return [start, end + shift];
  return find(after, slice(before, start, end), start);
}
