// Removing a photo, after asking.
import { ask } from "../base/dialog.js";
import { h, toast } from "../base/dom.js";
import { undo } from "../navigation/address.js";
import { photoPath, remove, withQuery } from "../server/api.js";
import { refresh } from "../server/state.js";

const UPLOADED = "Its uploaded file is deleted too.";
const INDEXED = "Its file stays where it is, and later indexing passes it over. You can ask it back under Collection.";

export async function removePhoto(photo) {
  const kind = photo.frames || (photo.time ?? null) !== null ? "video" : "photo";
  const uploaded = photo.root === "uploads";
  const what = [h("bdi", null, photo.image), " and all its patches leave the collection. "];
  const question = h("p", null, what, uploaded ? UPLOADED : INDEXED);
  const path = withQuery(photoPath("photos", photo), { exclude: !uploaded, patch_id: photo.id });
  const act = () => remove(path);
  if (!(await ask(`Remove this ${kind}?`, question, { Remove: "danger" }, { act }))) return;
  undo("viewer", { patch: null, ground: null });
  toast(`Removed ${photo.image}`);
  refresh();
}
