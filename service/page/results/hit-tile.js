// One hit: its picture, its label, how likely it is, and the buttons that mark it.
import { fill, h } from "../base/dom.js";
import { fileName, timeSpan } from "../base/format.js";
import { thumbnail } from "../pictures/pictures.js";
import { openTile } from "./grid.js";
import { chance, hasProbability, isUnlikely } from "./likelihood.js";
import { markButtons, markByKey, showVerdict } from "./mark-buttons.js";

const otherThings = new WeakMap();

/** With `whole`, the hit stands for its photo. With a `suffix` it can be marked; it holds buttons, so it is not one. */
export function hitTile(hit, { suffix = null, whole = false }) {
  const { id, label, root, image, start = null } = hit;
  const name = whole ? fileName(image) : label || "region";
  const tile = h(
    suffix === null ? "button.tile" : "div.tile",
    {
      title: image,
      "data-patch": id,
      "data-hit": whole ? `${root}/${image}` + (start ?? "") : id,
      onclick: () => openTile(tile),
    },
    thumbnail(id, whole ? "photo" : "image"),
    h("span.legend", null, h("bdi", null, name), " ", h("span.figure")),
    start !== null && h("span.when", null, timeSpan(hit)),
    h("span.note"),
  );
  if (suffix === null) return tile;
  Object.assign(tile, { role: "group", ariaLabel: name }).dataset.pane = suffix;
  tile.append(markButtons(() => tile, { small: true }));
  tile.onkeydown = (event) => {
    if (!["Enter", " "].includes(event.key)) return markByKey(tile, event);
    event.preventDefault();
    tile.click();
  };
  return tile;
}

/** What the clauses of a tile's search found in its photo, as things that the viewer can outline. */
export const otherThingsOf = (tile) => otherThings.get(tile) ?? [];

export function updateHitTile(tile, hit, verdict, reading) {
  const named = ({ things }) => things.map(({ phrase }) => phrase).join(" / ");
  const others = (hit.others ?? []).filter(({ clause }) => reading?.clauses[clause]);
  otherThings.set(
    tile,
    others.map((other) => ({ ...other, word: named(reading.clauses[other.clause]) })),
  );
  const figure = verdict || (hasProbability(hit) ? chance(hit) : hit.score?.toFixed(2));
  fill(tile.querySelector(".figure"), figure);
  tile.dataset.verdict = verdict;
  tile.dataset.chance = !verdict && hasProbability(hit) ? figure : "";
  tile.classList.toggle("unlikely", !verdict && isUnlikely(hit));
  showVerdict(tile, verdict);
}
