// Adding photos, one after another, with a line for each.
import { go } from "./address.js";
import { encode, request } from "./api.js";
import { button, count, field, fill, h } from "./dom.js";
import { dropZone, requireSize } from "./drop-zone.js";
import { refresh, server } from "./server.js";

export function uploader() {
  const folder = h("input", { type: "text", placeholder: "trips/2024" });
  const caption = h("input", { type: "text", dir: "auto" });
  const lines = h("ul.uploads", { "aria-label": "Uploads", "aria-live": "polite" });
  let queue = Promise.resolve();

  function add(files) {
    const steps = folder.value
      .split(/[/\\]/)
      .map((step) => step.trim())
      .filter(Boolean);
    const uploads = files.map((photo) => ({
      fields: { photo, name: [...steps, photo.name].join("/"), caption: caption.value.trim() },
      state: h("span.muted", null, "Waiting"),
    }));
    lines.prepend(...uploads.map(({ fields, state }) => h("li.row.spread", null, h("bdi", null, fields.name), state)));
    queue = queue.then(() => sendAll(uploads));
  }

  return h(
    "div.panel.stack",
    null,
    dropZone("Add photos", true, add),
    h("div.fields", null, field("Folder (optional)", folder), field("Caption (optional)", caption)),
    h("p.muted", null, "Fill these in first. An upload replaces an earlier one of the same folder and name."),
    lines,
  );
}

async function sendAll(uploads) {
  let refused = null; // Without a key, every photo would ask for one again.
  for (const { fields, state } of uploads) {
    try {
      if (refused) throw refused;
      requireSize(fields.photo, server.info?.limits.upload_bytes);
      fill(state, "Finding its patches…");
      const response = await request("v1/photos", { body: encode(new FormData(), fields), key: "the write key" });
      const { patch_ids: ids } = await response.json();
      const done = `${response.status === 201 ? "Added" : "Replaced"}, with ${count(ids.length, "patch", "patches")} `;
      const open = () => go({ patch: ids[0] }, "viewer");
      fill(state, done, ids.length && button("View", open, "chip"));
    } catch (error) {
      if ([401, 403].includes(error.status)) refused = error;
      fill(state, h("span.problem", null, error.message));
    }
  }
  await refresh({ changed: true, quiet: true });
}
