// A caption with its word marked, as a link to that search.
import { linkTo } from "./address.js";
import { h } from "./dom.js";
import { slice } from "./words.js";

export function captionLink(caption, span, className = "") {
  const parts = span && [slice(caption, 0, span[0]), h("mark", null, slice(caption, ...span)), slice(caption, span[1])];
  return h("a", { className, href: linkTo({ caption, span: span?.join() }), dir: "auto" }, parts || caption);
}
