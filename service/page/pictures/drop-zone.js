// A place to choose, drop or paste photos. While it is shown, the whole window takes a drop.
import { h } from "../base/dom.js";

const PHOTOS = "image/*,.heic,.heif,.hif,.dng,.cr2,.cr3,.nef,.arw,.raf,.orf,.rw2";

/** `onFiles(files, pasted)`. Browsers give every pasted picture the same name. */
export function dropZone(label, multiple, onFiles) {
  const input = h("input.unseen", { type: "file", accept: PHOTOS, multiple });
  const element = h(
    "label.drop",
    null,
    input,
    h("strong", null, label),
    h("span.muted", null, "or drop or paste here"),
  );
  const active = (data) => element.offsetParent && data?.types.includes("Files");

  input.onchange = () => {
    if (input.files.length) onFiles([...input.files], false);
    input.value = ""; // So that the same file can be chosen again.
  };
  for (const type of ["dragover", "dragleave", "drop", "paste"]) {
    addEventListener(type, (event) => {
      const data = event.dataTransfer ?? event.clipboardData;
      if (!active(data)) return;
      event.preventDefault();
      element.classList.toggle("over", type === "dragover");
      if (["drop", "paste"].includes(type) && data.files.length) onFiles([...data.files], type === "paste");
    });
  }
  return element;
}

/** Refuse here what the server would refuse only after it was sent. */
export function requireSize(file, limit) {
  const megabytes = (bytes) => `${Number((bytes / 2 ** 20).toPrecision(3))} MB`;
  if (file.size > limit) throw new Error(`The file has ${megabytes(file.size)}; the limit is ${megabytes(limit)}.`);
}
