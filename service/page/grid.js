// Rows of pictures of equal height. The whole grid is one stop of the Tab key, and arrows move within it.
import { go } from "./address.js";
import { h } from "./dom.js";

export function grid(name) {
  const element = h("div.grid", { role: "group", "aria-label": name });
  element.addEventListener("focusin", ({ target }) => {
    for (const other of element.children) other.tabIndex = other === target ? 0 : -1;
  });
  element.onkeydown = (event) => {
    const next = !event.altKey && !event.metaKey && neighbour([...element.children], event.target, event.key);
    if (!next) return;
    event.preventDefault();
    next.focus();
  };
  return element;
}

/** `shape` is width over height. A click opens the patch in the viewer. */
export function tile(id, shape, frame, label, figure) {
  return h(
    "button.tile",
    {
      "data-patch": id,
      "--shape": Math.min(Math.max(shape || 1, 0.62), 2),
      onclick: () => go({ patch: id }, "viewer"),
    },
    frame,
    h("span.legend", null, h("bdi", null, label), " ", h("span.figure", null, figure)),
  );
}

export function addTiles(element, tiles) {
  const first = !element.children.length && tiles[0];
  for (const added of tiles) added.tabIndex = added === first ? 0 : -1;
  element.append(...tiles);
}

function neighbour(tiles, from, key) {
  const at = tiles.indexOf(from);
  const down = { ArrowDown: 1, ArrowUp: -1 }[key];
  if (!down) return tiles[{ ArrowRight: at + 1, ArrowLeft: at - 1, Home: 0, End: tiles.length - 1 }[key]];
  const middle = (one) => one.offsetLeft + one.offsetWidth / 2;
  const distance = (one) => 1000 * Math.abs(one.offsetTop - from.offsetTop) + Math.abs(middle(one) - middle(from));
  const beyond = tiles.filter((one) => down * (one.offsetTop - from.offsetTop) > 0);
  return beyond.sort((one, other) => distance(one) - distance(other))[0];
}
