// What surrounds every view: the links between views, the key, notices about the server, and the totals.
import { button, fill, h, prose } from "./base/dom.js";
import { count, patches } from "./base/format.js";
import { recall, remember } from "./base/storage.js";
import { whenChanged } from "./base/timing.js";
import { changed, without } from "./navigation/address.js";
import { askForKey, hasKey } from "./server/key.js";
import { refresh, server } from "./server/state.js";

const [keyButton, outage, advice, totals] = ["key", "outage", "advice", "totals"].map((id) =>
  document.getElementById(id),
);
const links = [...document.querySelectorAll("nav a")];
let current = null;

/** `name` is the view that the address names. */
export function updateFrame(name, fields) {
  const { info, error } = server;
  for (const link of links) link.setAttribute("aria-current", link.dataset.view === name ? "page" : "false");
  current = links.find((link) => link.dataset.view === name);
  keepPlaceInLink();
  document.title = `${fields.get("caption") || current.textContent} · wordpatch`;
  keyButton.hidden = !hasKey() && !info?.writable;
  outage.hidden = !(info && error);
  totals.textContent = info
    ? `${count(info.photos, "photo")} · ${patches(info.regions)} · wordpatch ${info.version} ·`
    : "";
  showAdvice(info?.ready && name === "search" ? (info.advice ?? []) : []);
}

/** A view's link leads back to where the user left it. */
function keepPlaceInLink() {
  if (current) current.href = `#${changed(without("patch", "ground"))}`;
}

/** Collection goes on showing advice that was hidden here. */
const showAdvice = whenChanged((sentences) => {
  const hide = () => {
    remember("hidden-advice", sentences.join());
    fill(advice);
  };
  const shown = sentences.length && recall("hidden-advice") !== sentences.join();
  fill(advice, shown && [h("p", null, prose(sentences.join(" "))), button("Hide", hide, "quiet")]);
});

keyButton.onclick = async () => {
  const held = server.info?.access === "write" ? "You hold the write key." : "The write key adds and removes photos.";
  if (await askForKey(held, "read", { forgettable: hasKey() })) refresh();
};
document.querySelector("nav").addEventListener("click", keepPlaceInLink);
