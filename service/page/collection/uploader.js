// The form that adds photos.
import { field, h } from "../base/dom.js";
import { dropZone } from "../pictures/drop-zone.js";
import { enqueue, lines, retryAll, totals } from "./upload-queue.js";

const folder = h("input", { type: "text", placeholder: "trips/2024" });
const caption = h("input", { type: "text", dir: "auto" });

function add(files, pasted) {
  const steps = folder.value.split(/[/\\]/).map((step) => step.trim());
  const names = files.map((file) => [...steps, file.name].filter(Boolean).join("/"));
  // Pasted pictures, and files that are chosen together, are different photos whatever their names.
  const isAnother = (at) => pasted || names.indexOf(names[at]) < at;
  enqueue(
    files.map((photo, at) => ({ photo, name: names[at], caption: caption.value.trim(), another: isAnother(at) })),
  );
  caption.value = ""; // It described these photos, and must not land on the next.
}

export const uploader = h(
  "div.panel.stack.uploader",
  null,
  h("div.fields", null, field("Folder (optional)", folder), field("Caption (optional)", caption)),
  dropZone("Add photos", true, add),
  totals,
  retryAll,
  lines,
);
