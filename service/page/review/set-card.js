// A set in a list: its classes, and how far its review has got.
import { h } from "../base/dom.js";
import { count, digits } from "../base/format.js";
import { classTag, namesOf } from "./classes.js";
import { draftOf, hasWork, staysInBrowser } from "./drafts.js";
import { linkToSet } from "./sets.js";

const MOST_NAMED = 8;

export const finishedOf = (done, photos) => `${digits(done)} of ${count(photos, "photo")} finished`;

/** Cards must be drawn again when this changes. */
export const isOnlyHere = (set) => hasWork(draftOf(set.name)) && staysInBrowser(set.name);

export function setCard(set, ...buttons) {
  const names = namesOf(set);
  const tags = names.slice(0, MOST_NAMED).map((name) => h("span.tag", null, classTag(set, name)));
  return h(
    "li.set-card.panel.stack",
    null,
    h("h3", null, h("a", { href: linkToSet(set.name), dir: "auto" }, set.name)),
    `${names}` !== set.name &&
      h("p.row", null, tags, names.length > MOST_NAMED && `and ${names.length - MOST_NAMED} more`),
    h("progress", { max: set.photos || 1, value: set.done, ariaHidden: true }),
    h("p.muted", null, finishedOf(set.done, set.photos), isOnlyHere(set) && " · kept in this browser"),
    buttons.length && h("div.row", null, buttons),
  );
}
