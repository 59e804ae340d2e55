// More patches like one of the collection.
import { fill, h, quote } from "../base/dom.js";
import { whenChanged } from "../base/timing.js";
import { go, wholeNumberIn } from "../navigation/address.js";
import { thumbnail } from "../pictures/pictures.js";
import { readFilters } from "../results/filters.js";
import { results } from "../results/results.js";
import { copyLinkButton, showToolbar } from "../results/toolbar.js";
import { call, withQuery } from "../server/api.js";

const ask = ({ id, filters }, options, signal) =>
  call(withQuery(`v1/patches/${id}/similar`, { ...filters, ...options }), { signal });
const found = results({ name: "Similar patches", ask });
const source = h("button.tile", { "aria-label": "Open the patch that these are like" });
const [title, back, tools] = [h("h1", { tabIndex: -1 }, "More like this"), h("a.back"), h("div.toolbar")];
const share = copyLinkButton();
export const element = h(
  "section.stack",
  null,
  h("div.row.source", null, source, h("div", null, title, back)),
  tools,
  found.element,
);

/** The patch that the address asks about, or null. */
export const likeIn = (fields) => wholeNumberIn(fields, "like", 0);

const showSource = whenChanged((id, from) => {
  const before = new URLSearchParams(from);
  const views = { photo: "your photo", evaluations: "the evaluation" };
  const caption = before.get("caption");
  source.onclick = () => go({ patch: id }, "viewer");
  fill(source, thumbnail(id));
  back.href = `#${before}`;
  fill(back, "← Back to ", views[before.get("view")] ?? (caption ? quote(caption) : "the search"));
});

export function update(fields) {
  showSource(likeIn(fields), fields.get("from") ?? "");
  showToolbar(tools, fields, share);
  found.show({ id: likeIn(fields), filters: readFilters(fields) });
}

export const focus = () => title.focus({ preventScroll: true });
