// One patch in its whole photo, over whichever view is open. Previous and Next step through the tiles behind it.
import { isAsking } from "../base/dialog.js";
import { button, h } from "../base/dom.js";
import { undo } from "../navigation/address.js";
import { tileOf, visibleTiles } from "../navigation/place.js";
import { openTile, openedTile, tilesIn } from "../results/grid.js";
import { listingOf } from "../results/listing.js";
import { markButtons, markByKey, showVerdict } from "../results/mark-buttons.js";
import { about, showDetails, stage } from "./details.js";

let [shown, searchIn] = [null, null];

const close = () => undo("viewer", { patch: null, ground: null });
const [previous, next] = [button("← Previous", () => step(-1)), button("Next →", () => step(1))];
const closer = Object.assign(button("Close", close, "actions"), { autofocus: true });
const marks = markButtons(ownTile, { small: false });
const likelihood = h("p.muted.likelihood");
const side = h("div.side.stack", null, h("div.row", null, previous, next, closer), marks, likelihood, about);
const dialog = h("dialog.viewer", { "aria-label": "Patch" }, stage, side);

/** The tile on screen that shows the open patch, if one does. */
function ownTile() {
  const opened = openedTile();
  return opened?.offsetParent && opened.dataset.patch === `${shown}` ? opened : tileOf(shown);
}

/** From a patch that has no tile, Next leads to the first one. */
function beside(direction) {
  const own = ownTile();
  const tiles = own?.parentElement.matches(".grid") ? tilesIn(own.parentElement) : visibleTiles();
  return tiles[tiles.indexOf(own) + direction];
}

const canLoadMore = () => listingOf(ownTile())?.hasMore();

async function step(direction) {
  const from = shown;
  if (direction > 0 && !beside(1) && canLoadMore()) await listingOf(ownTile()).reachMore();
  if (shown === from && beside(direction)) openTile(beside(direction));
}

function describe() {
  const own = ownTile();
  showDetails(shown, searchIn?.(own?.closest("[data-column]")?.dataset.column ?? ""), own);
}

function updateButtons() {
  if (shown === null) return;
  const [own, focused] = [ownTile(), document.activeElement];
  [previous.disabled, next.disabled] = [!beside(-1), !beside(1) && !canLoadMore()];
  marks.hidden = own?.dataset.pane === undefined;
  likelihood.hidden = !own?.dataset.chance;
  likelihood.textContent = `Probability for your search: ${own?.dataset.chance ?? ""}`;
  showVerdict(marks, own?.dataset.verdict);
  if (focused.disabled) closer.focus();
}

/** Open the patch `id`, or with null close the viewer. `searches(suffix)` describes a column of the view behind it. */
export function showPatch(id, searches) {
  const left = id === null && shown !== null && ownTile();
  [shown, searchIn] = [id, searches];
  describe();
  if (id === null) dialog.close();
  else if (!dialog.open) dialog.showModal();
  if (left) left.focus();
  updateButtons();
}

dialog.addEventListener("click", ({ target }) => target === dialog && close());
dialog.oncancel = (event) => {
  if (event.target !== dialog) return;
  event.preventDefault(); // The address closes it.
  close();
};
dialog.onclose = () => !dialog.open && shown !== null && close(); // A browser may close it without asking.
// Not on the dialog: its links lose the focus when they are replaced.
addEventListener("keydown", (event) => {
  if (!dialog.open || isAsking() || event.altKey || event.metaKey || event.target.matches("input")) return;
  const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (direction) step(direction);
  else if (!marks.hidden) markByKey(ownTile(), event);
});
addEventListener("tileschange", () => {
  describe();
  updateButtons();
});
document.body.append(dialog);
