// A marked tile keeps its position, its slot, while the others are ranked again around it.
import { note, numbersIn } from "../navigation/address.js";
import { tilesIn } from "./grid.js";
import { countMarks, readMarks } from "./marks.js";

const latest = new Map(); // From a suffix to { ranking, slots }. Back can lead to an address with older slots.

function written(suffix) {
  const numbers = numbersIn(`slots${suffix}`);
  return numbers.flatMap((id, at) => (at % 2 || at + 1 === numbers.length ? [] : [[id, numbers[at + 1]]]));
}

function write(suffix, slots) {
  if (latest.has(suffix)) latest.get(suffix).slots = slots;
  note({ [`slots${suffix}`]: [...slots].map((slot) => slot.join(".")).join("_") });
}

/** From patch ids to positions. Marks without a slot, as after a change of the filters, come first. */
export function readSlots(suffix) {
  const marked = Object.values(readMarks(suffix)).flat();
  return new Map([...marked.map((id, position) => [id, position]), ...written(suffix)]);
}

/** `ranking` is a text that changes with the search and its filters. While it stays, so do the marks' slots. */
export function followSlots(suffix, ranking) {
  const { ranking: before, slots } = latest.get(suffix) ?? {};
  latest.set(suffix, { ranking });
  write(suffix, new Map([...written(suffix), ...(before === ranking && countMarks(suffix) ? slots : [])]));
}

export function holdInSlot(tile) {
  const { pane: suffix, patch } = tile.dataset;
  write(suffix, readSlots(suffix).set(Number(patch), tilesIn(tile.parentElement).indexOf(tile)));
}

/** The hits in their order, with the `held` patches in their slots. */
export function inSlots(hits, held, slots) {
  const ordered = hits.filter(({ id }) => !slots.has(id));
  for (const [id, position] of [...slots].sort((one, other) => one[1] - other[1])) {
    if (held.get(id)) ordered.splice(position, 0, held.get(id));
  }
  return ordered;
}
