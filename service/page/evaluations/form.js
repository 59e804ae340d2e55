// The form that starts an evaluation.
import { checkField, field, fill, h, option, problem } from "../base/dom.js";
import { go } from "../navigation/address.js";
import { requireSize } from "../pictures/drop-zone.js";
import { LIKELY } from "../results/likelihood.js";
import { call, encode } from "../server/api.js";
import { server } from "../server/state.js";

const FORMAT = [
  '{"caption": "he swings a bat", "word": "bat", "patch_id": "1042kqx"}',
  '{"caption": "a red kite", "word": "kite", "image": "beach/7.jpg", "box": [40, 12, 180, 95]}',
].join("\n");

const source = h(
  "select",
  { onchange: showSource },
  option("boxes", "My boxes"),
  option("held-out", "Held-out pairs"),
  option("file", "A file of mine"),
);
const pairs = h("input", { type: "number", min: 1, value: 1000, required: true });
const file = h("input", { type: "file", accept: ".jsonl,.ndjson,.json,.txt", required: true });
const instances = h("input", { type: "file", accept: ".json", required: true });
const classes = h("input", { type: "file", accept: ".csv,.tsv,.txt,.json,.jsonl" });
const least = h("input", { type: "number", min: 0, max: 100, step: "any", value: 100 * LIKELY, required: true });
const seen = h("input", { type: "checkbox" });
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
const aboutBoxes = h(
  "p.muted",
  null,
  "The COCO file has people's boxes for photos of this collection. Each class is searched for by its name, ",
  "unless you add a table with the columns class and query.",
);
const refusal = h("div.contents");
const fields = [
  field("Queries", source),
  field("Boxes as COCO JSON", instances),
  field("Table of classes (optional)", classes),
  field("Least probability (%)", least),
  checkField("Also photos that it learned from", seen),
  field("At most", pairs),
  field("Queries as JSON lines", file),
  field("Look among", gallery),
];
const SOURCES = {
  boxes: { inputs: [instances, classes, least, seen], help: aboutBoxes, submit: submitBoxes },
  "held-out": { inputs: [pairs, gallery], submit: submitPairs },
  file: { inputs: [file, gallery], help: format, submit: submitFile },
};

export const form = h("form.panel.stack", { onsubmit: start }, h("div.fields", null, fields, starter), [
  refusal,
  aboutBoxes,
  format,
]);
showSource();

/** It opens on what the collection can offer: without captions, there are no pairs. */
export function updateForm() {
  if (!pairs.max && server.info.captions) {
    source.value = "held-out";
    showSource();
  }
  pairs.max = server.info.limits.evaluation_queries;
}

function showSource() {
  const chosen = SOURCES[source.value];
  for (const { inputs, help } of Object.values(SOURCES)) {
    for (const input of inputs) input.disabled = input.parentElement.hidden = !chosen.inputs.includes(input);
    if (help) help.hidden = help !== chosen.help;
  }
  fill(refusal);
}

async function start(event) {
  event.preventDefault();
  starter.disabled = true;
  fill(refusal);
  try {
    const { id } = await SOURCES[source.value].submit();
    go({ job: id, at: null });
  } catch (error) {
    fill(refusal, problem(error.message));
  }
  starter.disabled = false;
}

function submitPairs() {
  return call("v1/evaluations", { json: { pairs: pairs.valueAsNumber, gallery: gallery.value } });
}

async function submitFile() {
  const body = encode(new FormData(), { file: await contentOf(file), gallery: gallery.value });
  return call("v1/evaluations/file", { body });
}

async function submitBoxes() {
  const files = { instances: await contentOf(instances), queries: await contentOf(classes) };
  const options = { min_probability: least.valueAsNumber / 100, include_seen: seen.checked };
  return call("v1/evaluations/boxes", { body: encode(new FormData(), { ...files, ...options }) });
}

async function contentOf({ files: [chosen] }) {
  if (!chosen) return null;
  requireSize(chosen, server.info.limits.upload_bytes);
  // Sending a file that has changed since it was chosen would look like a lost connection.
  const content = await chosen.arrayBuffer().catch(() => {
    throw new Error("The file cannot be read. If it has changed, choose it again.");
  });
  return new File([content], chosen.name);
}
