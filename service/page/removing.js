// Removing a photo, after asking.
import { request } from "./api.js";
import { ask } from "./dialog.js";
import { h, problem, toast } from "./dom.js";
import { refresh } from "./server.js";

/** Resolves to whether it was removed. */
export async function removePhoto({ root, image }) {
  const file = root === "uploads" ? "Its uploaded file is deleted too." : "Its file stays where it is.";
  const question = h("p", null, h("bdi", null, image), ` and all its patches leave the collection. ${file}`);
  const path = `v1/photos/${encodeURIComponent(root)}/${image.split("/").map(encodeURIComponent).join("/")}`;
  let failure = null;
  do {
    if (!(await ask("Remove this photo?", [question, failure], "Remove", "danger"))) return false;
    failure = await request(path, { method: "DELETE", key: "the write key" }).then(
      () => null,
      (error) => problem(error.message),
    );
  } while (failure);
  toast(`Removed ${image}`);
  refresh({ changed: true });
  return true;
}
