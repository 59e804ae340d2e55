// The controls that set the filters.
import { checkField, field, fill, h, option } from "../base/dom.js";
import { debounced, whenChanged } from "../base/timing.js";
import { address, refine } from "../navigation/address.js";
import { call, withQuery } from "../server/api.js";
import { server } from "../server/state.js";
import { hasProbabilities, isDay, readFilters } from "./filters.js";

const LONGEST_MENU = 100;
const options = (values) => values.map((value) => option(value));

// Each control is a field and a function that shows the address's value in it.

/** A value from a link is offered even if the server does not suggest it. */
function menu(title, name, any, suggested) {
  const select = h("select", { onchange: () => refine({ [name]: select.value }) });
  const element = field(title, select);
  const offer = whenChanged((values, chosen) => {
    const all = [...new Set([...values, chosen].map(String))].filter(Boolean);
    fill(select, option("", any), options(all));
    select.value = chosen;
    element.hidden = !all.length;
  });
  return { element, show: (now) => offer(suggested(), now[name] ?? "") };
}

function slider(title, name) {
  const slid = debounced((value) => refine({ [name]: value || null }, name), 120);
  const input = h("input", { type: "range", min: 0, max: 1, step: 0.05, oninput: () => slid(input.valueAsNumber) });
  const set = whenChanged((value) => (input.value = value));
  return { element: field(title, input), show: (now) => set(now[name] ?? 0) };
}

function day(title, name) {
  // A year that is still being typed reads as 0002, 0020, 0202.
  const onchange = () => (!input.value || isDay(input.value)) && refine({ [name]: input.value }, name);
  const input = h("input", { type: "date", max: "9999-12-31", onchange });
  const set = whenChanged((value) => input.value === value || (input.value = value));
  return { element: field(title, input), show: (now) => set(now[name] ?? "") };
}

/** A field that suggests values. What is entered becomes a chip beside Filters, and the field is emptied. */
function typeahead(title, name, changesFor) {
  const list = h("datalist", { id: `${name}-suggestions` });
  const input = h("input", { type: "text", list: list.id, placeholder: "Any", autocomplete: "off" });
  input.onchange = () => {
    const entered = input.value.trim();
    input.value = "";
    if (entered) refine(changesFor(entered));
  };
  const offer = whenChanged((values) => {
    input.maxLength = server.info.limits.name_characters;
    fill(list, options(values));
  });
  return { element: field(title, input, list), input, offer };
}

function labels() {
  const { element, offer } = typeahead("Label", "label", (added) => ({
    label: [...new Set([...address().getAll("label"), added])],
  }));
  return { element, show: () => offer(server.suggestions.labels.map(({ label }) => label)) };
}

/** A menu while the folders are few. Of many, the server suggests those that hold what is typed. */
function folders() {
  const many = () => server.suggestions.folders.length > LONGEST_MENU;
  const few = menu("Folder", "folder", "All", () => (many() ? [] : server.suggestions.folders));
  const { element, input, offer } = typeahead("Folder", "folder", (folder) => ({ folder }));
  input.oninput = debounced(async () => {
    const like = input.value.trim();
    const answer = await call(withQuery("v1/folders", { like }), { quiet: true }).catch(() => null);
    if (answer && like === input.value.trim()) offer(answer.folders);
  }, 150);

  function show(now) {
    few.show(many() ? {} : now);
    element.hidden = !many();
    if (many() && !input.value) offer(server.suggestions.folders);
  }

  return { element: [few.element, element], show };
}

function exact() {
  const input = h("input", { type: "checkbox", onchange: () => refine({ exact: input.checked || null }) });
  return { element: checkField("Exact search", input), show: (now) => (input.checked = now.exact) };
}

const probability = slider("Least probability", "min_probability");
const controls = [
  labels(),
  menu("Root", "root", "All", () => (server.info.roots.length > 1 ? server.info.roots : [])),
  folders(),
  day("Taken from", "taken_from"),
  day("Taken until", "taken_to"),
  probability,
  slider("Least confidence", "min_confidence"),
  menu("Patches per photo", "per_photo", "Any number", () => [1, 2, 3, 5]),
  exact(),
];

export const panel = h(
  "div.panel.fields",
  { id: "filters", hidden: true },
  controls.map(({ element }) => element),
);

export function updatePanel(fields) {
  const now = readFilters(fields);
  for (const { show } of controls) show(now);
  probability.element.hidden = !hasProbabilities(fields);
}
