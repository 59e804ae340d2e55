// What the viewer shows of a patch: its photo with the box, and what is known about it.
import { button, facts, fill, h, problem, prose, toastError } from "../base/dom.js";
import { clockTime, command, fileName, percent, timeSpan } from "../base/format.js";
import { debounced, turns, whenChanged } from "../base/timing.js";
import { isWhole } from "../caption/form.js";
import { removePhoto } from "../collection/removing.js";
import { address, linkTo } from "../navigation/address.js";
import { wayBack } from "../navigation/place.js";
import { fetchPicture, placeBox, PREVIEW_PIXELS, sharpenPhoto } from "../pictures/pictures.js";
import { otherThingsOf } from "../results/hit-tile.js";
import { noMarks } from "../results/marks.js";
import { teachFromPatch } from "../review/teaching.js";
import { call, download } from "../server/api.js";
import { retrying, server } from "../server/state.js";
import { captions, showCaptions } from "./captions.js";
import { outlines } from "./grounding.js";
import { momentControls, playbackUrl } from "./moments.js";

const CHANGED = "This photo has changed on disk since it was indexed, so its boxes may no longer fit.";

export const [stage, about] = [h("div.stage"), h("div.stack")];
const moreLikeThis = h("a.button.primary", null, "More like this");
const nextTurn = turns();
let [shown, searched] = [null, null];
let drawn = null; // The patch on screen, and its photo once that has come.

/** A tile of a whole photo opens one of its patches, which the user did not choose. */
const standsForPhoto = (fields) => isWhole(fields) || fields.get("view") === "collection";

/** Show the patch `id`, or with null nothing. `search` is the one that found it, and `tile` shows it behind the viewer. */
export function showDetails(id, search, tile) {
  const fields = address();
  // The way back leads to the search, also from a second More like this.
  const from = fields.has("like") ? fields.get("from") : wayBack(noMarks("", "2"), tile);
  moreLikeThis.href = linkTo({ like: id, from });
  if (id !== shown) {
    if (id === null) clear();
    stage.toggleAttribute("data-loading", id !== null);
  }
  [shown, searched] = [id, search && { ...search, others: otherThingsOf(tile) }];
  moreLikeThis.hidden = stage.classList.toggle("whole", standsForPhoto(fields));
  load(id, server.revision);
  if (drawn?.patch.id === id) showCaptions(drawn.patch, searched, fields);
}

function clear() {
  drawn = null;
  fill(stage);
  fill(about);
}

const load = whenChanged(async (id) => {
  const isWanted = nextTurn();
  if (id === null) return;
  const patch = await retrying(() => call(`v1/patches/${id}`), isWanted).catch((error) => ({ error }));
  if (!isWanted()) return;
  if (patch.error) {
    clear();
    fill(about, problem(patch.error.message));
    stage.removeAttribute("data-loading");
    return;
  }
  if (JSON.stringify(patch) !== JSON.stringify(drawn?.patch)) describe(patch);
  if (patch.changed) fill(stage, h("p", null, "Changed on disk"));
  else if (!drawn.image) await showPhoto(patch, isWanted);
  if (isWanted()) stage.removeAttribute("data-loading");
});

async function showPhoto(patch, isWanted) {
  const explain = (error) => isWanted() && fill(stage, h("p", null, prose(error.message)));
  const image = await retrying(() => fetchPicture(patch.id, "photo", PREVIEW_PIXELS), explain).catch(explain);
  if (!image || !isWanted()) return;
  drawn.image = image;
  const [width, height] = patch.width ? [patch.width, patch.height] : [image.naturalWidth, image.naturalHeight];
  image.alt = `${patch.image}, with a box around the ${patch.label || "region"}`;
  const box = placeBox(h("div.box"), patch.box, width, height);
  fill(stage, h("div.photo", { "--shape": width / height }, image, box, outlines));
  if (Math.min(image.offsetWidth * devicePixelRatio, width) > 1.25 * image.naturalWidth) sharpen(patch, image);
}

/** Not while the user is stepping through the photos. */
const sharpen = debounced(({ id }, image) => image.isConnected && sharpenPhoto(image, id, 2 * PREVIEW_PIXELS), 400);

function describe(patch) {
  const { id, root, image, label, attribute, box, taken } = patch;
  const { ready, originals, writable, collection, probe } = server.info;
  const [name, whole] = [fileName(image), standsForPhoto(address())];
  const title = whole ? name : `${attribute} ${label}`.trim() || "Region";
  const inVideo = patch.time !== null;
  const stream = async () => h("a", { href: await playbackUrl(patch), download: name }).click(); // It may not fit in memory.
  const save = () => (inVideo ? stream() : download(`v1/patches/${id}/original`, name)).catch(toastError);
  const teach = button("Teach a concept", () => teachFromPatch(patch, whole));
  drawn = { patch, image: null };
  stage.querySelector(".moment")?.remove();
  fill(
    about,
    h("hgroup", null, h("h2", { dir: "auto" }, title), taken && h("p.muted", null, `Taken ${clockTime(taken)}`)),
    patch.changed &&
      h("p.warning", null, prose(`${CHANGED} \`${command("index FOLDER", collection)}\` brings it up to date.`)),
    inVideo && !patch.changed && momentControls(patch, stage),
    h(
      "div.row",
      null,
      ready && moreLikeThis,
      ready && probe.calibrated && teach,
      originals && button("Download the original", save),
    ),
    captions,
    facts({
      [inVideo ? "Video" : "Photo"]: image,
      "In view": !whole && patch.start !== null && timeSpan(patch),
      Root: root,
      Size: patch.width && `${patch.width} × ${patch.height}`,
      Box: !whole && box.map(Math.round).join(", "),
      Confidence: !whole && percent(patch.confidence),
      Patch: patch.checked_id,
    }),
    writable && button(`Remove this ${inVideo ? "video" : "photo"}`, () => removePhoto(patch), "danger"),
  );
  showCaptions(patch, searched, address());
}
