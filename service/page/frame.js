// What surrounds every view: the links between views, the key, the notice that the server is away, and the totals.
import { count, patches } from "./base/format.js";
import { wayBack } from "./navigation/place.js";
import { countMarks, noMarks } from "./results/marks.js";
import { askForKey, hasKey } from "./server/key.js";
import { refresh, server } from "./server/state.js";

const [keyButton, outage, totals] = ["key", "outage", "totals"].map((id) => document.getElementById(id));
const links = [...document.querySelectorAll("nav a")];
// Another view's link leads to where the user left it, and the current view's to its start, unless it has marks.
const [starts, places] = [new Map(links.map((link) => [link, link.getAttribute("href")])), new Map()];
let current = null;

/** `name` is the view that the address names. */
export function updateFrame(name, fields) {
  const { info, error } = server;
  current = links.find((link) => link.dataset.view === name);
  notePlace();
  for (const link of links) {
    link.setAttribute("aria-current", link === current ? "page" : "false");
    link.href = ((link !== current || countMarks("", "2")) && places.get(link)) || starts.get(link);
  }
  document.title = `${fields.get("caption") || fields.get("set") || current.textContent} · wordpatch`;
  keyButton.hidden = !hasKey() && !info?.writable;
  outage.hidden = !(info && error);
  totals.textContent = info
    ? `${count(info.photos, "photo")} · ${patches(info.regions)} · wordpatch ${info.version} ·`
    : "";
}

const notePlace = () => places.set(current, `#${wayBack(noMarks("", "2"))}`);

keyButton.onclick = async () => {
  const held =
    server.info?.access === "write" ? "You hold the write key." : "The write key changes photos and concepts.";
  if (await askForKey(held, "read", { forgettable: hasKey() })) refresh();
};
document.querySelector("nav").addEventListener("click", notePlace);
