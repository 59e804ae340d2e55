// The page's state is the URL's fragment: it can be shared, and captions stay out of proxies' logs.
// An "addresschange" event follows each change that the page makes.
import { encode } from "../server/api.js";

export const FILTERS = [
  "label",
  "root",
  "folder",
  "taken_from",
  "taken_to",
  "min_confidence",
  "min_probability",
  "per_photo",
  "exact",
];

export const address = () => new URLSearchParams(location.hash.slice(1));

/** Changes that take these fields out of the address. */
export const without = (...names) => Object.fromEntries(names.map((name) => [name, null]));

const IDS = ["patch", "photo", "like", "from", "right", "wrong", "slots", "right2", "wrong2", "slots2"];
let collection = null;

/** Every collection counts its ids from 0, so a fragment that holds one also says which collection it is `of`. */
function signed(fields) {
  const of = IDS.some((name) => fields.has(name)) ? (fields.get("of") ?? collection) : null;
  return `${encode(fields, { of })}`;
}

/** Call with the server's collection. Takes another collection's ids out of the address, and says if there were any. */
export function dropForeignIds(collectionId) {
  collection = collectionId?.slice(0, 8) ?? null;
  const linked = address().get("of");
  return Boolean(collection && linked && linked !== collection) && note(without(...IDS));
}

/** The fragment as it would be after `changes`. */
export const changed = (changes) => signed(encode(address(), changes));

/** A link to another view, with the filters kept. */
export function linkTo(fields) {
  const current = address();
  const filters = Object.fromEntries(FILTERS.map((name) => [name, current.getAll(name)]));
  return `#${signed(encode(new URLSearchParams(), { ...fields, ...filters }))}`;
}

/** Make a step that Back undoes. Changes in a row of the same `gesture`, such as typing, are one step. */
export function go(changes, gesture = null) {
  if (gesture && history.state?.gesture === gesture) return amend(changes);
  const [before, after] = [changed({}), changed(changes)];
  if (after === before) return;
  history.pushState({ gesture, before }, "", `#${after}`);
  dispatchEvent(new Event("addresschange"));
}

/** Make a step to other results, which start at their top. */
export const refine = (changes, gesture) => go({ ...changes, ...without("shown", "at", "slots", "slots2") }, gesture);

/** Change the current step. */
export function amend(changes) {
  if (note(changes)) dispatchEvent(new Event("addresschange"));
}

/** Write down what the page already shows. Returns whether the address changed. */
export function note(changes) {
  const after = changed(changes);
  if (after === changed({})) return false;
  history.replaceState(history.state, "", `#${after}`);
  return true;
}

/** End a gesture with `changes`. If they lead to where it began, its step is taken back. */
export function undo(gesture, changes) {
  const { state } = history;
  amend(changes);
  history.replaceState(null, "");
  if (state?.gesture === gesture && sameView(state.before, changed({}))) history.back();
}

/** True only the first time that `name` is asked about in this step of the history. */
export function firstVisit(name) {
  if (history.state?.[name]) return false;
  history.replaceState({ ...history.state, [name]: true }, "");
  return true;
}

/** Whether two fragments differ only in the scrolling, the open patch and the marks. */
export function sameView(one, other) {
  const ignored = without("of", "at", "patch", "ground", "right", "wrong", "slots", "right2", "wrong2", "slots2");
  const view = (fragment) => `${encode(new URLSearchParams(fragment), ignored)}`;
  return view(one) === view(other);
}

/** A number of the address, or null if it is missing or out of range. */
export function numberIn(fields, name, least, most) {
  const value = parseFloat(fields.get(name));
  return value >= least && value <= most ? value : null;
}

/** Every whole number in the address's fields of that name. */
export const numbersIn = (name) => (`${address().getAll(name)}`.match(/\d{1,16}/g) ?? []).map(Number);

export function wholeNumberIn(fields, name, least, most = Number.MAX_SAFE_INTEGER) {
  const value = numberIn(fields, name, least, most);
  return value === null ? null : Math.floor(value);
}
