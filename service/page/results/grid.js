// A grid of tiles. The whole grid is one stop of the Tab key, and arrows move within it.
import { arrange, h } from "../base/dom.js";
import { address, amend, go } from "../navigation/address.js";

const GLIDE = { duration: 250, easing: "ease-out" };
const calm = matchMedia("(prefers-reduced-motion: reduce)");
let opened = null;

/** The tile that was last opened. Two columns can show one patch, so its id does not tell. */
export const openedTile = () => opened;

export function openTile(tile) {
  opened = tile;
  if (tile.parentElement.matches(".grid")) makeCurrent(tile);
  // Stepping makes no history, so closing never leads back to another open patch.
  const changes = { patch: tile.dataset.patch, ground: null };
  if (address().has("patch")) amend(changes);
  else go(changes, "viewer");
}

/** A picture that opens the patch `id` in the viewer. */
export function plainTile(id, frame, legend) {
  const tile = h("button.tile", { "data-patch": id }, frame, h("span.legend", null, h("bdi", null, legend)));
  tile.onclick = () => openTile(tile);
  return tile;
}

export const tilesIn = (element) => [...element.querySelectorAll(".tile")];

/** The tile that Tab leads to. */
export const currentTile = (element) => element.querySelector('.tile[tabindex="0"]');

function makeCurrent(tile) {
  for (const other of tilesIn(tile.parentElement)) other.tabIndex = other === tile ? 0 : -1;
}

export function grid(name) {
  const element = h("div.grid", { role: "group", "aria-label": name });
  element.addEventListener("focusin", ({ target }) => makeCurrent(target.closest(".tile")));
  element.onkeydown = (event) => {
    const from = event.target.closest(".tile");
    const next = !event.altKey && !event.metaKey && neighbour(tilesIn(element), from, event.key);
    if (!next) return;
    event.preventDefault();
    next.focus();
  };
  return element;
}

/** Show these tiles and headings. The focus stays, or passes to the tile that takes the place of one that left. */
export function setTiles(element, nodes) {
  const [current, focused] = [currentTile(element), element.contains(document.activeElement)];
  const at = Math.max(tilesIn(element).indexOf(current), 0);
  arrange(element, nodes);
  const tiles = tilesIn(element);
  const next = tiles.includes(current) ? current : (tiles[at] ?? tiles.at(-1));
  if (next) makeCurrent(next);
  if (focused && next !== current) next?.focus({ preventScroll: true });
}

/** Run `change`, and let the tiles glide to their new places, so that the eye can follow them. */
export function gliding(element, change) {
  const place = (tile) => [tile.offsetLeft, tile.offsetTop - scrollY];
  const before = new Map(tilesIn(element).map((tile) => [tile, place(tile)]));
  change();
  if (calm.matches) return;
  const places = tilesIn(element).map((tile) => [tile, before.get(tile), place(tile)]);
  for (const [tile, from, [x, y]] of places) {
    if (!from) tile.animate({ opacity: [0, 1] }, GLIDE);
    else if (`${from}` !== `${[x, y]}`) tile.animate({ translate: [`${from[0] - x}px ${from[1] - y}px`, "0"] }, GLIDE);
  }
}

function neighbour(tiles, from, key) {
  const at = tiles.indexOf(from);
  const down = { ArrowDown: 1, ArrowUp: -1 }[key];
  if (!down) return tiles[{ ArrowRight: at + 1, ArrowLeft: at - 1, Home: 0, End: tiles.length - 1 }[key]];
  const distance = (one) =>
    1000 * Math.abs(one.offsetTop - from.offsetTop) + Math.abs(one.offsetLeft - from.offsetLeft);
  const beyond = tiles.filter((one) => down * (one.offsetTop - from.offsetTop) > 0);
  return beyond.sort((one, other) => distance(one) - distance(other))[0];
}
