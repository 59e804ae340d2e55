// Offering the collection's own labels in place of one that it does not have.
import { button, fill, h } from "../base/dom.js";
import { turns, whenChanged } from "../base/timing.js";
import { refine } from "../navigation/address.js";
import { call, withQuery } from "../server/api.js";

const MOST_OFFERED = 4;

export const labelOffers = h("div.stack.offers", { "aria-live": "polite" });
const nextTurn = turns();

/** Call with the filter's labels and the collection's revision. */
export const offerLabels = whenChanged(async (labels) => {
  const isWanted = nextTurn();
  const offers = await Promise.all(labels.map((label) => nearest(label).catch(() => [label])));
  if (isWanted()) draw(labels, offers);
});

async function nearest(like) {
  const { labels } = await call(withQuery("v1/labels", { like }), { quiet: true });
  return labels.slice(0, MOST_OFFERED).map(({ label }) => label);
}

const draw = whenChanged((labels, offers) => {
  const lines = labels.map((typed, at) => {
    if (offers[at].some((label) => label.toLowerCase() === typed.toLowerCase())) return null;
    const take = (label) => refine({ label: [...new Set(labels.with(at, label))] });
    return h(
      "div.row",
      null,
      h("span", null, "No patch has the label “", h("bdi", null, typed), "”.", offers[at].length && " Did you mean"),
      offers[at].map((label) => button(h("bdi", null, label), () => take(label), "chip")),
    );
  });
  fill(labelOffers, lines);
});
