// Following the user's choice of a word through edits of its caption.
import { find, length, slice } from "./words.js";

// Input methods for Chinese and Japanese give the wide brackets.
const BRACKETED = /[[［【](\s*)([^[\]［］【】]*[^[\]［］【】\s])(\s*)[\]］】]/;

export const hasBrackets = (caption) => BRACKETED.test(caption);

/** A choice is { span, word }: where its letters are now, and the text that was chosen. */
export const choiceOf = (caption, span) => span && { span, word: slice(caption, ...span) };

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
 * The choice after an edit. It ends once half of its letters are gone, since what is typed next is another word.
 * What is typed at its edges stays outside, so "yellow " can be typed before it.
 */
export function followEdit({ span: [start, end], word }, before, after, caret) {
  const { from, to, added } = difference(before, after, caret);
  const shift = added - (to - from);
  if (to <= start) return { span: [start + shift, end + shift], word };
  if (from >= end) return { span: [start, end], word };
  if (from < start || to > end) return choiceOf(after, find(after, word, start));
  const lost = difference(word.toLowerCase(), slice(after, start, end + shift).toLowerCase(), 0);
  return 2 * (lost.to - lost.from) < length(word) ? { span: [start, end + shift], word } : null;
}

/** Whether the caret is between a pair of brackets, where more of the phrase may follow. */
export function isInBrackets({ value, selectionEnd }) {
  const match = BRACKETED.exec(value);
  return match !== null && match.index + 1 < selectionEnd && selectionEnd < match.index + match[0].length;
}

/** Take the brackets out of a text field. Returns the span that the last pair held, or null. */
export function takeBrackets(input) {
  let span = null;
  for (let match; (match = BRACKETED.exec(input.value));) {
    const start = length(input.value.slice(0, match.index) + match[1]);
    span = [start, start + length(match[2])];
    // One by one, since replacing the whole phrase would select it, and the next key would erase it.
    for (const at of [match.index + match[0].length - 1, match.index]) input.setRangeText("", at, at + 1);
  }
  return span;
}
