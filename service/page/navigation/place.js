// How far the page is scrolled, as `at=PATCH,PIXELS`: a tile, and its distance from the top of the window.
// A tile marks the same place in a window of another width, and after photos have come or gone.
import { debounced } from "../base/timing.js";
import { address, changed, note, sameView, without } from "./address.js";

let shown = null; // The fragment that was last drawn.
let arriving = false; // The address names a place whose tiles are still loading.
let justLoaded = true;

const visible = (selector) => [...document.querySelectorAll(`main ${selector}`)].filter((one) => one.offsetParent);
export const visibleTiles = () => visible(".tile[data-patch]");
export const tileOf = (id) => visibleTiles().find((tile) => tile.dataset.patch === `${id}`);
// Not getBoundingClientRect, which would see a tile on its way to a new rank.
const topOf = (tile) => Math.round(tile.offsetTop - scrollY);
const isOnScreen = (tile) => topOf(tile) > -tile.offsetHeight && topOf(tile) < innerHeight;

const record = debounced(() => {
  if (arriving) return;
  // Two columns can show one patch, and the address means the first.
  const tile = scrollY > 0 && visibleTiles().find((one) => topOf(one) >= 0 && tileOf(one.dataset.patch) === one);
  note({ at: tile ? `${tile.dataset.patch},${topOf(tile)}` : null });
}, 150);

/** The fragment that leads back here, without the open patch. With a `tile`, that one is in sight on arrival. */
export function wayBack(changes, tile = null) {
  const top = tile && (isOnScreen(tile) ? topOf(tile) : Math.round(innerHeight / 3));
  return changed({ ...without("patch", "ground"), ...(tile && { at: `${tile.dataset.patch},${top}` }), ...changes });
}

/** Call after drawing. `navigated` says that a link, a reload or Back led here. */
export function followAddress(navigated) {
  const [before, now] = [shown, changed({})];
  shown = now;
  if (navigated && (before === null || !sameView(before, now))) {
    [arriving, justLoaded] = [true, before === null];
    if (!address().has("at")) scrollTo(0, 0);
  }
  if (navigated) record();
  arrive();
}

/** Call while the view cannot be shown. Its place stays in the address, and is restored when it can. */
export function suspendPlace() {
  [shown, arriving] = [null, true];
}

function arrive() {
  if (!arriving || shown === null || visible('[aria-busy="true"]').length) return;
  arriving = false;
  const [id, top] = address().get("at")?.split(",") ?? [];
  const tile = tileOf(id);
  if (tile) scrollBy(0, topOf(tile) - (Number(top) || 0));
  else if (id) scrollTo(0, 0);
  if (!justLoaded && !document.activeElement.offsetParent) {
    // The focus was on something that has gone.
    (visible('.tile[tabindex="0"]').find(isOnScreen) ?? tile)?.focus({ preventScroll: true });
  }
}

/** Run `change`, and scroll so that what the user was looking at stays where it was. */
export function holdingPlace(change) {
  const tiles = visibleTiles();
  const scrolledInto = tiles.length && topOf(tiles[0]) < 0; // Otherwise newcomers at the top should be seen.
  const focused = tiles.filter((tile) => tile.contains(document.activeElement));
  const anchors = [...focused, ...(scrolledInto ? tiles : [])].filter(isOnScreen).map((tile) => [tile, topOf(tile)]);
  change();
  const [tile, top] = anchors.find(([one]) => one.offsetParent) ?? [];
  if (tile && !arriving) scrollBy(0, topOf(tile) - top);
}

history.scrollRestoration = "manual"; // The browser would do it before the tiles have come.
addEventListener("scroll", () => record(), { passive: true });
addEventListener("click", record.now, { capture: true });
addEventListener("tileschange", arrive);
