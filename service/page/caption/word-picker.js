// A caption whose words can be pointed at: click, drag, Shift-click, or the arrow keys with or without Shift.
import { fill, h } from "../base/dom.js";
import { pieces } from "./words.js";

export function wordPicker(name, onPick) {
  const element = h("div.words", {
    role: "listbox",
    dir: "auto",
    "aria-label": name,
    "aria-orientation": "horizontal",
    "aria-multiselectable": "true",
  });
  let [caption, span, parts, words] = [null, null, [], []];
  let anchor = null; // The word where the selection began.
  let dragged = null; // The span of a drag in progress.

  const wordAt = (node) => words.find((word) => word.node === node);
  const between = (one, other) => [Math.min(one.start, other.start), Math.max(one.end, other.end)];

  function paint(shown) {
    const chosen = shown ? parts.filter(({ start, end }) => start < shown[1] && end > shown[0]) : [];
    for (const part of parts) {
      part.node.classList.toggle("chosen", chosen.includes(part));
      part.node.classList.toggle("first", part === chosen[0]);
      part.node.classList.toggle("last", part === chosen.at(-1));
      if (part.isWord) part.node.setAttribute("aria-selected", chosen.includes(part));
    }
    const first = chosen.find((part) => part.isWord) ?? words[0];
    for (const word of words) word.node.tabIndex = word === first ? 0 : -1;
    if (!dragged && !chosen.includes(anchor)) anchor = first;
    // The server's pick can come after Enter has moved the focus here.
    const focused = wordAt(document.activeElement);
    if (focused && !dragged && !chosen.includes(focused)) first.node.focus({ preventScroll: true });
  }

  element.onpointerdown = (event) => {
    const word = wordAt(event.target);
    if (!word || event.button) return;
    if (!event.shiftKey) anchor = word;
    element.setPointerCapture(event.pointerId);
    paint((dragged = between(anchor, word)));
  };
  element.onpointermove = (event) => {
    const word = dragged && wordAt(document.elementFromPoint(event.clientX, event.clientY));
    if (word) paint((dragged = between(anchor, word)));
  };
  element.onpointerup = element.onpointercancel = ({ type }) => {
    const picked = type === "pointerup" && dragged;
    dragged = null;
    if (picked) onPick(picked);
    else paint(span);
  };
  // Screen readers click without a pointer.
  element.onclick = ({ target, pointerType, shiftKey }) => {
    const word = !pointerType && !shiftKey && wordAt(target);
    if (word) onPick(between((anchor = word), word));
  };
  element.onkeydown = (event) => {
    // Enter is not among the keys: pressed twice after typing, it must leave the word as the server picks it.
    if (event.key === " ") {
      event.preventDefault();
      return span && onPick(span, "arrows");
    }
    const at = words.indexOf(wordAt(event.target));
    const right = getComputedStyle(element).direction === "rtl" ? -1 : 1;
    const moves = { ArrowRight: at + right, ArrowLeft: at - right, Home: 0, End: words.length - 1 };
    const word = !event.altKey && !event.metaKey && words[moves[event.key]];
    if (!word) return;
    event.preventDefault();
    if (!event.shiftKey) anchor = word;
    word.node.focus();
    onPick(between(anchor, word), "arrows");
  };

  function show(newCaption, newSpan) {
    if (newCaption !== caption) {
      const node = ({ text, isWord }) => h("span", isWord ? { role: "option" } : { "aria-hidden": "true" }, text);
      parts = pieces(newCaption).map((piece) => ({ ...piece, node: node(piece) }));
      words = parts.filter((part) => part.isWord);
      element.hidden = !words.length;
      fill(
        element,
        parts.map((part) => part.node),
      );
    }
    [caption, span] = [newCaption, newSpan];
    if (!dragged) paint(span);
  }

  return { element, show, focus: () => element.querySelector('[tabindex="0"]')?.focus() };
}
