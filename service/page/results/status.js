// The lines above a search's hits: how many there are, what their figures mean, and what to do if there are none.
import { button, fill, h, prose, quote } from "../base/dom.js";
import { count, patches, percent } from "../base/format.js";
import { linkTo, refine } from "../navigation/address.js";
import { clearFilters, isFiltered } from "./filters.js";
import { hasProbability } from "./likelihood.js";

const NOT_CALIBRATED = "This probe is not calibrated: the figures rank the hits, but do not say how likely one is.";
const SCORES = "The figures rank the hits. They are not probabilities.";

export function statusLines() {
  const [status, advice] = [h("p.status.muted", { role: "status" }), h("div.row.advice")];
  const notes = h("div");
  const hint = h(
    "p.muted.hint",
    { hidden: true },
    "Mark hits ✓ or ✗ to improve the ranking",
    h("span.keys", null, " (Y, N)"),
  );

  function clear() {
    fill(status, h("span.while-busy", null, "Searching. The first search may have to load a model."));
    fill(advice);
    fill(notes);
    hint.hidden = true;
  }

  function show(answer, { shown, likely, markable }) {
    const { whole_photos: whole, min_probability: least } = answer.asked;
    const word = !whole && answer.query?.word;
    const calibrated = answer.patches.some(hasProbability);
    fill(
      status,
      (whole ? count(shown, "photo") : patches(shown)).replace(/^0 /, "No "),
      word && [" for ", quote(word)],
      calibrated && ` · ${likely === shown && answer.more ? "all" : likely} likely`,
      h("span.timing", null, ` · ${Math.round(answer.milliseconds)} ms`),
      !answer.exact && " · approximate",
    );
    fill(
      notes,
      conceptNote(answer),
      answer.notes.map((text) => h("p.muted", null, prose(text))),
    );
    hint.hidden = !markable || !shown;
    if (shown) fill(advice, !calibrated && h("p.muted", null, word ? NOT_CALIBRATED : SCORES));
    else if (least) fill(advice, nothingReaches(least));
    else fill(advice, isFiltered() && button("Clear the filters", clearFilters));
  }

  return { elements: [h("div.row.spread", null, status, hint), notes, advice], clear, show };
}

function conceptNote({ query, asked }) {
  const toggle = (label, value) => button(label, () => refine({ ignore_concepts: value }), "chip");
  if (asked.ignore_concepts)
    return h("p.row.muted", null, "Concepts are read as plain words.", toggle("Use them", null));
  const names = query?.concepts ?? [];
  const link = (name, at) => [
    at > 0 && ", ",
    h("a", { href: linkTo({ view: "concepts", class: name, tab: "teaching" }) }, quote(name)),
  ];
  const used = h("span", null, names.length > 1 ? "Uses the concepts " : "Uses the concept ", names.map(link), ".");
  return names.length > 0 && h("p.row.muted", null, used, toggle("Read as plain words", "true"));
}

const nothingReaches = (least) => [
  h("p", null, `Nothing reaches a probability of ${percent(least)}.`),
  button("Show the nearest anyway", () => refine({ min_probability: null })),
];
