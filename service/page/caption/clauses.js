// How the server read a caption: each clause, which the user can drop or flip, and the words that it cannot check.
// Once one is changed, the address holds them all, in the form that the API takes.
import { button, fill, h, quote } from "../base/dom.js";
import { whenChanged } from "../base/timing.js";
import { refine } from "../navigation/address.js";

/** The address's clauses, or null for the caption's own. The server judges what is in the list. */
export function clausesIn(fields, suffix) {
  try {
    const clauses = JSON.parse(fields.get(`clauses${suffix}`));
    return Array.isArray(clauses) ? clauses : null;
  } catch {
    return null;
  }
}

const isSaid = ([, value]) => value !== null && value !== false && value.length !== 0;
const brief = (clause) => Object.fromEntries(Object.entries(clause).filter(isSaid));
// A denied describing word, as in "not red", has no opposite that boxes could check.
const canFlip = ({ kind, things }) => kind !== "verb" || things.length > 0;

export function clauseList(suffix, name) {
  const element = h("div.row.clauses", { role: "group", "aria-label": `Clauses of the ${name.toLowerCase()}` });
  let wantsFocus = null; // The position of the button that was pressed, which is drawn anew with the answer.

  function send(clauses) {
    wantsFocus = [...element.querySelectorAll("button")].indexOf(document.activeElement);
    refine({ [`clauses${suffix}`]: clauses && JSON.stringify(clauses.map(brief)) });
  }

  function chip(clauses, at, wording) {
    const clause = clauses[at];
    const action = (symbol, label, changed) =>
      h("button", { type: "button", title: label, "aria-label": label, onclick: () => send(changed) }, symbol);
    return h(
      clause.negated ? "span.clause.denied" : "span.clause",
      null,
      h("bdi", null, wording),
      canFlip(clause) && action("⇄", `Flip: ${wording}`, clauses.with(at, { ...clause, negated: !clause.negated })),
      action("×", `Drop: ${wording}`, clauses.toSpliced(at, 1)),
    );
  }

  /** `reading` is an answer's, or null. `edited` says that the clauses are the address's. */
  const show = whenChanged((reading, edited) => {
    const { subjects = [], clauses = [], wording = [], unchecked = [] } = reading ?? {};
    fill(
      element,
      subjects.length > 1 &&
        !reading.denied &&
        h("span.muted", null, "Any of ", listed(subjects.map(({ phrase }) => phrase))),
      clauses.map((_, at) => chip(clauses, at, wording[at])),
      edited && button("As typed", () => send(null)),
      unchecked.length && h("span.muted", null, "Cannot check ", listed(unchecked), ", so the hits may not fit that."),
    );
    if (!reading) return;
    const buttons = element.querySelectorAll("button");
    if (wantsFocus >= 0 && wantsFocus !== null) buttons[Math.min(wantsFocus, buttons.length - 1)]?.focus();
    wantsFocus = null;
  });

  return { element, show };
}

const listed = (texts) => texts.map((text, at) => [at > 0 && ", ", quote(text)]);
