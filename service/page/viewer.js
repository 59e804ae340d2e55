// One patch in its whole photo, over whichever view is open.
import { go, linkTo, undo } from "./address.js";
import { call } from "./api.js";
import { captionLink } from "./caption-link.js";
import { button, facts, fill, h, percent, problem } from "./dom.js";
import { fetchPicture, placeBox } from "./pictures.js";
import { removePhoto } from "./removing.js";
import { server } from "./server.js";
import { find } from "./words.js";

const [stage, about] = [h("div.stage"), h("div.stack")];
const close = () => dialog.close();
const [previous, next] = [button("← Previous", () => step(-1)), button("Next →", () => step(1))];
const closer = Object.assign(button("Close", close, "actions"), { autofocus: true });
const dialog = h(
  "dialog.viewer",
  { "aria-label": "Patch" },
  stage,
  h("div.side.stack", null, h("div.row", null, previous, next, closer), about),
);
let shown = null;
let origin = null; // The tile that was opened, whose neighbours are the previous and the next.

const beside = (direction) => (direction < 0 ? origin?.previousElementSibling : origin?.nextElementSibling);

function step(direction) {
  if (!beside(direction)) return;
  origin = beside(direction);
  go({ patch: origin.dataset.patch }, "viewer");
}

dialog.addEventListener("click", ({ target }) => target === dialog && close());
dialog.onclose = () => {
  if (dialog.open || shown === null) return; // The address closed it, not the user.
  undo("viewer", { patch: null });
  shown = null;
  origin?.focus();
};
// Not on the dialog: its links lose the focus when they are replaced.
addEventListener("keydown", ({ key, altKey, metaKey }) => {
  const direction = { ArrowLeft: -1, ArrowRight: 1 }[key];
  if (direction && dialog.open && !altKey && !metaKey && !document.querySelector(".question")) step(direction);
});
// Two panes can show the same patch, so its id does not tell which tile it was.
addEventListener("click", ({ target }) => (origin = target.closest(".tile") ?? origin), { capture: true });
document.body.append(dialog);

export async function showPatch(id) {
  if (id === shown) return;
  shown = id;
  if (id === null) return close();
  if (origin?.dataset.patch !== `${id}` || !origin.isConnected) origin = document.querySelector(`[data-patch="${id}"]`);
  [previous.disabled, next.disabled] = [!beside(-1), !beside(1)];
  if (!dialog.open) {
    fill(stage);
    fill(about);
    dialog.showModal();
  }
  const loading = fetchPicture(id, "photo", 1920).then(async (image) => image.decode().then(() => image));
  const [patch, image] = await Promise.allSettled([call(`v1/patches/${id}`), loading]);
  if (id !== shown) return;
  fill(about, patch.value ? describe(patch.value) : problem(patch.reason.message));
  fill(stage, patch.value && (image.value ? photo(patch.value, image.value) : h("p", null, image.reason.message)));
}

function photo(patch, image) {
  const [width, height] = [patch.width || image.naturalWidth, patch.height || image.naturalHeight];
  image.alt = `${patch.image}, with a box around the ${patch.label || "region"}`;
  return h("div.photo", { "--shape": width / height }, image, placeBox(h("div.box"), patch.box, width, height));
}

function describe(patch) {
  const { id, root, image, label, attribute, box, captions } = patch;
  const link = (caption) => captionLink(caption, find(caption, label) ?? find(caption, label.split(" ").at(-1)));
  return [
    h("h2", { dir: "auto" }, `${attribute} ${label}`.trim() || "Region"),
    server.info?.ready && h("a.button.primary", { href: linkTo({ like: id }) }, "More like this"),
    facts({
      Photo: image,
      Root: root,
      Size: patch.width && `${patch.width} × ${patch.height}`,
      Box: box.map(Math.round).join(", "),
      Confidence: percent(patch.confidence),
      Patch: `${id}`,
    }),
    captions.length && [
      h("h3", null, "Search with its captions"),
      h(
        "ul.captions",
        null,
        captions.map((text) => h("li", null, link(text))),
      ),
    ],
    server.info?.writable && button("Remove this photo", async () => (await removePhoto(patch)) && close(), "danger"),
  ];
}
