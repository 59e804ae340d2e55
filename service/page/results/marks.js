// Hits that the user has marked right or wrong. `suffix` tells the two columns of a comparison apart.
// A marked tile keeps its position, its slot, while the others are ranked again around it.
import { h } from "../base/dom.js";
import { address, amend, without } from "../navigation/address.js";
import { holdingPlace } from "../navigation/place.js";
import { tilesIn } from "./grid.js";

const VERDICTS = {
  right: { label: "Right", sign: "✓", keys: ["y", "+"] },
  wrong: { label: "Wrong", sign: "✗", keys: ["n", "-"] },
};

const listed = (name, pattern) => [...address().getAll(name).join().matchAll(pattern)];
const idsIn = (name) => [...new Set(listed(name, /\d{1,15}/g).map(Number))];

export function readMarks(suffix) {
  const right = idsIn(`right${suffix}`);
  return { right, wrong: idsIn(`wrong${suffix}`).filter((id) => !right.includes(id)) };
}

export const countMarks = (suffix) => Object.values(readMarks(suffix)).flat().length;

export const verdictOn = (id, marks) => Object.keys(VERDICTS).find((verdict) => marks[verdict].includes(id)) ?? "";

/** Changes to the address that take the marks away. */
export const noMarks = (suffix) => without(`right${suffix}`, `wrong${suffix}`, `slots${suffix}`);

/** From patch ids to positions. Marks without a slot, as after a change of the filters, come first. */
export function readSlots(suffix) {
  const slots = listed(`slots${suffix}`, /(\d+)\.(\d+)/g).map(([, id, position]) => [Number(id), Number(position)]);
  const marked = Object.values(readMarks(suffix)).flat();
  return new Map([...marked.map((id, position) => [id, position]), ...slots]);
}

/** Changes to the address that hold a tile where it is. */
export function slotFor(tile) {
  const { pane: suffix, patch } = tile.dataset;
  const slots = readSlots(suffix).set(Number(patch), tilesIn(tile.parentElement).indexOf(tile));
  return { [`slots${suffix}`]: [...slots].map((slot) => slot.join(".")).join("_") };
}

/** The hits in their order, with the `held` patches in their slots. */
export function inSlots(hits, held, slots) {
  const ordered = hits.filter(({ id }) => !slots.has(id));
  for (const [id, position] of [...slots].sort((one, other) => one[1] - other[1])) {
    if (held.get(id)) ordered.splice(position, 0, held.get(id));
  }
  return ordered;
}

/** Giving a tile the mark that it has takes it away. */
function toggle(tile, verdict) {
  const [suffix, id] = [tile.dataset.pane, Number(tile.dataset.patch)];
  const changes = Object.entries(readMarks(suffix)).map(([kind, ids]) => {
    const others = ids.filter((other) => other !== id);
    return [`${kind}${suffix}`, kind === verdict && !ids.includes(id) ? [...others, id] : others];
  });
  holdingPlace(() => amend({ ...Object.fromEntries(changes), ...slotFor(tile) }));
}

export function markByKey(tile, event) {
  const verdict = Object.keys(VERDICTS).find((kind) => VERDICTS[kind].keys.includes(event.key.toLowerCase()));
  if (verdict && !event.ctrlKey && !event.metaKey && !event.altKey && !event.repeat) toggle(tile, verdict);
}

/** Buttons that mark the tile which `target()` gives. On the tile itself they are `small`, and Tab passes them. */
export function markButtons(target, { small }) {
  const buttons = Object.entries(VERDICTS).map(([verdict, { label, sign, keys }]) => {
    const key = keys[0].toUpperCase();
    const properties = {
      value: verdict,
      title: `Mark ${verdict} (${key})`,
      "aria-label": `Mark ${verdict}`,
      "aria-keyshortcuts": key,
    };
    const onclick = (event) => {
      event.stopPropagation();
      if (small) target().focus({ preventScroll: true });
      toggle(target(), verdict);
    };
    return h(`button.${verdict}`, { ...properties, onclick, tabIndex: small ? -1 : 0 }, sign, !small && ` ${label}`);
  });
  return h("span.marks", null, buttons);
}

export function showVerdict(parent, verdict) {
  for (const button of parent.querySelectorAll("button")) button.setAttribute("aria-pressed", button.value === verdict);
}
