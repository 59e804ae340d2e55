// One set of concepts under review: photo by photo or in a grid, beside each class's estimates.
import { button, fill, h, problem } from "../base/dom.js";
import { debounced, whenChanged } from "../base/timing.js";
import { amend } from "../navigation/address.js";
import { downloadReview } from "../results/download.js";
import { classList } from "../review/classes.js";
import { reviewOf } from "../review/drafts.js";
import { LISTS } from "../review/grid-lists.js";
import { keepingNotice } from "../review/keeping-notice.js";
import * as grid from "../review/patch-grid.js";
import * as photos from "../review/photo-by-photo.js";
import { measure, progressOf } from "../review/progress.js";
import { finishedOf } from "../review/set-card.js";
import { allSets, followSets, hasClass, linkToSet } from "../review/sets.js";

const [title, bar, tally] = [h("h1", { dir: "auto" }), h("progress", { ariaHidden: true }), h("span.tally.muted")];
const [tabs, classes, kept] = [
  h("div.tabs", { role: "navigation", "aria-label": "Review" }),
  classList(),
  keepingNotice(),
];
const save = button("Download", () => downloadReview(() => reviewOf(set.name), progressOf(set.name).state?.done > 0));
const content = h(
  "div.review",
  null,
  h(
    "div.row.review-head",
    null,
    title,
    h("span.row.progress", null, bar, tally),
    h("span.row.actions", null, kept.where, save),
  ),
  kept.notes,
  tabs,
  h("div.review-main", null, photos.element, grid.element),
  h("aside.stack", null, photos.strip, photos.keys, grid.keys, classes.element),
);
const missing = h("div.notice.stack");
export const element = h("section", null, content, missing);
let [set, tab] = [null, null];

export const isNamedIn = (fields) => fields.get("view") === "concepts" && (fields.has("set") || fields.has("class"));

const showTabs = whenChanged((name, current) => {
  const link = (each, label) =>
    h("a", { href: linkToSet(name, { tab: each }), ariaCurrent: each === current ? "page" : "false" }, label);
  fill(
    tabs,
    link(null, "Photo by photo"),
    Object.entries(LISTS).map(([each, { label }]) => link(each, label)),
  );
});

const remeasure = whenChanged((name) => name && measure(name));
// The estimates follow each mark in a grid. In a photo they follow a pause, unless they take the server long.
const measureSoon = debounced((name) => progressOf(name).quick && name === set?.name && measure(name), 1500);
addEventListener("judged", ({ detail }) => (tab ? measure : measureSoon)(detail.set));

export function update(fields) {
  const sets = allSets();
  const isIt = (each) => (fields.has("set") ? each.name === fields.get("set") : hasClass(each, fields.get("class")));
  followSets();
  [set, tab] = [sets?.find(isIt), Object.hasOwn(LISTS, fields.get("tab")) ? fields.get("tab") : null];
  [content.hidden, missing.hidden] = [!set, Boolean(set) || !sets];
  if (!set) {
    fill(
      missing,
      problem("There is no such set, here or in this browser."),
      h("a", { href: linkToSet() }, "All concepts"),
    );
    return leave();
  }
  if (!fields.has("set")) return amend({ set: set.name });
  const { state } = progressOf(set.name);
  const [done, all] = state ? [state.done, state.done + state.unfinished] : [set.done, set.photos];
  [title.textContent, tally.textContent, bar.max, bar.value] = [set.name, finishedOf(done, all), all || 1, done];
  remeasure(set.name, tab, set.concepts, set.photos);
  showTabs(set.name, tab);
  kept.update(set.name);
  classes.update(set, state);
  grid.update(tab && set, tab, fields.get("class"));
  photos.update(tab ? null : set);
}

export function leave() {
  remeasure(null);
  grid.update(null);
  photos.update(null);
}
