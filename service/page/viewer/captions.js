// Captions beside the open photo. Each leads to its own search, and can show its things in the photo.
// The address's `ground` says which one does; left out, it is the first.
import { button, fill, h } from "../base/dom.js";
import { recall, remember } from "../base/storage.js";
import { whenChanged } from "../base/timing.js";
import { hasBrackets } from "../caption/editing.js";
import { captionLink } from "../caption/link.js";
import { find } from "../caption/words.js";
import { editCaptions } from "../collection/captions.js";
import { amend } from "../navigation/address.js";
import { server } from "../server/state.js";
import { ground, legend } from "./grounding.js";

const NONE = "none";
// From a photo to the captions that were typed for it in this tab. The address holds only the one that is drawn.
const typed = new Map(JSON.parse(recall("typed") || "[]"));
const [list, foot] = [h("ul.captions"), h("div.row")];
const own = h("input", {
  type: "text",
  dir: "auto",
  enterKeyHint: "search",
  placeholder: "Type a caption to find its things here",
  "aria-label": "Another caption for this photo",
  onkeydown({ key, isComposing }) {
    if (key !== "Enter" || isComposing || !own.value.trim()) return;
    amend({ ground: own.value.trim() });
    own.value = "";
  },
});
export const captions = h("div.stack", null, h("h3", null, "Captions"), list, own, foot);

/** Keep `text` among the photo's typed captions, and return them all. */
function typedFor({ root, image }, text) {
  const photo = JSON.stringify([server.info.collection_id, root, image]);
  const texts = typed.get(photo) ?? [];
  if (text && !texts.includes(text)) remember("typed", JSON.stringify([...typed.set(photo, [...texts, text])]));
  return typed.get(photo) ?? [];
}

/** `searched` is the search that found the patch, if one did. */
export function showCaptions(patch, searched, fields) {
  const canGround = server.info.ready && !patch.changed;
  const asked = fields.get("ground");
  const known = [searched?.caption, ...patch.captions];
  const isTyped = asked !== NONE && !known.includes(asked);
  const texts = [...new Set([...known, ...typedFor(patch, isTyped && asked)].filter(Boolean))];
  const active = canGround && asked !== NONE ? (texts.includes(asked) ? asked : texts[0]) : null;
  own.hidden = !canGround;
  own.maxLength = server.info.limits.caption_characters;
  drawList(patch, texts, searched && { ...searched, others: null }, canGround, server.info.writable);
  for (const toggle of list.querySelectorAll("button")) {
    toggle.setAttribute("aria-pressed", toggle.value === active);
    toggle.onclick = () => amend({ ground: toggle.value === active ? NONE : toggle.value });
    if (toggle.value === active && !toggle.parentElement.contains(legend)) toggle.after(legend);
  }
  // Of several horses, the search knows the one that this man rides.
  const found = searched && active === searched.caption && searched.others.length > 0;
  ground(patch.id, active, found ? { things: searched.others, width: patch.width, height: patch.height } : null);
}

const drawList = whenChanged((patch, texts, searched, canGround, writable) => {
  const { label } = patch;
  const item = (text) => {
    const isSearch = text === searched?.caption;
    const source = !patch.captions.includes(text) && (isSearch ? "Your search" : "Typed here");
    const labelled = hasBrackets(text) ? null : (find(text, label) ?? find(text, label.split(" ").at(-1)));
    const link = isSearch ? captionLink(text, searched.span, "", searched.fields) : captionLink(text, labelled);
    const toggle = h("button", { value: text, title: "Show this caption's things in the photo" }, "Boxes");
    return h("li", null, h("div", null, source && h("p.muted", null, source), link), canGround && toggle);
  };
  const edit = button(patch.captions.length ? "Edit the captions" : "Add a caption", () => editCaptions(patch));
  fill(list, texts.map(item));
  fill(foot, writable && edit);
});
