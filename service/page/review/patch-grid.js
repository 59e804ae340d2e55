// A review's grids: patches to mark, the examples so far, and the finished photos.
// Tiles stay as they are while the user marks them. What those marks teach shows in the next ones.
import { button, fill, h, problem } from "../base/dom.js";
import { fileName } from "../base/format.js";
import { turns, whenChanged } from "../base/timing.js";
import { go } from "../navigation/address.js";
import { sameBox } from "../pictures/boxes.js";
import { closeUp } from "../pictures/close-up.js";
import { thumbnail } from "../pictures/pictures.js";
import { grid, setTiles, tilesIn } from "../results/grid.js";
import { chance } from "../results/likelihood.js";
import { markButtons, markByKey, showVerdict } from "../results/mark-buttons.js";
import { retrying } from "../server/state.js";
import { askForClass, classByKey, classTag, colourOf, namesOf } from "./classes.js";
import { LISTS } from "./grid-lists.js";
import { applied, changeTo, judgement } from "./judgements.js";
import { canUndo, judge, together, undoJudging } from "./judging.js";
import { keyList, onKeys } from "./keys.js";

const KEYS = {
  Arrows: "Move",
  "Y N": "Mark right or wrong, and move on",
  "1–9 C": "Mark right as that class, or type one",
  A: "Mark all the rest right",
  Enter: "Open its photo",
  U: "Undo",
  M: "Get more patches",
};

const [tiles, about, trouble] = [grid("Patches"), h("p.status.muted", { role: "status" }), h("div.contents")];
const [filter, more] = [
  h("div.row.class-buttons", { role: "group", "aria-label": "Class" }),
  button("", getMore, "primary"),
];
const [rest, undo] = [button("The rest are right", acceptRest), button("Undo", () => undoJudging(set.name))];
const actions = h("div.row.centre.grid-actions", null, trouble, undo, rest, more);
export const element = h("div.stack", null, filter, about, tiles, actions);
export const keys = keyList(KEYS);

const entries = new WeakMap(); // From a tile to its { photo, name, box, probability }.
let [set, list, only] = [null, null, null];
const nextTurn = turns();
let [judged, pages] = [new Map(), 1]; // `judged` has each photo's judgements, by its key.

const judgedIn = ({ photo }) => judged.get(photo.key) ?? [];

/** A right box of any class, or else a wrong one of its own. */
function verdictOf(entry) {
  const own = judgedIn(entry).filter(({ box }) => sameBox(box, entry.box));
  return own.find(({ right }) => right) ?? own.find(({ name }) => name === entry.name) ?? own[0];
}

/** The same mark again takes it back. */
function mark(tile, verdict, name = null) {
  const entry = entries.get(tile);
  const old = verdictOf(entry);
  const wanted = judgement({ name: name ?? (old?.right ? old.name : entry.name), box: entry.box }, verdict === "right");
  const again = old?.right === wanted.right && old.name === wanted.name;
  judge(set.name, entry.photo, changeTo(judgedIn(entry), again ? [] : [wanted], old ? [old] : []));
}

function markAndMove(tile, ...how) {
  mark(tile, ...how);
  (tile.nextElementSibling ?? more).focus();
}

const unmarked = () => tilesIn(tiles).filter((tile) => tile.dataset.verdict === "");

function acceptRest() {
  together(set.name, () => unmarked().forEach((tile) => mark(tile, "right")));
}

function tileOf(entry) {
  const { photo, box } = entry;
  const open = () => go({ tab: null, class: null, photo: photo.photo_id, box: box?.join() });
  const picture = box ? closeUp({ ...photo, id: photo.photo_id }, box) : thumbnail(photo.photo_id, "photo");
  const legend = h("span.legend", null, h("bdi", null, fileName(photo.image)), " ", h("span.figure"));
  const tile = h("div.tile", { role: "group", title: photo.image, onclick: open }, picture, legend);
  entries.set(tile, entry);
  if (box) tile.append(markButtons(() => tile, { small: true, mark }));
  return tile;
}

function draw() {
  for (const tile of tilesIn(tiles).filter((one) => entries.get(one).box)) {
    const entry = entries.get(tile);
    const { name, right } = verdictOf(entry) ?? entry;
    const verdict = right === undefined ? "" : right ? "right" : "wrong";
    tile.querySelector("bdi").textContent = tile.ariaLabel = name;
    tile.querySelector(".figure").textContent = verdict || (entry.probability ? chance(entry) : "");
    tile.style.setProperty("--colour", colourOf(set, name));
    showVerdict(tile, (tile.dataset.verdict = verdict));
  }
  [undo.disabled, rest.disabled] = [!canUndo(set.name), !unmarked().length];
}

async function load(byUser) {
  const isWanted = nextTurn();
  element.setAttribute("aria-busy", "true");
  const answer = await retrying(() => list.load(set.name, only, pages), isWanted).catch((error) => ({ error }));
  if (!isWanted()) return;
  element.removeAttribute("aria-busy");
  fill(trouble, answer.error && problem(answer.error.message));
  const [found, shown] = [answer.entries ?? [], list.grows ? tilesIn(tiles).length : 0];
  judged = answer.judged ?? new Map();
  fill(about, found.length || answer.error ? list.about : list.empty);
  setTiles(tiles, found.map(tileOf));
  more.hidden = list.grows && !answer.more;
  draw();
  if (byUser && !list.grows) scrollTo(0, 0);
  if (byUser || document.activeElement.matches("body, .tabs *")) tilesIn(tiles)[shown]?.focus({ preventScroll: true });
}

function getMore() {
  if (element.hasAttribute("aria-busy")) return;
  pages += 1;
  load(true);
}

const start = whenChanged((name) => {
  pages = 1;
  nextTurn();
  fill(tiles);
  if (name === null) return;
  const choice = (each, label) =>
    Object.assign(
      button(label, () => go({ class: each })),
      { ariaPressed: each === only },
    );
  const choices = namesOf(set).map((each) => choice(each, classTag(set, each)));
  fill(filter, list.byClass && choices.length > 1 && [!list.needsClass && choice(null, "All"), choices]);
  fill(about, list.about);
  [more.textContent, rest.hidden, undo.hidden] = [list.grows ? "Show more" : "Next patches", list.grows, !list.byClass];
  load(false);
});

/** `tab` names one of the lists. With null for the set, another tab or view is shown. */
export function update(shownSet, tab, name) {
  element.hidden = keys.hidden = !shownSet;
  if (!shownSet) return start(null);
  [set, list] = [shownSet, LISTS[tab]];
  only = namesOf(set).find((each) => each === name) ?? (list.needsClass ? namesOf(set)[0] : null);
  start(set.name, tab, only, set.concepts);
}

onKeys(element, (key, event) => {
  const [tile, name] = [event.target.closest(".tile"), classByKey(set, event)];
  const act = { u: () => undoJudging(set.name), m: getMore, a: !rest.hidden && acceptRest, enter: tile?.onclick }[key];
  if (event.repeat) return false;
  if (act) return act();
  if (!entries.get(tile)?.box) return false;
  if (name) return markAndMove(tile, "right", name);
  if (key === "c") return askForClass(set).then((typed) => typed && markAndMove(tile, "right", typed));
  markByKey(tile, event, markAndMove);
  return false;
});

addEventListener("judged", ({ detail: { set: name, photo, change } }) => {
  if (element.hidden || name !== set.name) return;
  judged.set(photo.key, applied(judged.get(photo.key) ?? [], change));
  draw();
});
