// Downloading a review, or every likely match of a search, as a data set. A find job counts them first.
import { ask } from "../base/dialog.js";
import { checkField, field, fill, h, option, problem, prose, quote } from "../base/dom.js";
import { count, patches } from "../base/format.js";
import { debounced, pause } from "../base/timing.js";
import { call, download, isUnfinished, request } from "../server/api.js";
import { retrying, server } from "../server/state.js";
import { LIKELY } from "./likelihood.js";
import { sizeOf } from "./marks.js";

const POLL = 300;
const MARKS_COUNT = "What you marked right is in, and what you marked wrong is out, whatever its probability.";
const FORMATS = {
  coco: "COCO JSON",
  "coco-folder": "COCO, with the photos",
  yolo: "YOLO, with the photos",
  crops: "A folder of crops",
  csv: "CSV",
};

/** Each search is { query, word, marks }, and becomes a class of the set. */
export function downloadSearches(searches) {
  const names = searches.map(({ word }) =>
    h("input", {
      type: "text",
      dir: "auto",
      value: word,
      required: true,
      maxLength: server.info.limits.word_characters,
    }),
  );
  const start = Math.round(100 * (searches[0].query.min_probability || LIKELY));
  const least = h("input", { type: "number", min: 1, max: 100, value: start, required: true });
  const nameField = (input, at) =>
    field(names.length > 1 ? ["Class of ", quote(searches[at].query.caption)] : "Class name", input);
  const queries = () =>
    searches.map(({ query: { exact: _exact, ...query }, marks }, at) => ({
      ...query,
      ...marks,
      name: names[at].value.trim(),
      min_probability: least.valueAsNumber / 100,
    }));
  const marked = searches.some(({ marks }) => sizeOf(marks));
  const fields = [names.map(nameField), field("Least probability (%)", least)];
  return downloadSet(fields, () => ({ queries: queries() }), patches, marked && MARKS_COUNT);
}

/** `review()` gives it as the API takes it. */
export function downloadReview(review, someAreFinished) {
  const finished = h("input", { type: "checkbox", checked: someAreFinished });
  const only = checkField("Only finished photos", finished);
  const boxes = (number) => count(number, "box", "boxes");
  return downloadSet(only, () => ({ review: review(), finished_only: finished.checked }), boxes);
}

/** `asked()` is the job that the `fields` describe. `counter(number)` words how many matches it found. */
async function downloadSet(fields, asked, counter, remark = null) {
  const format = h(
    "select",
    { onchange: () => (masks.disabled = format.value === "csv") },
    Object.entries(FORMATS).map(([value, label]) => option(value, label)),
  );
  const masks = h("input", { type: "checkbox" });
  const outlining = h("div.stack", { role: "status" });
  const found = h("div.stack.counted", { role: "status" });
  let [counting, job, counted] = [null, null, null]; // `counted` holds the settings of `job`, unless it failed.

  const settings = h("div.fields", { oninput: () => recount() }, fields);
  const inputs = [...settings.querySelectorAll("input")];
  const recount = debounced(
    () =>
      inputs.every((input) => input.checkValidity()) &&
      find(JSON.stringify(inputs.map(({ value, checked }) => [value, checked]))),
    400,
  );

  function find(values) {
    if (values === counted) return;
    counted = values;
    counting?.abort();
    const { signal } = (counting = new AbortController());
    job = findAll(asked(), signal, found);
    job.then(
      ({ result }) => signal.aborted || fill(found, describe(result, counter, remark)),
      (error) => {
        if (signal.aborted) return;
        counted = null;
        fill(found, problem(error.message));
      },
    );
  }

  async function act(signal) {
    recount.now();
    let done = await job.catch(() => null);
    if (!done) throw new Error("The set was not counted, so nothing was saved. Try again.");
    if (!done.result.patches) throw new Error("There is nothing to download.");
    if (masks.checked && !masks.disabled) {
      done = await findAll({ ...asked(), masks: true }, signal, outlining).finally(() => fill(outlining));
    }
    await download(`v1/finds/${done.id}/download?format=${format.value}`, null, signal).catch((error) => {
      if (error.status === 404) counted = null; // The server no longer keeps the job.
      throw error;
    });
  }

  const withMasks = checkField("Outlines as well as boxes, which takes some seconds a photo", masks);
  recount.now();
  await ask(
    "Download the set",
    [found, settings, field("Format", format), withMasks, outlining],
    { Download: "primary" },
    { act, stoppable: true },
  );
  recount.cancel();
  counting?.abort();
}

/** Resolves to the finished job, and outlasts a lost connection. An abort cancels it on the server. */
async function findAll(json, signal, status) {
  const say = (text) => signal.aborted || fill(status, h("p.working", null, text));
  const patiently = (path, options) =>
    retrying(
      () => (signal.aborted ? Promise.reject(signal.reason) : call(path, options)),
      (error) => void say(`${error.message} The count goes on when it can.`),
    );
  say("Finding them all");
  let job = await patiently("v1/finds", { json });
  const path = `v1/finds/${job.id}`;
  while (isUnfinished(job)) {
    const { stage, done, total } = job.progress;
    say(stage === "Outlining" ? `Outlining photo ${Math.min(done + 1, total)} of ${total}` : "Finding them all");
    await pause(POLL);
    if (signal.aborted) await request(`${path}/cancel`, { method: "POST" });
    job = await patiently(path);
  }
  if (!job.result) throw new Error(job.error ?? "The job was cancelled.");
  return job;
}

function describe(result, counter, remark) {
  return [
    h("p", null, h("strong", null, `${counter(result.patches)} in ${count(result.photos, "photo")}.`)),
    result.video &&
      h(
        "p.muted",
        null,
        `${count(result.video.frames, "photo is a frame", "photos are frames")} of video, with ${count(result.video.events, "event")}.`,
      ),
    remark && h("p.muted", null, remark),
    result.notes.map((text) => h("p.muted", null, prose(text))),
  ];
}
