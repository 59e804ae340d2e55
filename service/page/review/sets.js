// The collection's sets of concepts: those that the server has stored, with what only this browser knows on top.
import { turns, whenChanged } from "../base/timing.js";
import { linkTo } from "../navigation/address.js";
import { call } from "../server/api.js";
import { retrying, server } from "../server/state.js";
import { allDrafts, announce, classesIn, draftOf, editDraft, hasWork } from "./drafts.js";

const nextTurn = turns();
let stored = null;

export const linkToSet = (set, fields = {}) => linkTo({ view: "concepts", set, ...fields });
export const storedSet = (name) => stored?.find((set) => set.name === name);
export const isStored = (concept) => Boolean(stored?.some((set) => hasClass(set, concept)));
export const hasClass = (set, name) => set.concepts.some((each) => each.name === name);

/** Whether the server takes two names for one. */
export function sameName(...names) {
  const words = (name) => `${name.toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu)}`;
  return words(names[0]) === words(names[1]);
}

export async function loadSets() {
  const isWanted = nextTurn();
  const answer = await retrying(() => call("v1/concepts", { quiet: true }), isWanted).catch(() => null);
  if (!isWanted()) return;
  stored = answer?.sets ?? stored ?? [];
  allDrafts().forEach(followRenaming);
  announce();
}

/** Call while sets are shown. Another reviewer's work changes the server's revision. */
export const followSets = () => follow(server.revision);
const follow = whenChanged(loadSets);

/** Take a set as the server gave it after a change. */
export function noteStored(set) {
  stored = [...(stored ?? []).filter(({ name }) => name !== set.name), set];
  loadSets(); // An answer that is on its way may be older.
}

/** A draft whose set has gone belongs to the set that has its classes now. */
function followRenaming(draft) {
  const home = stored.find((set) => classesIn(draft).some(({ name }) => hasClass(set, name)));
  if (storedSet(draft.set) || !home || hasWork(draftOf(home.name))) return;
  editDraft(draft.set, (moved) => (moved.set = home.name));
}

/** Sets as the API lists them, the last changed first. Null until the server has answered. */
export function allSets() {
  if (!stored) return null;
  const names = new Set([
    ...stored.map(({ name }) => name),
    ...allDrafts()
      .filter(hasWork)
      .map(({ set }) => set),
  ]);
  return [...names].map(withDraft).sort((one, other) => other.changed.localeCompare(one.changed));
}

function withDraft(name) {
  const [draft, set] = [draftOf(name), storedSet(name) ?? { name, changed: "", concepts: [], done: 0 }];
  const changes = Object.values(draft.photos);
  const gained = changes.reduce((sum, { photo, done }) => sum + (done ?? photo.done) - photo.done, 0);
  const added = classesIn(draft).filter((each) => !hasClass(set, each.name));
  return {
    name,
    changed: [set.changed, draft.changed ?? ""].sort().at(-1),
    concepts: [...set.concepts, ...added].map((each) => ({ name: each.name, caption: each.caption ?? "" })),
    done: Math.min(set.done + gained, server.info.photos),
    photos: server.info.photos,
  };
}
