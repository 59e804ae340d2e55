// A finished evaluation against boxes: each class's figures, its precision and recall, and the worst misses.
import { button, fill, h, problem, prose, toastError } from "../base/dom.js";
import { count, digits, percent } from "../base/format.js";
import { call, download } from "../server/api.js";
import { retrying } from "../server/state.js";
import { colours, curves, cutText } from "./curves.js";
import { missTile } from "./miss-tile.js";

const MISSES_SHOWN = 12;
const share = (value) => (value === null || value === undefined ? "–" : percent(value, 1));

export function boxReport({ id }) {
  const element = h("div.stack", null, h("p.working", null, "Loading the report"));
  const path = `v1/evaluations/${id}/report`;
  retrying(
    () => call(path, { quiet: true }),
    () => element.isConnected,
  ).then(
    (report) =>
      fill(
        element,
        describe(report, () => download(path, `evaluation-${id}.json`)),
      ),
    (error) => fill(element, problem(error.message)),
  );
  return element;
}

function describe(report, save) {
  const { classes, mean, photos, notes } = report;
  const [colourOf, shown] = [colours(classes), h("div.stack")];
  const toggles = classes.map(({ name, queries }) =>
    h(
      "button.class-name",
      { type: "button", title: queries.join("; "), "--colour": colourOf(name), onclick: () => choose(name) },
      h("bdi", null, name),
    ),
  );
  let chosen = null;

  function choose(name) {
    chosen = name === chosen ? null : name;
    toggles.forEach((toggle, at) => toggle.setAttribute("aria-pressed", classes[at].name === chosen));
    fill(
      shown,
      h("h3", null, "Precision against recall"),
      curves(classes, colourOf, chosen),
      misses("The largest boxes that were missed", report.missed, chosen),
      misses("The likeliest hits that are wrong", report.wrong, chosen),
      h("p.muted", null, "Your boxes are dashed, and hits are solid."),
    );
    dispatchEvent(new Event("tileschange"));
  }

  choose(null);
  return [
    h(
      "p",
      null,
      `${count(mean.boxes, "box", "boxes")} of ${count(classes.length, "class", "classes")} `,
      `in ${count(photos, "photo")}.`,
      classes.length > 1 && " Choose a class to see it alone.",
    ),
    notes.map((note) => h("p.muted", null, prose(note))),
    h("div.wide", { tabIndex: 0, role: "group", "aria-label": "Figures" }, table(report, toggles)),
    h(
      "p.muted",
      null,
      "Stored boxes are those that the detector found at all, and reached ones are found at the lowest cut. ",
      "Precision, recall and F1 are those of the set that a download would hold.",
    ),
    shown,
    button("Download the report", () => save().catch(toastError)),
  ];
}

function table({ classes, mean }, toggles) {
  const columns = {
    Boxes: (row) => digits(row.boxes),
    AP: (row) => share(row.ap),
    AP50: (row) => share(row.ap50),
    ...Object.fromEntries(Object.keys(mean.recall_at).map((k) => [`R@${k}`, (row) => share(row.recall_at[k])])),
    Stored: (row) => share(row.stored),
    Reached: (row) => share(row.reached),
    Precision: (row) => share(row.precision),
    Recall: (row) => share(row.recall),
    F1: (row) => share(row.f1),
    "Best cut": (row) => (row.best ? cutText(row.best.min_probability) : "–"),
    "Its F1": (row) => share(row.best?.f1),
  };
  const cells = (row) => Object.values(columns).map((text) => h("td", null, text(row)));
  const line = (row, name) => h("tr", null, h("th", { scope: "row" }, name), cells(row));
  const headers = ["Class", ...Object.keys(columns)].map((header) => h("th", { scope: "col" }, header));
  const lines = classes.map((row, at) => line(row, toggles[at]));
  return h(
    "table.classes",
    null,
    h("thead", null, h("tr", null, headers)),
    h("tbody", null, lines),
    classes.length > 1 && h("tfoot", null, line(mean, "All classes")),
  );
}

function misses(heading, all, chosen) {
  const some = all.filter(({ name }) => chosen === null || name === chosen).slice(0, MISSES_SHOWN);
  const tiles = some.map(missTile);
  return some.length && [h("h3", null, heading), h("div.box-misses", { role: "group", "aria-label": heading }, tiles)];
}
