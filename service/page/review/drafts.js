// The part of each review that the server does not have. It outlasts the tab, a lost connection and the browser.
// A "reviewchange" event follows each change.
import { recall, remember } from "../base/storage.js";
import { server } from "../server/state.js";
import { joined } from "./judgements.js";

const read = () => new Map(JSON.parse(recall("reviews") || "[]"));
const keyOf = (set) => JSON.stringify([server.info?.collection_id, set]);
let [drafts, safe] = [read(), true];

export const announce = () => dispatchEvent(new Event("reviewchange"));

/** False while the browser refuses to keep the drafts, which then last only as long as the tab. */
export const draftsAreSafe = () => safe;

/**
 * `concepts` are classes to add. `photos` has { photo, add, remove, done } under each photo's key, with the photo as it
 * was before. `notes` say what the server refused. A draft that is `held` is not sent until the user asks for that.
 */
export const draftOf = (set) => drafts.get(keyOf(set)) ?? { set, concepts: [], photos: {}, notes: [], held: false };

export const allDrafts = () => [...drafts].flatMap(([key, draft]) => (key === keyOf(draft.set) ? [draft] : []));
export const hasWork = ({ concepts, photos }) => concepts.length + Object.keys(photos).length > 0;
export const mayStore = () => server.info?.may_teach === true;
export const staysInBrowser = (set) => !mayStore() || draftOf(set).held;

/** `edit` changes the draft in place. With another `set`, the draft moves. */
export function editDraft(set, edit) {
  if (safe) drafts = read(); // Another tab may have changed them.
  const draft = draftOf(set);
  edit(draft);
  draft.held &&= hasWork(draft);
  drafts.delete(keyOf(set));
  if (hasWork(draft) || draft.notes.length) drafts.set(keyOf(draft.set), draft);
  safe = remember("reviews", drafts.size ? JSON.stringify([...drafts]) : "", { forever: true });
  announce();
}

/** Add classes, and changes as { photo, add, remove, done }. */
export function record(set, concepts, changes) {
  editDraft(set, (draft) => {
    Object.assign(draft, { held: staysInBrowser(set), changed: new Date().toISOString() });
    draft.concepts = [...new Map([...draft.concepts, ...concepts].map((each) => [each.name, each])).values()];
    for (const { photo, ...change } of changes) {
      const { photo_id, key, image, width, height, done } = photo;
      const before = draft.photos[key] ?? { photo: { photo_id, key, image, width, height, done }, add: [], remove: [] };
      draft.photos[key] = { photo: before.photo, ...joined(before, change) };
    }
  });
}

/** The classes that a draft adds or judges. One that was deleted meanwhile thus comes back, and no work is lost. */
export function classesIn({ concepts, photos }) {
  const judged = Object.values(photos).flatMap(({ add, remove }) => [...add, ...remove]);
  const names = new Set([...concepts, ...judged].map(({ name }) => name));
  return [...names].map((name) => concepts.find((each) => each.name === name) ?? { name });
}

export const asChange = ({ photo, ...change }) => ({ patch_id: photo.photo_id, key: photo.key, ...change });

/** A review as the API takes it: the stored set, with the draft on top. */
export function reviewOf(set) {
  const draft = draftOf(set);
  return { set, concepts: classesIn(draft), changes: Object.values(draft.photos).map(asChange) };
}

addEventListener("storage", ({ key }) => {
  if (!safe || key !== "wordpatch.reviews") return;
  drafts = read();
  announce();
});
addEventListener("beforeunload", (event) => !safe && drafts.size && event.preventDefault());
