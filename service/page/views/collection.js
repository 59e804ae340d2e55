// What the collection holds, and adding to it.
import { call } from "../api.js";
import { button, count, facts, fill, h, problem } from "../dom.js";
import { addTiles, grid, tile } from "../grid.js";
import { thumbnail } from "../pictures.js";
import { server } from "../server.js";
import { uploader } from "../uploader.js";

const PAGE = 40;
const [about, photos, foot] = [h("div.panel"), grid("Photos"), h("div.row.centre")];
const adding = uploader();
const readOnly = h(
  "p.panel.muted",
  null,
  "This server only reads. To add and remove photos here, start it with ",
  h("code", null, "WORDPATCH_WRITE_KEY"),
  " set.",
);
export const element = h(
  "section.stack",
  null,
  h("h1", null, "Collection"),
  h("div.halves", null, about, adding, readOnly),
  photos,
  foot,
);
let revision = null;

function photoTile({ image, width, height, patch_ids: [first] }) {
  const frame =
    first === undefined ? h("span.frame", null, h("span.missing", null, "No patches")) : thumbnail(first, "photo");
  const made = tile(first, width / height, frame, image.split("/").at(-1));
  made.title = image;
  return made;
}

async function load(start, limit = PAGE) {
  const asked = revision;
  fill(foot);
  const page = await call(`v1/photos?start=${start}&limit=${limit}`).catch((error) => ({ error }));
  if (asked !== revision) return;
  if (page.error)
    return fill(
      foot,
      problem(page.error.message),
      button("Try again", () => load(start)),
    );
  const added = page.photos.map(photoTile);
  if (!start) fill(photos);
  addTiles(photos, added);
  if (start) added[0]?.focus({ preventScroll: true });
  fill(foot, page.next_start !== null && button("Show more", () => load(page.next_start)));
}

function describe({ space, probe, index, ...info }) {
  const origin = probe?.shipped
    ? "shipped with wordpatch"
    : `trained on ${count(probe?.trained_on_photos ?? 0, "photo")}`;
  return facts({
    Photos: info.photos.toLocaleString("en"),
    Patches: info.regions.toLocaleString("en"),
    Captions: info.captions.toLocaleString("en"),
    Roots: info.roots.join(", "),
    Detector: space?.detector,
    Probe: probe && `${probe.recipe} recipe, ${origin}`,
    Encoder: probe?.encoder,
    Index: index?.backend,
    "To do": info.message,
  });
}

export function update() {
  const { info } = server;
  [adding.hidden, readOnly.hidden] = [!info.writable, info.writable];
  if (revision === server.revision) return;
  revision = server.revision;
  fill(about, describe(info));
  // As many as were shown, so that removing a photo does not lose the place.
  if (info.space) load(0, Math.min(Math.max(photos.children.length, PAGE), 1000));
}
