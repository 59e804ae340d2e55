// The form that starts an evaluation.
import { field, fill, h, option, problem } from "../base/dom.js";
import { go } from "../navigation/address.js";
import { requireSize } from "../pictures/drop-zone.js";
import { call, encode } from "../server/api.js";
import { server } from "../server/state.js";

const FORMAT = [
  '{"caption": "he swings a bat", "word": "bat", "patch_id": "1042kqx"}',
  '{"caption": "a red kite", "word": "kite", "image": "beach/7.jpg", "box": [40, 12, 180, 95]}',
].join("\n");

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
    const { id } = await (file.disabled ? submitPairs() : submitFile(file.files[0]));
    go({ job: id, at: null });
  } catch (error) {
    fill(refusal, problem(error.message));
  }
  starter.disabled = false;
}

const submitPairs = () => call("v1/evaluations", { json: { pairs: pairs.valueAsNumber, gallery: gallery.value } });

async function submitFile(chosen) {
  requireSize(chosen, server.info.limits.upload_bytes);
  // Sending a file that has changed since it was chosen would look like a lost connection.
  const content = await chosen.arrayBuffer().catch(() => {
    throw new Error("The file cannot be read. If it has changed, choose it again.");
  });
  const body = encode(new FormData(), { file: new File([content], chosen.name), gallery: gallery.value });
  return call("v1/evaluations/file", { body });
}
