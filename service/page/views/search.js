// Searching by a word in a caption, or in two captions side by side.
import { button, fill, h, prose } from "../base/dom.js";
import { count } from "../base/format.js";
import { whenChanged } from "../base/timing.js";
import { captionForm, isWhole } from "../caption/form.js";
import { captionLink, marked } from "../caption/link.js";
import { find, slice } from "../caption/words.js";
import { address, go, refine } from "../navigation/address.js";
import { showDifferences } from "../results/differences.js";
import { downloadSearches } from "../results/download.js";
import { nested, readFilters } from "../results/filters.js";
import { clearMarks, followMarks, keyOf, markedSearches, readMarks } from "../results/marks.js";
import { results } from "../results/results.js";
import { followSlots } from "../results/slots.js";
import { copyLinkButton, showToolbar } from "../results/toolbar.js";
import { isOnlyHere, setCard } from "../review/set-card.js";
import { allSets, followSets } from "../review/sets.js";
import { keepSearch, startReview } from "../review/teaching.js";
import { call } from "../server/api.js";
import { server } from "../server/state.js";

const MOST_REVIEWS = 4;

const ask = (query, options, signal) => call("v1/search", { json: { ...query, ...options }, signal });

// From a caption to the { caption, span } that the server last made of it. Marks need the word before the next answer.
const picks = new Map();
const canLookCloser = (fields) => server.info.whole_photos && !isWhole(fields);
const looksCloser = (fields) => canLookCloser(fields) && fields.get("look_closer") === "true";
const wholeOf = (caption) => keyOf({ caption, span: [0, caption.length] });

function pane(suffix, name) {
  const [form, heading] = [captionForm(suffix, name), h("h2.column", { dir: "auto" })];
  const found = results({ name: `Patches for the ${name.toLowerCase()}`, suffix, ask, onAnswer }, heading);
  found.element.dataset.column = suffix;
  let [query, read] = [null, null]; // What was asked, and how the server read it.
  let [words, answered] = [null, false];
  const pointedAt = () =>
    words.span ? { caption: words.caption, span: words.span } : picks.get(wholeOf(words.caption));

  function onAnswer(answer) {
    answered = Boolean(answer);
    read = answer && !answer.asked.whole_photos ? answer.query : null;
    if (answer) form.showPick(read);
    form.showReading(answer?.query.reading ?? null, Boolean(query?.clauses));
    if (read && !answer.asked.span) notePick(wholeOf(answer.asked.caption), { caption: read.caption, span: read.span });
    fill(heading, query && marked(read?.caption ?? query.caption, read?.span));
  }

  function update(fields) {
    words = form.update(fields);
    const [filters, pointed] = [nested(readFilters(fields)), words && pointedAt()];
    const whole = isWhole(fields) && { caption: words?.caption, clauses: words?.clauses, whole_photos: true };
    const plain = fields.get("ignore_concepts") === "true" && { ignore_concepts: true };
    query = words && { ...(whole || words), ...filters, ...plain };
    followMarks(suffix, pointed);
    if (pointed && !isWhole(fields))
      followSlots(suffix, JSON.stringify([keyOf(pointed), words.context, words.clauses, filters]));
    found.show(query, looksCloser(fields));
  }

  function described() {
    if (!query) return null;
    const [context, clauses] = [words.context === 1 ? null : words.context, JSON.stringify(words.clauses)];
    const fields = { context, clauses, whole_photos: query.whole_photos };
    return { caption: words.caption, ...pointedAt(), fields };
  }

  /** What a download needs, or null while there are no patches. */
  const search = () =>
    query &&
    read && { query: { ...query, look_closer: looksCloser(address()) }, word: read.word, marks: readMarks(suffix) };

  /** The marks then belong to the concept. */
  async function keep() {
    if (!read) return;
    const { caption, span, word } = read;
    const bracketed = `${slice(caption, 0, span[0])}[${slice(caption, ...span)}]${slice(caption, span[1])}`;
    const kept = await keepSearch({ word, caption: bracketed, marks: readMarks(suffix) });
    if (!kept) return;
    clearMarks(suffix);
    location.hash = kept;
  }

  return { form, found, update, search, keep, described, isAnswered: () => answered };
}

function notePick(key, pick) {
  if (JSON.stringify(picks.get(key)) === JSON.stringify(pick)) return;
  picks.set(key, pick);
  queueMicrotask(() => dispatchEvent(new Event("addresschange"))); // Once the tiles are drawn.
}

const [first, second] = [pane("", "Caption"), pane("2", "Second caption")];
const comparing = () => address().get("compare") === "true";
const [compare, share] = [button("Compare", toggleCompare), copyLinkButton()];
const searches = () => [first.search(), second.search()].filter(Boolean);
const save = button("Download", () => searches().length && downloadSearches(searches()));
save.title = "Download every likely match as a data set";
const keep = button("Keep", first.keep);
keep.title = "Keep this search and its marks as a concept, and review it";
const wholePhotos = button("Whole photos", () => refine({ whole_photos: isWhole(address()) ? null : "true" }));
wholePhotos.title = "Find photos that fit the whole caption";
const closer = button("Look closer", () => go({ look_closer: looksCloser(address()) ? null : "true" }));
closer.title = "Judge the best patches by their own pixels too";
const title = h("h1", null, "Point at a word. ", h("span.muted", null, "See what it means in your photos."));
const [tools, examples] = [h("div.toolbar.across"), h("div.stack.across")];
const summary = h("p.summary.across.muted", { role: "status" });
second.form.element.classList.add("second");
export const element = h(
  "section.search",
  null,
  title,
  [first.form.element, second.form.element, tools, summary, first.found.element, second.found.element],
  examples,
);

/** The second caption starts as a copy of the first, and stays in the address while it is not shown. */
function toggleCompare() {
  const fields = address();
  const names = fields.has("caption2") ? [] : ["caption", "word", "span", "context", "clauses"];
  const copied = Object.fromEntries(names.map((name) => [`${name}2`, fields.get(name)]));
  go(comparing() ? { compare: null } : { compare: "true", ...copied });
  if (comparing()) second.form.input.focus();
}

function markDifferences() {
  const columns = [first.found, second.found];
  if (columns.some((found) => found.element.hasAttribute("aria-busy")) && comparing()) return;
  const grids = columns.map((found) => found.grid);
  showDifferences(summary, grids, first.isAnswered() && second.isAnswered());
}

const showStart = whenChanged((advice, reviews, ownSearches, offered) => {
  const example = ({ caption, word }) => h("li", null, captionLink(caption, find(caption, word), "example"));
  const own = ({ caption, span, count: marks }) => {
    const link = captionLink(caption, span, "example");
    link.append(h("span.muted", null, ` · ${count(marks, "mark")}`));
    return h("li", null, link);
  };
  const notes = advice.map((sentence) => h("p.warning", null, prose(sentence)));
  fill(
    examples,
    notes,
    reviews.length && [
      h("h2", null, "Open reviews"),
      h(
        "ul.set-cards",
        null,
        reviews.map((set) => setCard(set)),
      ),
    ],
    ownSearches.length && [h("h2", null, "Searches that you marked"), h("ul.examples", null, ownSearches.map(own))],
    offered.length && [h("h2", null, "Try one of these"), h("ul.examples", null, offered.map(example))],
    server.info.probe.calibrated && [h("h2", null, "Or make a data set"), button("Start a review", startReview)],
  );
});

export function update(fields) {
  const idle = !fields.get("caption")?.trim() && !comparing();
  element.classList.toggle("comparing", comparing());
  element.classList.toggle("idle", idle);
  title.classList.toggle("unseen", !idle);
  compare.setAttribute("aria-pressed", comparing());
  wholePhotos.setAttribute("aria-pressed", isWhole(fields));
  wholePhotos.hidden = !server.info.whole_photos;
  closer.setAttribute("aria-pressed", looksCloser(fields));
  closer.hidden = idle || !canLookCloser(fields);
  second.form.element.hidden = !comparing();
  examples.hidden = !idle;
  [save.hidden, share.hidden] = [idle || isWhole(fields), idle];
  keep.hidden = save.hidden || comparing() || !server.info.probe.calibrated;
  first.update(fields);
  second.update(comparing() ? fields : new URLSearchParams());
  markDifferences();
  showToolbar(tools, fields, closer, wholePhotos, compare, keep, save, share);
  if (!idle) return;
  followSets();
  const open = (allSets() ?? []).filter(({ done, photos }) => done < photos).slice(0, MOST_REVIEWS);
  const drawnToo = [open.map(isOnlyHere), readFilters(fields)]; // The links hold the filters.
  showStart(server.info.advice, open, markedSearches(), server.suggestions.examples, drawnToo);
}

/** The search of a column, as { caption, span, fields }, or null. */
export const searchIn = (suffix) => (suffix ? second : first).described();

export const focusCaption = () => first.form.input.focus();
export const focus = () => address().has("caption") || focusCaption();

addEventListener("tileschange", markDifferences);
