// Shows the view that the address names, whenever the address or the server changes.
import { address, numberIn } from "./address.js";
import { count } from "./dom.js";
import { askForKey, hasKey } from "./key.js";
import { refresh, server } from "./server.js";
import { showPatch } from "./viewer.js";
import * as collection from "./views/collection.js";
import * as evaluations from "./views/evaluations.js";
import * as photo from "./views/photo.js";
import * as search from "./views/search.js";
import * as similar from "./views/similar.js";
import * as waiting from "./views/waiting.js";

const WAITING_POLL = 2000;
const views = new Map(Object.entries({ search, photo, collection, evaluations }));
const all = [...views.values(), similar, waiting];
const keyButton = document.getElementById("key");
let [current, timer] = [null, null];

function render() {
  if (!server.info && !server.error) return;
  const [fields, { info }] = [address(), server];
  const name = views.has(fields.get("view")) ? fields.get("view") : "search";
  const usable = name === "collection" ? info : info?.ready;
  const view = !usable ? waiting : name === "search" && fields.has("like") ? similar : views.get(name);
  for (const other of all) other.element.hidden = other !== view;
  view.update(fields);
  showPatch(info && numberIn(fields, "patch", 0, Number.MAX_SAFE_INTEGER));
  if (view !== current && view === search && !fields.has("caption")) search.focus();
  current = view;

  for (const link of document.querySelectorAll("nav a")) {
    link.setAttribute("aria-current", link.dataset.view === name ? "page" : "false");
    if (link.dataset.view === name) document.title = `${fields.get("caption") || link.textContent} · wordpatch`;
  }
  keyButton.hidden = !hasKey() && !info?.writable;
  document.getElementById("totals").textContent = info
    ? `${count(info.photos, "photo")} · ${count(info.regions, "patch", "patches")} · wordpatch ${info.version} ·`
    : "";
}

function watch() {
  clearTimeout(timer);
  if (!server.info?.ready && server.error?.status !== 401) timer = setTimeout(refresh, WAITING_POLL, { quiet: true });
}

keyButton.onclick = async () => {
  if (await askForKey("The write key also reads. Leave the field empty to forget the key.")) refresh({ changed: true });
};
addEventListener("keydown", (event) => {
  if (event.key !== "/" || current !== search || event.target.closest("input, select, dialog")) return;
  event.preventDefault();
  search.focus();
});
addEventListener("click", ({ target }) => target.closest('a[href^="#"]') && scrollTo(0, 0));
addEventListener("hashchange", render);
addEventListener("serverchange", render);
addEventListener("serverchange", watch);
for (const view of all) document.querySelector("main").append(Object.assign(view.element, { hidden: true }));
refresh();
