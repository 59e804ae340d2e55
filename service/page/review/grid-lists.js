// What each of a review's grids holds. `load(set, name, pages)` gives { entries, judged, more }.
// A list that `grows` gets longer with each page. The others start again, since what was marked has left them.
import { call } from "../server/api.js";
import { server } from "../server/state.js";
import { draftOf, reviewOf } from "./drafts.js";
import { applied, judgement } from "./judgements.js";
import { isStored } from "./sets.js";

const [BATCH, PAGE] = [18, 48];

const patchesIn = (order) => async (set, name) => {
  const { patches } = await call("v1/review/patches", { json: { ...reviewOf(set), name, order, k: BATCH } });
  const entry = (hit) => ({ ...hit, photo: { ...hit, photo_id: hit.id, done: false } });
  return { entries: patches.map(entry) };
};

async function examples(set, name, pages) {
  const unsaved = structuredClone(Object.values(draftOf(set).photos)); // Taken first: it may be stored meanwhile.
  const stored = isStored(name) ? (await call(`v1/concepts/${encodeURIComponent(name)}`)).photos : [];
  const photos = new Map(stored.map((photo) => [photo.key, photo]));
  const judged = new Map(stored.map(({ key, boxes }) => [key, boxes.map((box) => judgement(box, box.right))]));
  for (const { photo, ...change } of unsaved) {
    photos.set(photo.key, photo);
    judged.set(photo.key, applied(judged.get(photo.key) ?? [], change));
  }
  const entries = [...judged]
    .flatMap(([key, boxes]) => boxes.map((box) => ({ ...box, photo: photos.get(key) })))
    .filter((entry) => entry.name === name)
    .sort((one, other) => other.right - one.right)
    .map(({ right: _right, ...entry }) => entry);
  return { entries: entries.slice(0, pages * PAGE), judged, more: entries.length > pages * PAGE };
}

async function finished(set, _name, pages) {
  const k = Math.min(pages * PAGE, server.info.limits.k);
  const { photos, next_offset } = await call("v1/review", { json: { ...reviewOf(set), done: true, k } });
  return { entries: photos.map((photo) => ({ photo })), more: next_offset !== null && k < server.info.limits.k };
}

const NONE_LEFT = "No patch is left to mark. Draw a box in a photo to show what is meant.";
export const LISTS = {
  teaching: {
    label: "Worth marking",
    about: "Marks on these teach the most. A box that fits badly is wrong too.",
    empty: NONE_LEFT,
    load: patchesIn("teaching"),
    byClass: true,
  },
  likely: {
    label: "Likeliest",
    about: "The likeliest patches that nobody has judged.",
    empty: NONE_LEFT,
    load: patchesIn("likely"),
    byClass: true,
  },
  examples: {
    label: "Examples",
    about: "What has been marked or drawn. The same mark again takes it back.",
    empty: "Nothing has been marked yet.",
    load: examples,
    ...{ byClass: true, needsClass: true, grows: true },
  },
  finished: {
    label: "Finished",
    about: "Open a photo to correct it.",
    empty: "No photo is finished yet.",
    load: finished,
    grows: true,
  },
};
