// Sending photos one after another, with a line for each.
import { ask } from "../base/dialog.js";
import { button, fill, h, prose } from "../base/dom.js";
import { patches } from "../base/format.js";
import { go } from "../navigation/address.js";
import { requireSize } from "../pictures/drop-zone.js";
import { encode, parse, request } from "../server/api.js";
import { refresh, server } from "../server/state.js";

export const lines = h("ul.lines.uploads", { "aria-label": "Uploads", "aria-live": "polite" });
const queue = []; // The first is the one being sent.
const failed = new Set();

/** Each is { photo, name, caption, another }. With `another`, a name that is taken is changed without asking. */
export function enqueue(photos) {
  const batch = { ifExists: null }; // The user's answer for all of them, once given.
  const uploads = photos.map((photo) => ({ ...photo, batch, title: h("bdi", null, photo.name), state: h("span.row") }));
  lines.prepend(...uploads.map(({ title, state }) => h("li.row.spread", null, title, state)));
  uploads.forEach(schedule);
}

export const retryAll = button("Try all that failed again", () => [...failed].forEach(schedule));
const offerRetryAll = () => (retryAll.hidden = failed.size < 2);
offerRetryAll();

function schedule(upload) {
  failed.delete(upload);
  offerRetryAll();
  fill(upload.state, h("span.muted", null, "Waiting"));
  if (queue.push(upload) === 1) work();
}

async function work() {
  while (queue.length) {
    const error = await send(queue[0]).catch((failure) => failure);
    // Without a key, every photo would ask for one again.
    const done = queue.splice(0, [401, 403].includes(error?.status) ? queue.length : 1);
    if (error) for (const upload of done) fail(upload, error);
  }
  refresh();
}

function fail(upload, { message }) {
  failed.add(upload);
  offerRetryAll();
  fill(
    upload.state,
    h("span.problem", null, prose(message)),
    button("Try again", () => schedule(upload), "chip"),
  );
}

async function send(upload) {
  const { photo, name, caption, title, state } = upload;
  requireSize(photo, server.info?.limits.upload_bytes);
  fill(state, h("span.muted.working", null, "Finding its patches"));
  const post = (if_exists) =>
    request("v1/photos", { body: encode(new FormData(), { photo, name, caption, if_exists }), access: "write" });
  const answer = await post(upload.another ? "rename" : (upload.batch.ifExists ?? "refuse")).catch(async (error) => {
    if (error.code !== "exists") throw error;
    const choice = await askAboutName(upload);
    return choice && post(choice);
  });
  if (!answer)
    return fill(
      state,
      h("span.muted", null, "Not added"),
      button("Try again", () => schedule(upload), "chip"),
    );
  const { image, patch_ids: ids } = await parse(answer);
  const view = ids.length && button("View", () => go({ patch: ids[0] }, "viewer"), "chip");
  fill(title, image);
  fill(state, `${answer.status === 201 ? "Added" : "Replaced"}, with ${patches(ids.length)}`, view);
}

/** Resolves to the API's `if_exists`, or to null if the photo is to be left out. */
async function askAboutName({ name, batch }) {
  if (batch.ifExists) return null;
  const forAll = h("input", { type: "checkbox" });
  const content = [
    h("p", null, "There is already an upload named ", h("bdi", null, name), ". Replacing deletes it and its captions."),
    queue[1]?.batch === batch && h("label.check", null, forAll, "Do the same for the other photos"),
  ];
  const choice = await ask(
    "This name is taken",
    content,
    { "Keep both": "primary", Replace: "danger" },
    { cancel: "Skip" },
  );
  const ifExists = { "Keep both": "rename", Replace: "replace" }[choice] ?? null;
  if (forAll.checked) batch.ifExists = ifExists ?? "refuse";
  return ifExists;
}

addEventListener("beforeunload", (event) => queue.length && event.preventDefault());
