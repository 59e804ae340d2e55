// Starting evaluations and following them.
import { button, fill, h, problem, toastError } from "../base/dom.js";
import { count, moment, percent } from "../base/format.js";
import { whenChanged } from "../base/timing.js";
import { boxReport } from "../evaluations/box-report.js";
import { form, updateForm } from "../evaluations/form.js";
import { report } from "../evaluations/report.js";
import { address } from "../navigation/address.js";
import { call, isUnfinished } from "../server/api.js";

const [POLL_WHILE_RUNNING, POLL] = [700, 3000];

const [outage, list, detail] = [h("div.contents"), h("ul.jobs", { "aria-label": "Runs" }), h("div.stack.detail")];
const [stage, bar] = [h("span.muted"), h("progress", { "aria-label": "Progress" })];
export const element = h(
  "section.stack",
  { "aria-busy": "true" },
  h("h1", null, "Evaluations"),
  h("p.muted", null, "How well does a search find the boxes that people drew, or the patch that a caption means?"),
  [form, outage],
  h("div.evaluations", null, detail, list),
);
let [timer, polls, jobs] = [null, 0, []];

const nameOf = (job) => job.name || (job.queries ? "Own queries" : "Held-out pairs");

function settingsOf({ result, queries, gallery, probe }) {
  const number = result?.queries ?? queries;
  const among = { targets: "own patches", collection: "whole collection" }[gallery ?? result?.gallery];
  return [number && count(number, "query", "queries"), among, probe && `probe: ${probe}`].filter(Boolean).join(" · ");
}

function entry(job, chosen) {
  const [k, recall] = Object.entries(job.result?.instance_recall ?? {})[0] ?? [];
  const [measure, share] = job.boxes ? ["AP50", job.boxes.ap50] : [`IR@${k}`, recall];
  const outcome = h("span.figure", null, Number.isFinite(share) ? `${measure} ${percent(share, 1)}` : job.status);
  const lines = [
    h("strong", null, h("bdi", null, nameOf(job)), outcome),
    h("span", null, settingsOf(job)),
    h("span", null, moment(job.created, "medium")),
  ];
  return h("li", null, h("a", { href: `#view=evaluations&job=${job.id}`, "aria-current": job === chosen }, lines));
}

function describe(job) {
  const cancel = () => call(`v1/evaluations/${job.id}/cancel`, { method: "POST" }).then(update, toastError);
  return [
    h("h2", { "aria-live": "polite" }, h("bdi", null, nameOf(job)), `, ${moment(job.created)}: ${job.status}`),
    isUnfinished(job) && h("div.row", null, stage, bar, button("Cancel", cancel)),
    job.error && problem(job.error),
    job.result && report(job),
    job.boxes && boxReport(job),
  ];
}

const chosenJob = (wanted) => (wanted ? jobs.find(({ id }) => id === wanted) : jobs[0]);

const drawList = whenChanged((wanted) => {
  const focused = list.contains(document.activeElement);
  fill(
    list,
    jobs.map((job) => entry(job, chosenJob(wanted))),
  );
  if (focused) list.querySelector('[aria-current="true"]')?.focus({ preventScroll: true });
});

const drawDetail = whenChanged((wanted) => {
  const none = wanted ? "That evaluation is no longer kept." : "No evaluation has run yet.";
  fill(detail, chosenJob(wanted) ? describe(chosenJob(wanted)) : h("p.muted", null, none));
});

function show() {
  const wanted = address().get("job");
  const job = chosenJob(wanted);
  drawList(
    wanted,
    jobs.map(({ id, status }) => id + status),
  );
  drawDetail(wanted, job?.id, job?.status);
  fill(stage, job?.progress.stage);
  if (job?.progress.total) Object.assign(bar, { max: job.progress.total, value: job.progress.done });
  else bar.removeAttribute("value");
}

export async function update() {
  clearTimeout(timer);
  if (element.hidden) return;
  updateForm();
  const poll = ++polls;
  const { evaluations, error } = await call("v1/evaluations", { quiet: true }).catch((failure) => ({ error: failure }));
  if (poll !== polls) return;
  fill(outage, error && !error.temporary && problem(error.message));
  if (evaluations) {
    jobs = evaluations;
    show();
    element.removeAttribute("aria-busy");
    dispatchEvent(new Event("tileschange"));
  }
  timer = setTimeout(update, jobs.some(isUnfinished) ? POLL_WHILE_RUNNING : POLL);
}
