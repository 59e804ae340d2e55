// A finished evaluation: its figures, its worst misses, and the queries that it could not answer.
import { button, h, prose, toastError } from "../base/dom.js";
import { count, digits, patches, percent } from "../base/format.js";
import { captionLink } from "../caption/link.js";
import { thumbnail } from "../pictures/pictures.js";
import { plainTile } from "../results/grid.js";
import { download } from "../server/api.js";

export function report({ id, result }) {
  const { queries, unanswerable, seen_in_training: seen, worst_misses: misses, unanswered } = result;
  const gallery = result.gallery === "targets" ? "the queries' own" : "the whole collection";
  const saveRanks = () => download(`v1/evaluations/${id}/ranks`, `ranks-${id}.json`);
  return [
    h(
      "p",
      null,
      `${count(queries, "query", "queries")} against ${patches(result.gallery_size)} (${gallery}), `,
      `by ${result.exact ? "exact" : "approximate"} search.`,
      unanswerable && ` Not answerable, and counted as misses: ${unanswerable}.`,
    ),
    seen && h("p.problem", null, `The search has learned from the photos of ${seen} of them, which flatters it.`),
    recallTable(result),
    button("Download every rank", () => saveRanks().catch(toastError)),
    misses.length && [h("h3", null, "Worst misses"), h("ul.misses", null, misses.map(miss))],
    unanswered.length && [
      h("h3", null, "Not answered"),
      h(
        "ul.stack",
        null,
        unanswered.map((one) => h("li", null, marked(one), h("p.muted", null, prose(one.problem)))),
      ),
    ],
  ];
}

function recallTable({ instance_recall: instance, category_recall: category, target_recall: every }) {
  const headers = ["Among the first", "The very patch (IR@k)", "One of its label (CR@k)"];
  if (every) headers.push("Of all its targets (TR@k)");
  const cell = (share) => h("td", null, h("span.meter", { "--share": share }, percent(share, 1)));
  const shares = (k) => [instance, category, every].filter(Boolean).map((recall) => recall[k]);
  const row = (k) => h("tr", null, h("th", { scope: "row" }, k), shares(k).map(cell));
  return h(
    "table.recall",
    { "aria-label": "Recall" },
    h(
      "thead",
      null,
      h(
        "tr",
        null,
        headers.map((header) => h("th", { scope: "col" }, header)),
      ),
    ),
    h("tbody", null, Object.keys(instance).map(row)),
  );
}

function marked({ caption, span, line, query, problem }) {
  const place = line ? `Line ${line}: ` : problem && `Query ${query + 1}: `;
  return h("p", null, place && h("span.muted", null, place), captionLink(caption, span));
}

function miss(outcome) {
  const patch = (id, legend) => id !== null && plainTile(id, thumbnail(id), legend);
  const rank = outcome.rank ? `rank ${digits(outcome.rank)}` : "not found";
  const pair = [patch(outcome.patch_id, `Wanted: ${rank}`), patch(outcome.best_patch_id, "Came first")];
  return h("li.panel.stack", null, h("div.pair", null, pair), marked(outcome));
}
