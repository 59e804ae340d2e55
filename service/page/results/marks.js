// Which hits the user has marked right or wrong. `suffix` tells the two columns of a comparison apart.
// The browser keeps the marks of each search. The address repeats those on screen, so that a link carries them.
import { oneLine } from "../base/format.js";
import { recall, remember } from "../base/storage.js";
import { slice } from "../caption/words.js";
import { amend, firstVisit, go, note, numbersIn, without } from "../navigation/address.js";
import { server } from "../server/state.js";

const read = () => new Map(JSON.parse(recall("marks") || "[]"));
let kept = read(); // From `keyOf` to { collection, caption, span, marks }.
const shown = new Map(); // From a suffix to its search, { caption, span }. It is null until the word is known.

export const sizeOf = ({ right, wrong }) => right.length + wrong.length;
const asFields = (suffix, { right, wrong }) => ({ [`right${suffix}`]: right, [`wrong${suffix}`]: wrong });

/** A search is a word in a caption of one collection. Spaces and letter case do not make it another. */
export function keyOf({ caption, span }) {
  const parts = [[0, span[0]], span, [span[1]]].map((range) => slice(caption, ...range));
  const plain = (text) => oneLine(text.normalize().toLowerCase());
  return JSON.stringify([server.info?.collection_id, ...parts.map(plain)]);
}

function keep(search, marks) {
  if (!search) return;
  kept.set(keyOf(search), { collection: server.info.collection_id, ...search, marks });
  if (!marks) kept.delete(keyOf(search));
  remember("marks", JSON.stringify([...kept]), { forever: true });
}

addEventListener("storage", ({ key }) => {
  if (key !== "wordpatch.marks") return;
  kept = read();
  // Another tab made the change. Marks that it cleared must not come back from this one's address.
  for (const [suffix, search] of shown) if (search && !kept.has(keyOf(search))) note(noMarks(suffix));
  dispatchEvent(new Event("addresschange"));
});

export function readMarks(suffix) {
  const idsIn = (name) => [...new Set(numbersIn(name))];
  const right = idsIn(`right${suffix}`);
  return { right, wrong: idsIn(`wrong${suffix}`).filter((id) => !right.includes(id)) };
}

/** The marks of these columns. Two that show one search count once. */
export function countMarks(...suffixes) {
  const keyIn = (suffix) => (shown.get(suffix) ? keyOf(shown.get(suffix)) : suffix);
  const counts = new Map(suffixes.map((suffix) => [keyIn(suffix), sizeOf(readMarks(suffix))]));
  return [...counts.values()].reduce((sum, count) => sum + count);
}

export const verdictOn = (id, marks) => Object.keys(marks).find((verdict) => marks[verdict].includes(id)) ?? "";

/** Changes that take the marks out of the address. The browser still keeps them. */
export const noMarks = (...suffixes) =>
  without(...suffixes.flatMap((suffix) => [`right${suffix}`, `wrong${suffix}`, `slots${suffix}`]));

/** The searches that have marks, newest first, as { caption, span, count }. */
export const markedSearches = () =>
  [...kept.values()]
    .filter(({ collection, marks }) => collection === server.info.collection_id && sizeOf(marks))
    .map(({ caption, span, marks }) => ({ caption, span, count: sizeOf(marks) }))
    .reverse();

/** Put the marks of `search` into the address. A link adds its own, but an old step of the history undoes none. */
export function followMarks(suffix, search) {
  shown.set(suffix, search);
  if (!search) return;
  const [own, linked] = [kept.get(keyOf(search))?.marks, readMarks(suffix)];
  if ((firstVisit(`marks${suffix}`) || !own) && sizeOf(linked)) {
    const joined = (kind) => [...(own?.[kind] ?? []).filter((id) => !verdictOn(id, linked)), ...linked[kind]];
    keep(search, { right: joined("right"), wrong: joined("wrong") });
  }
  note(asFields(suffix, kept.get(keyOf(search))?.marks ?? linked));
}

/** Giving a patch the mark that it has takes it away. Returns false if a search can take no more such marks. */
export function toggleMark(suffix, id, verdict) {
  const before = readMarks(suffix);
  const marks = { right: before.right.filter((one) => one !== id), wrong: before.wrong.filter((one) => one !== id) };
  if (!before[verdict].includes(id) && marks[verdict].push(id) > server.info.limits.marks) return false;
  keep(shown.get(suffix), marks);
  amend(asFields(suffix, marks));
  return true;
}

/** Back undoes this, since the last step's address still holds them. */
export function clearMarks(...suffixes) {
  for (const suffix of suffixes) keep(shown.get(suffix), null);
  go(noMarks(...suffixes));
}
