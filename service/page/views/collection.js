// What the collection holds, newest first, and adding to it.
import { facts, fill, h, prose } from "../base/dom.js";
import { count, digits, fileName } from "../base/format.js";
import { debounced, whenChanged } from "../base/timing.js";
import { exclusions, updateExclusions } from "../collection/exclusions.js";
import { removePhoto } from "../collection/removing.js";
import { uploader } from "../collection/uploader.js";
import { refine } from "../navigation/address.js";
import { thumbnail } from "../pictures/pictures.js";
import { plainTile } from "../results/grid.js";
import { listing, reusing } from "../results/listing.js";
import { call, withQuery } from "../server/api.js";
import { server } from "../server/state.js";

const LONGEST_PAGE = 1000;

const about = h("div.panel.stack");
const readOnly = h(
  "p.panel.muted",
  null,
  prose("This server only reads. To add and remove photos here, start it with `WORDPATCH_WRITE_KEY` set."),
);
const typed = debounced((name) => element.hidden || refine({ name }, "name"), 250);
const search = h("input", {
  type: "search",
  dir: "auto",
  placeholder: "Search by name",
  "aria-label": "Search by name",
});
search.oninput = () => typed(search.value);
const status = h("p.status.muted", { role: "status" });
const photos = listing({ name: "Photos", step: 40, load, draw }, h("div.row.spread.naming", null, status, search));
export const element = h(
  "section.stack.collection",
  null,
  h("h1", null, "Collection"),
  h("div.halves", null, about, uploader, readOnly),
  exclusions,
  photos.element,
);

async function load({ name }, _marks, wanted, signal) {
  const found = [];
  let page = { next_start: undefined };
  while (page.next_start !== null && found.length < wanted) {
    const fields = {
      order: "newest",
      name,
      start: page.next_start,
      limit: Math.min(wanted - found.length, LONGEST_PAGE),
    };
    page = await call(withQuery("v1/photos", fields), { signal });
    found.push(...page.photos);
  }
  return { name, photos: found, total: page.total, more: page.next_start !== null };
}

const tilesOf = reusing(({ photo }) => {
  const [[first], name] = [photo.patch_ids, fileName(photo.image)];
  const tile = first === undefined ? bareTile(photo, name) : plainTile(first, thumbnail(first, "photo"), name);
  tile.title = photo.image;
  if (photo.frames) tile.append(h("span.when", null, count(photo.frames, "frame")));
  return tile;
});

/** A photo without patches has nothing to open, and can only be removed. */
function bareTile(photo, name) {
  const frame = h("span.frame", null, h("span.missing", null, "No patches"));
  const onclick = () => server.info.writable && removePhoto(photo);
  return h("button.tile", { onclick }, frame, h("span.legend", null, h("bdi", null, name)));
}

function draw(answer) {
  if (!answer) return [];
  const which = answer.name ? [" with “", h("bdi", null, answer.name), "” in the name"] : "";
  fill(status, answer.total ? count(answer.total, "photo") : "No photos", which, answer.total > 1 && ", newest first");
  return tilesOf(
    answer.photos.map((photo) => ({ id: [photo.root, photo.image, photo.patch_ids[0]].join("/"), photo })),
  );
}

const describe = whenChanged(({ space, probe, index, embeddings, ...info }) => {
  const origin = probe?.shipped
    ? "shipped with wordpatch"
    : `trained on ${count(probe?.trained_on_photos ?? 0, "photo")}`;
  const embedders = Object.values(embeddings).map(({ model }) => model);
  fill(
    about,
    facts({
      Photos: digits(info.photos - info.frames),
      Videos: info.videos && `${digits(info.videos)}, with ${count(info.frames, "frame")}`,
      Patches: digits(info.regions),
      Captions: digits(info.captions),
      Roots: info.roots.join(", "),
      Detector: space?.detector,
      Embedder: embedders.join(", "),
      Probe: probe && `${probe.recipe} recipe, ${origin}${probe.calibrated ? "" : ", not calibrated"}`,
      Encoder: probe?.encoder,
      Index: index?.backend,
    }),
    [info.message, ...info.advice].map((text) => text && h("p.warning", null, prose(text))),
  );
});

const showName = whenChanged((name) => (search.value = name));

export function update(fields) {
  const { info, revision } = server;
  const name = fields.get("name") ?? "";
  [uploader.hidden, readOnly.hidden] = [!info.writable, info.writable];
  search.maxLength = info.limits.name_characters;
  describe(info);
  showName(name);
  updateExclusions(revision);
  photos.show(info.space && { name: name.trim() });
}
