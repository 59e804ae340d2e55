// Searching by a word in a caption, or in two captions side by side.
import { address, go } from "../address.js";
import { call } from "../api.js";
import { captionForm } from "../caption-form.js";
import { captionLink } from "../caption-link.js";
import { button, fill, h, toast } from "../dom.js";
import { readFilters, showFilters } from "../filters.js";
import { results } from "../results.js";
import { server } from "../server.js";
import { find } from "../words.js";

function ask({ filters: { label, per_photo, exact, ...where }, ...query }, paging, signal) {
  const json = { ...query, ...paging, per_photo, exact: Boolean(exact), filter: { labels: label, ...where } };
  return call("v1/search", { json, signal });
}

function pane(suffix, name) {
  const found = results(`Patches for the ${name.toLowerCase()}`, ask, markDifferences);
  const form = captionForm(suffix, name, (query) => found.show(query && { ...query, filters: readFilters(address()) }));
  return { form, found };
}

const [first, second] = [pane("", "Caption"), pane("2", "Second caption")];
const comparing = () => address().get("compare") === "true";
const compare = button("Compare", () => {
  const fields = address();
  const copied = ["caption", "word", "span", "context"].map((name) => [
    `${name}2`,
    comparing() ? null : fields.get(name),
  ]);
  go({ compare: comparing() ? null : "true", ...Object.fromEntries(copied) });
  if (comparing()) second.form.input.focus();
});
// Browsers offer the clipboard only on localhost and over HTTPS.
const share = navigator.clipboard && button("Copy link", copyLink);
const title = h("h1", null, "Point at a word. ", h("span.muted", null, "See what it means in your photos."));
const [tools, examples, shared] = [h("div.tools"), h("div.stack.tools"), h("p.shared.tools.muted", { role: "status" })];
second.form.element.classList.add("second");
export const element = h(
  "section.search",
  null,
  title,
  [first.form.element, second.form.element, tools, shared, first.found.element, second.found.element],
  examples,
);

function copyLink() {
  navigator.clipboard.writeText(location.href).then(
    () => toast("The link is copied."),
    () => toast("The browser did not allow that. Copy the link from the address bar."),
  );
}

/** What the context changed: the patches that only one caption finds, and those that it ranks higher. */
function markDifferences() {
  const [left, right] = [first, second].map(({ found }) => found.ids());
  shared.hidden = !left.length || !right.length;
  for (const [{ found }, own, other] of [
    [first, left, right],
    [second, right, left],
  ]) {
    own.forEach((id, rank) => {
      const gain = other.indexOf(id) - rank;
      const note = other.includes(id) ? gain > 0 && `↑ ${gain}` : "only here";
      found.tiles[rank].firstChild.dataset.note = (!shared.hidden && note) || "";
    });
  }
  const both = `Found by both captions: ${left.filter((id) => right.includes(id)).length} of ${Math.min(left.length, right.length)}.`;
  fill(shared, h("strong", null, both), " An arrow counts the places gained over the other caption.");
}

const example = ({ caption, word }) => h("li", null, captionLink(caption, find(caption, word), "example"));

export function update(fields) {
  const idle = !fields.get("caption")?.trim() && !comparing();
  element.classList.toggle("comparing", comparing());
  element.classList.toggle("idle", idle);
  title.classList.toggle("unseen", !idle);
  compare.setAttribute("aria-pressed", comparing());
  second.form.element.hidden = !comparing();
  first.form.update(fields);
  second.form.update(comparing() ? fields : new URLSearchParams());
  showFilters(tools, fields, compare, share);
  const { examples: offered } = server.suggestions;
  examples.hidden = !idle || !offered.length;
  if (idle) fill(examples, h("h2", null, "Try one of these"), h("ul.examples", null, offered.map(example)));
}

export const focus = () => first.form.input.focus();
