// The page's state is the URL's fragment: it can be shared, and captions stay out of proxies' logs.
import { encode } from "./api.js";

export const FILTERS = ["label", "root", "folder", "min_confidence", "per_photo", "exact"];

export const address = () => new URLSearchParams(location.hash.slice(1));

/** A link to another state, with the filters kept. */
export function linkTo(fields) {
  const current = address();
  const filters = Object.fromEntries(FILTERS.map((name) => [name, current.getAll(name)]));
  return `#${encode(new URLSearchParams(), { ...fields, ...filters })}`;
}

/** Change some fields. Changes in a row of the same `gesture`, such as typing, are one step of the history. */
export function go(changes, gesture = null) {
  const fields = encode(address(), changes);
  if (`${fields}` === `${address()}`) return;
  history[gesture && history.state === gesture ? "replaceState" : "pushState"](gesture, "", `#${fields}`);
  dispatchEvent(new Event("hashchange"));
}

/** Take back a gesture. If its state came from a link, there is no step to go back to, and `changes` are made. */
export function undo(gesture, changes) {
  if (history.state === gesture) history.back();
  else go(changes);
}

/** A number of the address, or null if it is missing or out of range. */
export function numberIn(fields, name, least, most) {
  const value = parseFloat(fields.get(name));
  return value >= least && value <= most ? value : null;
}
