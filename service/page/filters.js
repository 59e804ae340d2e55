// The filters that every kind of search shares.
import { FILTERS, address, go, numberIn } from "./address.js";
import { button, debounced, field, fill, h, option, percent } from "./dom.js";
import { server } from "./server.js";

/** The address's filters, under the names of the API's flat parameters. */
export function readFilters(fields) {
  return {
    label: fields.getAll("label"),
    root: fields.get("root"),
    folder: fields.get("folder"),
    min_confidence: numberIn(fields, "min_confidence", 0, 1),
    per_photo: Math.floor(numberIn(fields, "per_photo", 1, 1e6)) || null,
    exact: fields.get("exact") === "true" || null,
  };
}

export const clearFilters = () => go(Object.fromEntries(FILTERS.map((name) => [name, null])));

const select = (name) => h("select", { onchange: ({ target }) => go({ [name]: target.value }) });
const labels = h("datalist", { id: "labels" });
const label = h("input", { type: "text", list: "labels", placeholder: "Any", autocomplete: "off", onchange: addLabel });
const [root, folder, perPhoto] = ["root", "folder", "per_photo"].map(select);
const slid = debounced((value) => go({ min_confidence: value || null }, "confidence"), 120);
const confidence = h("input", { type: "range", min: 0, max: 1, step: 0.05, oninput: () => slid(confidence.valueAsNumber) });
const exact = h("input", { type: "checkbox", onchange: () => go({ exact: exact.checked || null }) });

const panel = h(
  "div.panel.fields",
  { id: "filters", hidden: true },
  field("Label", label, labels),
  field("Root", root),
  field("Folder", folder),
  field("Least confidence", confidence),
  field("Patches from one photo", perPhoto),
  h("label.check", null, exact, "Exact search"),
);
const toggle = h("button", { "aria-controls": "filters", "aria-expanded": "false" }, "Filters");
toggle.onclick = () => {
  panel.hidden = !panel.hidden;
  toggle.setAttribute("aria-expanded", !panel.hidden);
};
const chips = h("span.contents");
const actions = h("span.row.actions");
const bar = h("div.stack", null, h("div.row", null, toggle, chips, actions), panel);
let revision = null;

function addLabel() {
  const added = label.value.trim();
  label.value = "";
  if (added) go({ label: [...new Set([...address().getAll("label"), added])] });
}

function chip(text, changes) {
  const remove = () => {
    go(changes);
    toggle.focus();
  };
  const element = button([h("bdi", null, text), " ×"], remove, "chip");
  element.setAttribute("aria-label", `Remove the filter ${text}`);
  return element;
}

/** A value from a link is offered even if the server does not suggest it. */
function offer(control, any, values, chosen) {
  const all = [...new Set([...values, chosen ?? ""].map(String))].filter(Boolean);
  fill(
    control,
    option("", any),
    all.map((value) => option(value)),
  );
  control.value = chosen ?? "";
  control.parentElement.hidden = !all.length;
}

/** Show the one filter bar in `place`, with a view's own buttons beside it. */
export function showFilters(place, fields, ...buttons) {
  const [now, { roots }] = [readFilters(fields), server.info];
  if (revision !== server.revision)
    fill(
      labels,
      server.suggestions.labels.map((known) => option(known.label)),
    );
  revision = server.revision;
  const parents = (path) => path.split("/").map((_, depth, steps) => steps.slice(0, depth + 1).join("/"));
  offer(root, "All", roots.length > 1 ? roots : [], now.root);
  offer(folder, "All", server.suggestions.folders.flatMap(parents), now.folder);
  offer(perPhoto, "Any number", [1, 2, 3, 5], now.per_photo);
  [confidence.value, exact.checked] = [now.min_confidence ?? 0, now.exact];
  fill(
    chips,
    now.label.map((name) => chip(name, { label: now.label.filter((other) => other !== name) })),
    now.root && chip(`root ${now.root}`, { root: null }),
    now.folder && chip(`in ${now.folder}`, { folder: null }),
    now.min_confidence && chip(`confidence ≥ ${percent(now.min_confidence)}`, { min_confidence: null }),
    now.per_photo && chip(`${now.per_photo} per photo`, { per_photo: null }),
    now.exact && chip("exact", { exact: null }),
  );
  if (bar.parentElement === place) return; // Moving it would lose the focus.
  fill(actions, buttons);
  place.append(bar);
}
