// The buttons and keys that mark a tile.
import { h, toast } from "../base/dom.js";
import { holdingPlace } from "../navigation/place.js";
import { toggleMark } from "./marks.js";
import { holdInSlot } from "./slots.js";

const VERDICTS = {
  right: { label: "Right", sign: "✓", keys: ["y", "+"] },
  wrong: { label: "Wrong", sign: "✗", keys: ["n", "-"] },
};

function toggle(tile, verdict) {
  if (tile.closest(".stale")) return; // It is a hit of the search before.
  holdInSlot(tile);
  holdingPlace(() => {
    if (!toggleMark(tile.dataset.pane, Number(tile.dataset.patch), verdict)) toast("A search takes no more marks.");
  });
}

export function markByKey(tile, event, mark = toggle) {
  const verdict = Object.keys(VERDICTS).find((kind) => VERDICTS[kind].keys.includes(event.key.toLowerCase()));
  if (verdict && !event.ctrlKey && !event.metaKey && !event.altKey && !event.repeat) mark(tile, verdict);
}

/** Buttons that mark the tile which `target()` gives. On the tile itself they are `small`, and Tab passes them. */
export function markButtons(target, { small, mark = toggle }) {
  const buttons = Object.entries(VERDICTS).map(([verdict, { label, sign, keys }]) => {
    const key = keys[0].toUpperCase();
    const properties = {
      value: verdict,
      title: `Mark ${verdict} (${key})`,
      "aria-label": `Mark ${verdict}`,
      "aria-keyshortcuts": key,
    };
    const onclick = (event) => {
      event.stopPropagation();
      if (small) target().focus({ preventScroll: true });
      mark(target(), verdict);
    };
    return h(`button.${verdict}`, { ...properties, onclick, tabIndex: small ? -1 : 0 }, sign, !small && ` ${label}`);
  });
  return h("span.marks", null, buttons);
}

export function showVerdict(parent, verdict) {
  for (const button of parent.querySelectorAll("button")) button.setAttribute("aria-pressed", button.value === verdict);
}
