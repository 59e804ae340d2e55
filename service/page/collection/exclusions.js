// The photos that were removed and are kept out of later indexing, and asking one back.
import { button, fill, h, toast } from "../base/dom.js";
import { count } from "../base/format.js";
import { whenChanged } from "../base/timing.js";
import { call, photoPath, request } from "../server/api.js";
import { refresh, retrying, server } from "../server/state.js";

const [summary, list] = [h("summary"), h("ul.lines", { "aria-label": "Removed photos" })];
const explanation = h("p.muted", null, "Indexing passes these over. One that is asked back returns with the next run.");
export const exclusions = h("details.panel", { hidden: true }, summary, explanation, list);

/** Call with the collection's revision. */
export const updateExclusions = whenChanged(async (revision) => {
  const isWanted = () => revision === server.revision;
  const answer = server.info.space && (await retrying(() => call("v1/exclusions"), isWanted).catch(() => null));
  if (isWanted()) draw(answer?.exclusions ?? [], server.info.writable);
});

const draw = whenChanged((photos, writable) => {
  const line = (photo) => {
    const name = h("bdi", null, `${photo.root}/${photo.image}`);
    return h("li.row.spread", null, name, writable && button("Ask it back", () => askBack(photo)));
  };
  exclusions.hidden = !photos.length;
  fill(summary, count(photos.length, "removed photo"));
  fill(list, photos.map(line));
});

async function askBack(photo) {
  try {
    await request(photoPath("exclusions", photo), { method: "DELETE", access: "write" });
    toast(`${photo.image} returns when its folder is next indexed.`);
    summary.focus();
    refresh();
  } catch (error) {
    toast(error.message);
  }
}
