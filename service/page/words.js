// Finding a caption's words. Spans count code points, as the API does, not JavaScript's UTF-16 units.

const segmenter = new Intl.Segmenter(undefined, { granularity: "word" });
const FILLERS = new Set(
  "a an the and or of in on at to by with for from is are its his her their photo picture image".split(" "),
);

export const length = (text) => [...text].length;
export const slice = (text, ...span) => [...text].slice(...span).join("");

/** The caption cut into pieces { text, start, end, isWord }. An emoji is a word. */
export function pieces(caption) {
  let end = 0;
  return Array.from(segmenter.segment(caption), ({ segment: text }) => {
    const start = end;
    end += length(text);
    return { text, start, end, isWord: /[\p{L}\p{N}\p{Extended_Pictographic}]/u.test(text) };
  });
}

const words = (caption) => pieces(caption).filter((piece) => piece.isWord);

/** The span of a word or phrase, ignoring case. Of several, the one that starts nearest to `near`. */
export function find(caption, phrase, near = 0) {
  const [all, wanted] = [words(caption), words(phrase.toLowerCase())];
  const spans = all.flatMap(({ start }, at) =>
    wanted.length && wanted.every(({ text }, step) => all[at + step]?.text.toLowerCase() === text)
      ? [[start, all[at + wanted.length - 1].end]]
      : [],
  );
  return spans.sort((one, other) => Math.abs(one[0] - near) - Math.abs(other[0] - near))[0] ?? null;
}

/** Until the user points: the first word that names something in the collection, or else the last word. */
export function guess(caption, labels) {
  const nouns = new Set(labels.map(({ label }) => label.toLowerCase().split(" ").at(-1)));
  const names = (text) => [text, text.replace(/s$/, ""), text.replace(/es$/, "")].some((form) => nouns.has(form));
  const all = words(caption);
  const telling = all.filter(({ text }) => !FILLERS.has(text.toLowerCase()));
  const isName = (word) => word && names(word.text.toLowerCase());
  // In "an orange cat" and "a baseball bat", the thing is the last of the names.
  const isHead = (word) => isName(word) && !isName(telling.find(({ start }) => start === word.end + 1));
  const word = telling.find(isHead) ?? telling.at(-1) ?? all.at(-1);
  return word ? [word.start, word.end] : null;
}

/** "12,15" as a span, if it holds more than white space in this caption. */
export function parseSpan(text, caption) {
  const span = /^(\d+),(\d+)$/
    .exec(text ?? "")
    ?.slice(1)
    .map(Number);
  return span && span[1] <= length(caption) && slice(caption, ...span).trim() ? span : null;
}
