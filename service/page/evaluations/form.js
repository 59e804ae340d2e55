// The form that starts an evaluation.
import { field, fill, h, option, problem } from "../base/dom.js";
import { go } from "../navigation/address.js";
import { requireSize } from "../pictures/drop-zone.js";
import { call, withQuery } from "../server/api.js";
import { server } from "../server/state.js";
import { FORMAT, explainRefusal, readQueries } from "./queries-file.js";

const source = h(
  "select",
  { onchange: showSource },
  option("held-out", "Held-out pairs"),
  option("file", "A file of mine"),
);
const pairs = h("input", { type: "number", min: 1, value: 1000, required: true });
const file = h("input", { type: "file", accept: ".jsonl,.ndjson,.json,.txt", required: true });
const gallery = h(
  "select",
  null,
  option("targets", "The queries' own patches"),
  option("collection", "The whole collection"),
);
const starter = h("button.primary", null, "Start an evaluation");
const format = h(
  "div.stack",
  null,
  h(
    "p.muted",
    null,
    "One query a line. It names the patch that the word should find, by its id or by a photo and a box:",
  ),
  h("pre", null, FORMAT),
);
const refusal = h("div.contents");
const fields = [
  field("Queries", source),
  field("At most", pairs),
  field("Queries as JSON lines", file),
  field("Look among", gallery),
];

export const form = h("form.panel.stack", { onsubmit: start }, h("div.fields", null, fields, starter), refusal, format);
showSource();

export const updateForm = () => (pairs.max = server.info.limits.evaluation_queries);

function showSource() {
  const ownFile = source.value === "file";
  pairs.disabled = pairs.parentElement.hidden = ownFile;
  file.disabled = file.parentElement.hidden = format.hidden = !ownFile;
  fill(refusal);
}

async function start(event) {
  event.preventDefault();
  starter.disabled = true;
  fill(refusal);
  try {
    const { id } = await (file.disabled ? submit({ pairs: pairs.valueAsNumber }) : submitFile(file.files[0]));
    go({ job: id, at: null });
  } catch (error) {
    fill(refusal, problem(error.message));
  }
  starter.disabled = false;
}

const submit = (json, name) =>
  call(withQuery("v1/evaluations", { name }), { json: { ...json, gallery: gallery.value } });

async function submitFile(chosen) {
  requireSize(chosen, server.info.limits.body_bytes);
  const entries = await readQueries(chosen);
  return submit({ queries: entries.map(({ query }) => query) }, chosen.name).catch((error) => {
    throw new Error(explainRefusal(error, entries));
  });
}
