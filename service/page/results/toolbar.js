// The bar above every kind of results. It stays in sight while they scroll.
import { button, fill, h, toast } from "../base/dom.js";
import { count } from "../base/format.js";
import { whenChanged } from "../base/timing.js";
import { refine } from "../navigation/address.js";
import { server } from "../server/state.js";
import { panel, updatePanel } from "./filter-panel.js";
import { activeFilters, readFilters } from "./filters.js";
import { labelOffers, offerLabels } from "./label-offers.js";
import { clearMarks, countMarks } from "./marks.js";

const toggle = h("button", { "aria-controls": "filters", "aria-expanded": "false" }, "Filters");
toggle.onclick = () => {
  panel.hidden = !panel.hidden;
  toggle.setAttribute("aria-expanded", !panel.hidden);
};
const [chips, actions] = [h("span.chips"), h("span.row.actions")];
const bar = h("div.stack", null, h("div.row", null, toggle, chips, actions), panel, labelOffers);

function chip(text, label, remove) {
  const onclick = () => {
    remove();
    toggle.focus({ preventScroll: true });
  };
  const element = button([h("bdi", null, text), " ×"], onclick, "chip");
  element.setAttribute("aria-label", label);
  return element;
}

const showChips = whenChanged((filters, columns, marked) => {
  fill(
    chips,
    filters.map(([text, changes]) => chip(text, `Remove the filter ${text}`, () => refine(changes))),
    marked && chip(count(marked, "mark"), "Clear the marks", () => clearMarks(...columns)),
  );
});

/** Show the one bar in `place`, with a view's own buttons beside it. */
export function showToolbar(place, fields, ...buttons) {
  const now = readFilters(fields);
  updatePanel(fields);
  const columns = fields.get("compare") === "true" ? ["", "2"] : [""];
  showChips(activeFilters(now), columns, countMarks(...columns));
  offerLabels(now.label, server.revision);
  if (bar.parentElement === place) return; // Moving it would lose the focus.
  fill(actions, buttons);
  place.append(bar);
}

export const copyLinkButton = () => button("Copy link", copyLink);

async function copyLink() {
  try {
    await navigator.clipboard.writeText(location.href);
    toast("The link is copied.");
  } catch {
    // Browsers offer the clipboard only on localhost and over HTTPS.
    toast("The browser did not allow that. Copy the link from the address bar.");
  }
}
