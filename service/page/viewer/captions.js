// Captions beside the open photo. Each leads to its own search, and can show its things in the photo.
// The address's `ground` says which one does; left out, it is the first.
import { button, fill, h } from "../base/dom.js";
import { whenChanged } from "../base/timing.js";
import { captionLink } from "../caption/link.js";
import { find } from "../caption/words.js";
import { editCaptions } from "../collection/captions.js";
import { amend } from "../navigation/address.js";
import { server } from "../server/state.js";
import { ground, legend } from "./grounding.js";

const NONE = "none";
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

/** `searched` is the caption of the search that found the patch, if one did. */
export function showCaptions(patch, searched, fields) {
  const canGround = server.info.ready && !patch.changed;
  const asked = fields.get("ground");
  const texts = [...new Set([searched, ...patch.captions, asked !== NONE && asked].filter(Boolean))];
  const active = canGround && asked !== NONE ? (asked ?? texts[0]) : null;
  own.hidden = !canGround;
  own.maxLength = server.info.limits.caption_characters;
  drawList(patch, texts, searched, canGround, server.info.writable);
  for (const toggle of list.querySelectorAll("button")) {
    toggle.setAttribute("aria-pressed", toggle.value === active);
    toggle.onclick = () => amend({ ground: toggle.value === active ? NONE : toggle.value });
    if (toggle.value === active && !toggle.parentElement.contains(legend)) toggle.after(legend);
  }
  ground(patch.id, active);
}

const drawList = whenChanged((patch, texts, searched, canGround, writable) => {
  const { label } = patch;
  const item = (text) => {
    const source = !patch.captions.includes(text) && (text === searched ? "Your search" : "Typed here");
    const link = captionLink(text, find(text, label) ?? find(text, label.split(" ").at(-1)));
    const toggle = h("button", { value: text, title: "Show this caption's things in the photo" }, "Boxes");
    return h("li", null, h("div", null, source && h("p.muted", null, source), link), canGround && toggle);
  };
  const edit = button(patch.captions.length ? "Edit the captions" : "Add a caption", () => editCaptions(patch));
  fill(list, texts.map(item));
  fill(foot, writable && edit);
});
