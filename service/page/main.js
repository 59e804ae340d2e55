// Shows the view that the address names, whenever the address or the server changes.
import { toast } from "./base/dom.js";
import { updateFrame } from "./frame.js";
import { address, dropForeignIds, wholeNumberIn } from "./navigation/address.js";
import { followAddress, suspendPlace } from "./navigation/place.js";
import { refresh, server } from "./server/state.js";
import { showPatch } from "./viewer/viewer.js";
import * as collection from "./views/collection.js";
import * as concepts from "./views/concepts.js";
import * as evaluations from "./views/evaluations.js";
import * as photo from "./views/photo.js";
import * as review from "./views/review.js";
import * as search from "./views/search.js";
import * as similar from "./views/similar.js";
import * as waiting from "./views/waiting.js";

const views = new Map(Object.entries({ search, photo, concepts, collection, evaluations }));
const all = [...views.values(), similar, review, waiting];
let current = null;

function choose(name, fields) {
  const usable = name === "collection" ? server.info : server.info?.ready;
  if (!usable) return waiting;
  if (review.isNamedIn(fields)) return review;
  return name === "search" && similar.likeIn(fields) !== null ? similar : views.get(name);
}

function render({ type }) {
  if (!server.info && !server.error) return;
  document.getElementById("starting")?.remove();
  if (dropForeignIds(server.info?.collection_id)) toast("The link's patches and marks are from another collection.");
  const fields = address();
  const name = views.has(fields.get("view")) ? fields.get("view") : "search";
  const view = choose(name, fields);
  const entered = view !== current;
  if (entered) current?.leave?.();
  current = view;
  for (const other of all) other.element.hidden = other !== view;
  view.update(fields);
  updateFrame(name, fields);
  showPatch(view === waiting ? null : wholeNumberIn(fields, "patch", 0), view.searchIn);
  if (entered || (type === "popstate" && !document.activeElement.offsetParent)) view.focus?.();
  if (view === waiting) suspendPlace();
  else followAddress(entered || type === "popstate");
}

addEventListener("keydown", (event) => {
  if (event.key !== "/" || current !== search || event.target.closest("input, select, dialog")) return;
  event.preventDefault();
  search.focusCaption();
});
// A link to another fragment raises "popstate" too, and at once, unlike "hashchange".
for (const type of ["popstate", "addresschange", "serverchange"]) addEventListener(type, render);
addEventListener("reviewchange", (event) => queueMicrotask(() => render(event))); // After what made the change.
for (const view of all) document.querySelector("main").append(Object.assign(view.element, { hidden: true }));
refresh({ quiet: false });
