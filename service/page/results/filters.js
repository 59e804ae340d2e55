// The filters that every kind of search shares, as the address holds them.
import { percent } from "../base/format.js";
import { FILTERS, address, numberIn, refine, wholeNumberIn, without } from "../navigation/address.js";
import { server } from "../server/state.js";

export const isDay = (text) =>
  /^[1-9]\d{3}-\d\d-\d\d$/.test(text) && new Date(text).toJSON()?.startsWith(text) === true;

/** Under the names of the API's flat parameters. */
export function readFilters(fields) {
  const day = (name) => (isDay(fields.get(name)) ? fields.get(name) : null);
  return {
    label: fields.getAll("label").filter(Boolean),
    root: fields.get("root") || null,
    folder: fields.get("folder") || null,
    taken_from: day("taken_from"),
    taken_to: day("taken_to"),
    min_confidence: numberIn(fields, "min_confidence", 0, 1),
    min_probability: (hasProbabilities(fields) && numberIn(fields, "min_probability", 0, 1)) || null,
    per_photo: wholeNumberIn(fields, "per_photo", 1, 1e6),
    exact: fields.get("exact") === "true" || null,
  };
}

/** Only a search for a word has probabilities to cut at. */
export const hasProbabilities = (fields) =>
  server.info.probe.calibrated && !["like", "view", "whole_photos"].some((name) => fields.has(name));

/** The same filters as the fields of a JSON request. */
export function nested({ label, per_photo, exact, min_probability, ...where }) {
  return {
    per_photo,
    exact: Boolean(exact),
    min_probability: min_probability ?? 0,
    filter: { labels: label, ...where },
  };
}

/** Each filter that is set, as its description and the changes that remove it. */
export function activeFilters(now) {
  const described = {
    root: `root ${now.root}`,
    folder: `in ${now.folder}`,
    taken_from: `from ${now.taken_from}`,
    taken_to: `until ${now.taken_to}`,
    min_confidence: `confidence ≥ ${percent(now.min_confidence)}`,
    min_probability: `probability ≥ ${percent(now.min_probability)}`,
    per_photo: `${now.per_photo} per photo`,
    exact: "exact",
  };
  return [
    ...now.label.map((name) => [name, { label: now.label.filter((other) => other !== name) }]),
    ...Object.entries(described).flatMap(([name, text]) => (now[name] ? [[text, without(name)]] : [])),
  ];
}

export const isFiltered = () => activeFilters({ ...readFilters(address()), exact: null }).length > 0;
export const clearFilters = () => refine(without(...FILTERS));
