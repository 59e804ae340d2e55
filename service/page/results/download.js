// Downloading every likely match of the search as a data set. A find job counts them first.
import { ask } from "../base/dialog.js";
import { field, fill, h, option, problem, prose, quote } from "../base/dom.js";
import { count, patches } from "../base/format.js";
import { debounced, pause, whenChanged } from "../base/timing.js";
import { call, download, request } from "../server/api.js";
import { retrying, server } from "../server/state.js";
import { LIKELY } from "./likelihood.js";

const POLL = 300;
const FORMATS = { coco: "COCO JSON", yolo: "YOLO, with the photos", crops: "A folder of crops", csv: "CSV" };

/** Each search is { query, word, marks }, and becomes a class of the set. */
export async function downloadSet(searches) {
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
  const format = h(
    "select",
    null,
    Object.entries(FORMATS).map(([value, label]) => option(value, label)),
  );
  const found = h("div.stack.counted", { role: "status" });
  let [counting, job] = [null, null];

  const inputs = [least, ...names];
  const recount = debounced(
    () => inputs.every((input) => input.checkValidity()) && find(inputs.map(({ value }) => value)),
    400,
  );

  const find = whenChanged(() => {
    counting?.abort();
    const { signal } = (counting = new AbortController());
    const queries = searches.map(({ query: { exact: _exact, ...query }, marks }, at) => ({
      ...query,
      ...marks,
      name: names[at].value.trim(),
      min_probability: least.valueAsNumber / 100,
    }));
    fill(found, h("p.working", null, "Finding them all"));
    job = findAll(queries, signal);
    job.then(
      ({ result }) => signal.aborted || fill(found, describe(result, searches)),
      (error) => signal.aborted || fill(found, problem(error.message)),
    );
  });

  async function act() {
    recount.now();
    const done = await job.catch(() => null);
    if (!done?.result.patches) throw new Error("There is nothing to download.");
    await download(`v1/finds/${done.id}/download?format=${format.value}`);
  }

  const nameField = (input, at) =>
    field(names.length > 1 ? ["Class of ", quote(searches[at].query.caption)] : "Class name", input);
  const settings = h("div.fields", { oninput: recount }, names.map(nameField), field("Least probability (%)", least));
  recount.now();
  await ask("Download the set", [found, settings, field("Format", format)], { Download: "primary" }, { act });
  recount.cancel();
  counting?.abort();
}

/** Resolves to the finished job. An abort cancels it on the server. */
async function findAll(queries, signal) {
  let job = await call("v1/finds", { json: { queries } });
  const path = `v1/finds/${job.id}`;
  while (["queued", "running"].includes(job.status)) {
    await pause(POLL);
    if (signal.aborted) await request(`${path}/cancel`, { method: "POST" });
    job = await retrying(
      () => call(path),
      () => !signal.aborted,
    );
  }
  if (!job.result) throw new Error(job.error ?? "The job was cancelled.");
  return job;
}

function describe(result, searches) {
  const marks = searches.flatMap((search) => Object.values(search.marks).flat()).length;
  return [
    h("p", null, h("strong", null, `${patches(result.patches)} in ${count(result.photos, "photo")}.`)),
    marks &&
      h("p.muted", null, "What you marked right is in, and what you marked wrong is out, whatever its probability."),
    result.notes.map((text) => h("p.muted", null, prose(text))),
  ];
}
