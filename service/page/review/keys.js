// The keys of a review, and the list that explains them.
import { isAsking } from "../base/dialog.js";
import { h } from "../base/dom.js";

const ARROWS = { arrowleft: [-1, 0], arrowright: [1, 0], arrowup: [0, -1], arrowdown: [0, 1] };

/** Call `handle(key, event)` for keys that are pressed while `element` is shown. It returns false to pass one on. */
export function onKeys(element, handle) {
  addEventListener("keydown", (event) => {
    const { target, ctrlKey, metaKey, altKey } = event;
    const [key, command] = [event.key.toLowerCase(), (ctrlKey || metaKey) && !altKey]; // Both are AltGr.
    const own = target.matches("select") || target.matches(key in ARROWS ? "input" : "input:not([type=range])");
    if (!element.offsetParent || isAsking() || own || target.closest("dialog")) return;
    if (key === "enter" && target.matches("a, button, summary")) return;
    if ((command && (key !== "z" || event.shiftKey)) || (altKey && (key in ARROWS || /^\w$/.test(key)))) return;
    if (handle(command ? "u" : key, event) !== false) event.preventDefault();
  });
}

export const directionOf = (key) => ARROWS[key];

/** `keys` gives what each does. */
export const keyList = (keys) =>
  h(
    "details.keys",
    null,
    h("summary", null, "Keys"),
    h(
      "dl.facts",
      null,
      Object.entries(keys).map(([key, effect]) => [h("dt", null, h("kbd", null, key)), h("dd", null, effect)]),
    ),
  );
