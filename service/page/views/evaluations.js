// Starting evaluations and following them.
import { address, go } from "../address.js";
import { call } from "../api.js";
import { button, field, fill, h, option, percent, problem } from "../dom.js";
import { requireSize } from "../drop-zone.js";
import { parseQueries } from "../queries-file.js";
import { report } from "../report.js";
import { server } from "../server.js";

const POLL = 700;
const unfinished = (job) => ["queued", "running"].includes(job.status);
const when = (job) => new Date(job.created).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });

const source = h(
  "select",
  { onchange: showSource },
  option("held-out", "Held-out pairs"),
  option("file", "A file of mine"),
);
const pairs = h("input", { type: "number", min: 1, value: 1000, required: true });
const file = h("input", { type: "file", accept: ".jsonl,.json", required: true });
const gallery = h(
  "select",
  null,
  option("targets", "The queries' own patches"),
  option("collection", "The whole collection"),
);
const starter = h("button.primary", null, "Start an evaluation");
const form = h(
  "form.panel.fields",
  { onsubmit: start },
  [
    field("Queries", source),
    field("At most", pairs),
    field("Queries as JSON lines", file),
    field("Look among", gallery),
  ],
  starter,
);
const [refusal, outage, list, detail] = [h("div.contents"), h("div.contents"), h("ul.jobs"), h("div.stack.detail")];
const bar = h("progress", { "aria-label": "Progress" });
export const element = h(
  "section.stack",
  null,
  h("h1", null, "Evaluations"),
  h("p.muted", null, "How often does a word find the very patch that its caption was written about?"),
  [form, refusal, outage],
  h("div.evaluations", null, detail, list),
);
let [timer, looks, listed, detailed] = [null, 0, null, null];
showSource();

function showSource() {
  for (const [input, needed] of [
    [pairs, "held-out"],
    [file, "file"],
  ]) {
    input.disabled = input.parentElement.hidden = source.value !== needed;
  }
}

async function queries() {
  if (file.disabled) return { pairs: pairs.valueAsNumber };
  requireSize(file.files[0], server.info.limits.body_bytes);
  return { queries: parseQueries(await file.files[0].text()) };
}

async function act(work) {
  fill(refusal);
  await work().catch((error) => fill(refusal, problem(error.message)));
}

function start(event) {
  event.preventDefault();
  starter.disabled = true;
  act(async () => {
    const { id } = await call("v1/evaluations", { json: { ...(await queries()), gallery: gallery.value } });
    go({ job: id });
  }).then(() => (starter.disabled = false));
}

function entry(job, chosen) {
  const [k, recall] = Object.entries(job.result?.instance_recall ?? {})[0] ?? [];
  const link = { href: `#view=evaluations&job=${job.id}`, "aria-current": job === chosen };
  return h("li", null, h("a", link, h("strong", null, k ? `IR@${k} ${percent(recall, 1)}` : job.status), when(job)));
}

function describe(job) {
  const cancel = () => act(() => call(`v1/evaluations/${job.id}/cancel`, { method: "POST" }).then(update));
  return [
    h("h2", { "aria-live": "polite" }, `${when(job)}: ${job.status}`),
    unfinished(job) && h("div.row", null, bar, button("Cancel", cancel)),
    job.error && problem(job.error),
    job.result && report(job),
  ];
}

/** Only what has changed is drawn again, so the focus stays where it is. */
function show(jobs) {
  const wanted = address().get("job");
  const job = wanted ? jobs.find(({ id }) => id === wanted) : jobs[0];
  const [states, state] = [
    `${wanted} ${jobs.map(({ id, status }) => id + status)}`,
    `${wanted} ${job?.id} ${job?.status}`,
  ];
  const focused = list.contains(document.activeElement);
  if (listed !== states)
    fill(
      list,
      jobs.map((other) => entry(other, job)),
    );
  if (focused && listed !== states) list.querySelector('[aria-current="true"]')?.focus({ preventScroll: true });
  const none = wanted ? "That evaluation is no longer kept." : "No evaluation has run yet.";
  if (detailed !== state) fill(detail, job ? describe(job) : h("p.muted", null, none));
  [listed, detailed] = [states, state];
  if (job?.progress.total) Object.assign(bar, { max: job.progress.total, value: job.progress.done });
  else bar.removeAttribute("value");
}

export async function update() {
  clearTimeout(timer);
  if (element.hidden || !server.info) return;
  pairs.max = server.info.limits.evaluation_queries;
  const look = ++looks;
  const { evaluations: jobs, error } = await call("v1/evaluations", { quiet: true }).catch((error) => ({ error }));
  if (look !== looks) return;
  fill(outage, error && problem(error.message));
  if (jobs) show(jobs);
  if (error || jobs.some(unfinished)) timer = setTimeout(update, error ? 4 * POLL : POLL);
}
