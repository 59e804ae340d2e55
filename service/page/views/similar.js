// More patches like one of the collection.
import { go } from "../address.js";
import { call, encode } from "../api.js";
import { fill, h } from "../dom.js";
import { readFilters, showFilters } from "../filters.js";
import { thumbnail } from "../pictures.js";
import { results } from "../results.js";

const found = results("Similar patches", ({ id, filters }, paging, signal) => {
  const query = encode(new URLSearchParams(), { ...filters, ...paging });
  return call(`v1/patches/${encodeURIComponent(id)}/similar?${query}`, { signal });
});
const [source, tools] = [h("button.tile", { "aria-label": "Open the patch that these are like" }), h("div")];
export const element = h(
  "section.stack",
  null,
  h("div.row.source", null, source, h("h1", null, "More like this")),
  tools,
  found.element,
);

export function update(fields) {
  const id = fields.get("like");
  source.onclick = () => go({ patch: id }, "viewer");
  if (source.value !== id) fill(source, thumbnail(encodeURIComponent((source.value = id))));
  showFilters(tools, fields);
  found.show({ id, filters: readFilters(fields) });
}
