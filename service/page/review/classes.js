// A set's classes: their colours and keys, and what the server estimates of each.
import { ask } from "../base/dialog.js";
import { button, field, fill, h, option } from "../base/dom.js";
import { count, digits, percent } from "../base/format.js";
import { whenChanged } from "../base/timing.js";
import { editClass, mayChange } from "./managing.js";
import { isStored, sameName } from "./sets.js";
import { addToSet } from "./teaching.js";

const GOLDEN_ANGLE = 137.5; // Keeps any number of hues apart.

export const namesOf = (set) => set.concepts.map(({ name }) => name);
export const colourOf = (set, name) => `oklch(0.82 0.15 ${205 + GOLDEN_ANGLE * namesOf(set).indexOf(name)})`;

/** The class that a digit's key stands for. Its place on the keyboard counts, since some layouts shift the digits. */
export const classByKey = (set, { code, altKey }) =>
  altKey ? undefined : namesOf(set)[/^(?:Digit|Numpad)([1-9])$/.exec(code)?.[1] - 1];

export function classTag(set, name) {
  const number = namesOf(set).indexOf(name) + 1;
  const swatch = h("span.swatch", { "--colour": colourOf(set, name), ariaHidden: true }, number < 10 && `${number}`);
  return [swatch, h("bdi", null, name)];
}

/** For the classes that have no digit. Resolves to the name, or to null. */
export async function askForClass(set) {
  const input = h("input", { type: "text", dir: "auto", list: "class-names", required: true, autocomplete: "off" });
  const list = h(
    "datalist",
    { id: "class-names" },
    namesOf(set).map((name) => option(name)),
  );
  let chosen = null;
  function act() {
    const begun = namesOf(set).filter((name) => name.toLowerCase().startsWith(input.value.trim().toLowerCase()));
    chosen = namesOf(set).find((name) => sameName(name, input.value)) ?? (begun.length === 1 ? begun[0] : null);
    if (!chosen) throw new Error(begun.length ? "Several classes start like that." : "No class has that name.");
  }
  await ask("Choose the class", [field("Class", input), list], { Choose: "primary" }, { act });
  return chosen;
}

function inWords({ right, wrong, likely, precision, missed, settled, sampled }, unfinished) {
  const marked = h("p.muted", null, `${digits(right)} marked right, ${digits(wrong)} wrong`);
  if (!unfinished) return marked;
  // With nothing to go by, "none is missed" would be a guess.
  if (!right && !likely) return [marked, h("p", null, "None is found yet. Draw a box around one.")];
  const expected = settled && likely > 0 && `, about ${percent(precision)} of them right`;
  return [
    marked,
    h("p", null, sampled && "About ", h("strong", null, digits(likely)), " more likely", expected),
    settled
      ? h("p", null, "About ", h("strong", null, count(Math.round(missed), "match", "matches")), " still missed")
      : h("p.muted", null, "Judge some more to see how many are missed."),
  ];
}

export function classList() {
  const [list, add] = [h("ul.class-list"), button("Add a class", () => addToSet(shown), "quiet")];
  const element = h("section.stack", { "aria-label": "Classes" }, list, add);
  const figures = new Map();
  let shown = null;

  const drawRows = whenChanged((concepts) => {
    figures.clear();
    const row = (concept) => {
      const edit = mayChange(isStored(concept.name)) && button("Edit", () => editClass(shown, concept), "quiet");
      if (edit) edit.ariaLabel = `Edit ${concept.name}`;
      const head = h("div.row.spread", null, h("h3", { title: concept.caption }, classTag(shown, concept.name)), edit);
      return h("li", null, head, figures.set(concept.name, h("div.estimate")).get(concept.name));
    };
    fill(list, concepts.map(row));
  });

  function update(set, state) {
    shown = set;
    drawRows(set.concepts, namesOf(set).map(isStored));
    for (const [name, place] of figures) {
      const estimate = state?.concepts.find((each) => each.name === name);
      fill(place, estimate ? inWords(estimate, state.unfinished) : h("p.muted", null, "Estimating"));
    }
  }

  return { element, update };
}
