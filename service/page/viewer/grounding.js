// The things that a caption names, each with its box in the open photo.
import { fill, h, problem } from "../base/dom.js";
import { turns, whenChanged } from "../base/timing.js";
import { placeBox } from "../pictures/pictures.js";
import { chance, hasProbability, isUnlikely } from "../results/likelihood.js";
import { call } from "../server/api.js";
import { retrying } from "../server/state.js";

const OPEN_PATCH = "#ffb02e";
const COLOURS = ["#5fd4dc", "#ff8fc8", "#9be36b", "#c4a7ff", "#8ab8ff", "#f1ede5"];

/** `outlines` goes over the photo, and `legend` beside it. */
export const [outlines, legend] = [h("div.things"), h("div.row.thing-legend", { role: "status" })];
const nextTurn = turns();

/** Ground `caption` in the photo of the patch `id`. Without a caption, nothing is shown.
 * A search's own `found` things are shown as they are. */
export const ground = whenChanged(async (id, caption, found) => {
  const isWanted = nextTurn();
  fill(outlines);
  fill(legend, caption && h("p.muted.working", null, "Finding its things"));
  if (!caption) return;
  const ask = () => call("v1/ground", { json: { patch_id: id, caption } });
  const answer = found ?? (await retrying(ask, isWanted).catch((error) => ({ error })));
  if (!isWanted()) return;
  if (answer.error) return fill(legend, problem(answer.error.message));
  const drawn = answer.things.map((thing, at) =>
    draw(thing, thing.patch_id === id ? OPEN_PATCH : COLOURS[at % COLOURS.length], answer),
  );
  fill(
    outlines,
    drawn.map(({ outline }) => outline),
  );
  fill(legend, drawn.length ? drawn.map(({ entry }) => entry) : h("p.muted", null, "This caption names no things."));
});

/** An unlikely thing's box shows only while its entry is pointed at. */
function draw(thing, colour, { width, height }) {
  const kind = !thing.box || isUnlikely(thing) ? ".unlikely" : "";
  const outline = h(`div.thing${kind}`, { "--colour": colour }, h("bdi", null, thing.word));
  outline.classList.toggle("open", colour === OPEN_PATCH);
  const figure = thing.box ? hasProbability(thing) && `${chance(thing)}${kind && ", unlikely"}` : "not found";
  const entry = h(
    `span.thing-entry${kind}`,
    { "--colour": colour, tabIndex: 0 },
    h("bdi", null, thing.word),
    " ",
    h("span.figure", null, figure),
  );
  entry.onpointerenter = entry.onfocus = () => outline.classList.add("pointed");
  entry.onpointerleave = entry.onblur = () => outline.classList.remove("pointed");
  return { outline: thing.box && width && placeBox(outline, thing.box, width, height), entry };
}
