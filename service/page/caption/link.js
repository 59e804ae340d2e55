// A caption with its word marked, as a link to that search.
import { h } from "../base/dom.js";
import { linkTo } from "../navigation/address.js";
import { slice } from "./words.js";

export const marked = (caption, span) =>
  span ? [slice(caption, 0, span[0]), h("mark", null, slice(caption, ...span)), slice(caption, span[1])] : caption;

export function captionLink(caption, span, className = "", fields = {}) {
  const href = linkTo({ caption, span: span?.join(), ...fields });
  return h("a", { className, href, dir: "auto" }, marked(caption, span));
}
