// Editing or clearing a photo's captions.
import { ask } from "../base/dialog.js";
import { field, h } from "../base/dom.js";
import { photoPath, request } from "../server/api.js";
import { refresh } from "../server/state.js";

export async function editCaptions(photo) {
  const text = h("textarea", { rows: 6, dir: "auto", value: photo.captions.join("\n") });
  const content = [field("One caption a line", text), h("p.muted", null, "Leave it empty to clear them.")];
  const act = () => {
    const captions = text.value.split("\n").filter((line) => line.trim());
    return request(photoPath("captions", photo), { method: "PUT", json: { captions }, access: "write" });
  };
  if (await ask("Captions", content, { Save: "primary" }, { act })) refresh();
}
