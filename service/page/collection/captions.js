// Editing or clearing a photo's captions. The server merges the edit with any that were made meanwhile.
import { ask } from "../base/dialog.js";
import { field, h, toast } from "../base/dom.js";
import { oneLine } from "../base/format.js";
import { call, photoPath, withQuery } from "../server/api.js";
import { refresh } from "../server/state.js";

const plain = (captions) => [...new Set(captions.map(oneLine))].join("\n");

export async function editCaptions(photo) {
  const text = h("textarea", { rows: 6, dir: "auto", value: plain(photo.captions) });
  const content = [field("One caption a line", text), h("p.muted", null, "Leave it empty to clear them.")];
  async function act() {
    const captions = text.value.split("\n").filter((line) => line.trim());
    const json = { captions, previous: photo.captions };
    const path = withQuery(photoPath("captions", photo), { patch_id: photo.id });
    const saved = await call(path, { method: "PUT", json, access: "write" });
    if (plain(saved.captions) !== plain(captions)) toast("The captions had changed elsewhere. Both changes are kept.");
  }

  if (await ask("Captions", content, { Save: "primary" }, { act })) refresh();
}
