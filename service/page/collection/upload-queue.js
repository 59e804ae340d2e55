// Sending photos one after another, with a line for each.
import { ask } from "../base/dialog.js";
import { button, checkField, fill, h, prose } from "../base/dom.js";
import { patches } from "../base/format.js";
import { debounced } from "../base/timing.js";
import { go } from "../navigation/address.js";
import { requireSize } from "../pictures/drop-zone.js";
import { encode, parse, request } from "../server/api.js";
import { refresh, retrying, server } from "../server/state.js";

const TRIES_WITHOUT_ANSWER = 3;

export const totals = h("p.totals", { role: "status", hidden: true });
export const lines = h("ul.lines.uploads", { "aria-label": "Uploads", "aria-live": "polite" });
const queue = []; // The first is the one being sent.
const outcomes = new Map(); // From each upload to one of these:
const OUTCOMES = ["added", "replaced", "already there", "skipped", "failed", "waiting"];

/** Each is { photo, name, caption, another }. With `another`, a name that is taken is changed without asking. */
export function enqueue(photos) {
  const batch = { ifExists: null }; // The user's answer for all of them, once given.
  const uploads = photos.map((photo) => ({ ...photo, batch, title: h("bdi", null, photo.name), state: h("span.row") }));
  lines.prepend(...uploads.map(({ title, state }) => h("li.row.spread", null, title, state)));
  uploads.forEach(schedule);
}

const those = (outcome) => [...outcomes.keys()].filter((upload) => outcomes.get(upload) === outcome);
export const retryAll = button("Try all that failed again", () => those("failed").forEach(schedule));
retryAll.hidden = true;

function report(upload, outcome, ...state) {
  outcomes.set(upload, outcome);
  fill(
    upload.state,
    state,
    ["skipped", "failed"].includes(outcome) && button("Try again", () => schedule(upload), "chip"),
  );
  showTotals();
}

const showTotals = debounced(() => {
  const total = (outcome) =>
    h(outcome === "failed" ? "strong.problem" : "span", null, `${those(outcome).length} ${outcome}`);
  fill(
    totals,
    OUTCOMES.filter((outcome) => those(outcome).length).map((outcome, at) => [at && ", ", total(outcome)]),
  );
  totals.hidden = false;
  retryAll.hidden = those("failed").length < 2;
}, 0);

function schedule(upload) {
  report(upload, "waiting", h("span.muted", null, "Waiting"));
  if (queue.push(upload) === 1) work();
}

async function work() {
  while (queue.length) {
    const error = await send(queue[0]).catch((failure) => failure);
    // Without a key, every photo would ask for one again.
    const done = queue.splice(0, [401, 403].includes(error?.status) ? queue.length : 1);
    if (error) for (const upload of done) report(upload, "failed", h("span.problem", null, prose(error.message)));
  }
  refresh();
}

async function send(upload) {
  requireSize(upload.photo, server.info?.limits.upload_bytes);
  const answer = await post(upload, upload.another ? "rename" : (upload.batch.ifExists ?? "refuse")).catch(
    async (error) => {
      if (error.code !== "exists") throw error;
      const choice = await askAboutName(upload);
      return choice && post(upload, choice);
    },
  );
  if (!answer) return report(upload, "skipped", h("span.muted", null, "Not added"));
  const { image, patch_ids: ids, outcome } = answer;
  const view = ids.length && button("View", () => go({ patch: ids[0] }, "viewer"), "chip");
  fill(upload.title, image);
  report(upload, outcome, `${outcome[0].toUpperCase()}${outcome.slice(1)}, with ${patches(ids.length)}`, view);
}

/** A photo whose answer is lost is sent again once the server answers. With `once`, that makes no copy. */
function post(upload, if_exists) {
  const { photo, name, caption, state } = upload;
  let tries = 0;

  async function attempt() {
    tries += 1;
    fill(state, h("span.muted.working", null, "Finding its patches"));
    const body = encode(new FormData(), { photo, name, caption, if_exists, once: true });
    const answer = await request("v1/photos", { body, access: "write" });
    const stored = if_exists === "replace" ? "replaced" : upload.unanswered ? "added" : "already there";
    return { ...(await parse(answer)), outcome: answer.status === 201 ? "added" : stored };
  }

  return retrying(attempt, (error) => {
    if (!error.lost) return false;
    upload.unanswered = true;
    fill(state, h("span.muted.working", null, "No answer came. Waiting for the server"));
    return tries < TRIES_WITHOUT_ANSWER;
  });
}

/** Resolves to the API's `if_exists`, or to null if the photo is to be left out. */
async function askAboutName({ name, batch }) {
  if (batch.ifExists) return null;
  const forAll = h("input", { type: "checkbox" });
  const content = [
    h("p", null, "There is already an upload named ", h("bdi", null, name), ". Replacing deletes it and its captions."),
    queue[1]?.batch === batch && checkField("Do the same for the other photos", forAll),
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
