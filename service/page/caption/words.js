// Finding a caption's words. Spans count code points, as the API does, not JavaScript's UTF-16 units.

const segmenter = new Intl.Segmenter(undefined, { granularity: "word" });
const UNSPACED = /^[\p{scx=Han}\p{scx=Hira}\p{scx=Kana}\p{scx=Thai}\p{scx=Laoo}\p{scx=Khmr}\p{scx=Mymr}]+$/u;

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
const letters = (caption) => [...caption].map((text, start) => ({ text, start, end: start + 1 }));

/** The span of a word or phrase, in any case or Unicode form. Of several, the one that starts nearest to `near`. */
export function find(caption, phrase, near = 0) {
  const units = UNSPACED.test(phrase) ? letters : words; // Scripts without spaces have no word edges to respect.
  const plain = (unit) => unit?.text.normalize().toLowerCase();
  const [all, wanted] = [units(caption), units(phrase)];
  const spans = all.flatMap(({ start }, at) =>
    wanted.length && wanted.every((unit, step) => plain(all[at + step]) === plain(unit))
      ? [[start, all[at + wanted.length - 1].end]]
      : [],
  );
  return spans.sort((one, other) => Math.abs(one[0] - near) - Math.abs(other[0] - near))[0] ?? null;
}

/** The span of the whole words that `span` touches, or null if it touches none. */
export function wholeWords(caption, [from, to]) {
  if (UNSPACED.test(slice(caption, from, to))) return [from, to];
  const touched = words(caption).filter(({ start, end }) => from < to && start < to && end > from);
  return touched.length ? [touched[0].start, touched.at(-1).end] : null;
}

/** "12,15" as a span, if it holds more than white space in this caption. */
export function parseSpan(text, caption) {
  const span = /^(\d+),(\d+)$/
    .exec(text ?? "")
    ?.slice(1)
    .map(Number);
  return span && span[1] <= length(caption) && slice(caption, ...span).trim() ? span : null;
}
