// Sending drafts to the server. A change leaves its draft only once the server has it, and may safely be sent twice.
import { call } from "../server/api.js";
import { retrying } from "../server/state.js";
import { allDrafts, announce, asChange, classesIn, draftOf, editDraft, hasWork, staysInBrowser } from "./drafts.js";
import { noteStored } from "./sets.js";

const PHOTOS_AT_ONCE = 100; // Well within the limit of a request's body.
const isRefusal = (error) => [404, 409, 422].includes(error.status);
const isDue = (draft) => hasWork(draft) && !staysInBrowser(draft.set);
let [running, waiting] = [false, false];

/** Whether a draft waits for the server to answer again. */
export const isWaiting = () => waiting;

async function saveAll() {
  if (running) return;
  running = true;
  for (let draft; (draft = allDrafts().find(isDue));) {
    const { set } = draft;
    const wait = () => {
      waiting = true;
      announce();
    };
    await retrying(() => save(draftOf(set)), wait).catch(({ message }) =>
      editDraft(set, (kept) => Object.assign(kept, { held: true }).notes.push({ text: `Not stored. ${message}` })),
    );
  }
  running = false;
}

async function save(draft) {
  if (!isDue(draft)) return;
  const [sent, notes] = [Object.values(draft.photos).slice(0, PHOTOS_AT_ONCE), []];
  async function store(changes) {
    const json = { set: draft.set, concepts: classesIn(draft), changes: changes.map(asChange) };
    noteStored(await call("v1/concepts", { json, access: "write", quiet: true }));
  }
  if (await refusal(store(sent))) {
    await store([]); // If the set itself is refused, all of the draft stays.
    for (const change of sent) notes.push(...(await storeWhatFits(change, store)));
  }
  waiting = false;
  editDraft(draft.set, (now) => {
    const wasSent = (part, parts) => parts.some((each) => JSON.stringify(each) === JSON.stringify(part));
    now.concepts = now.concepts.filter((concept) => !wasSent(concept, draft.concepts));
    for (const change of sent) if (wasSent(now.photos[change.photo.key], [change])) delete now.photos[change.photo.key];
    now.notes.push(...notes);
  });
  if (notes.length) dispatchEvent(new CustomEvent("reviewrefused", { detail: { set: draft.set, notes } }));
}

const refusal = (storing) =>
  storing.then(
    () => null,
    (error) => (isRefusal(error) ? error : Promise.reject(error)),
  );

/** Where another reviewer has judged a box differently, theirs stands and the photo stays open. Gives the notes. */
async function storeWhatFits(change, store) {
  const { photo, add, remove, done } = change;
  const error = await refusal(store([change]));
  if (!error) return [];
  if (error.status === 404) return [{ text: `${photo.image} has left the collection, and your boxes with it.` }];
  if (error.status !== 409) throw error;
  let disputed = 0;
  await store([{ photo, remove, done: done && undefined }]);
  for (const one of add) disputed += Boolean(await refusal(store([{ photo, add: [one] }])));
  const theirs = `Someone else judged ${disputed === 1 ? "one box" : `${disputed} boxes`} in ${photo.image} differently.`;
  const text = `${theirs} That stands${done ? ", and you have yet to finish the photo" : ""}. The rest of yours is stored.`;
  return [{ text, photo: photo.photo_id, key: photo.key }];
}

for (const type of ["reviewchange", "serverchange"]) addEventListener(type, () => queueMicrotask(saveAll));
