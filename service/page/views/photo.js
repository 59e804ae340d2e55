// Searching with a photo of the user's, and a box on it.
import { button, fill, h } from "../base/dom.js";
import { patches } from "../base/format.js";
import { address, amend } from "../navigation/address.js";
import { boxDrawing } from "../pictures/box-drawing.js";
import { dropZone, requireSize } from "../pictures/drop-zone.js";
import { imageOf, PREVIEW_PIXELS } from "../pictures/pictures.js";
import { readFilters } from "../results/filters.js";
import { results } from "../results/results.js";
import { showToolbar } from "../results/toolbar.js";
import { call, encode, request } from "../server/api.js";
import { retrying, server } from "../server/state.js";

let [photo, box, drawing, region] = [null, null, null, null];
let chosen = 0; // Tells one file from the next.

function form(fields) {
  requireSize(photo, server.info.limits.upload_bytes);
  return encode(new FormData(), { photo, ...fields });
}

const ask = async (query, options, signal) =>
  call("v1/search/photo", { body: form({ box: query.box?.join(), ...query.filters, ...options }), signal });
const found = results({ name: "Patches like the photo", ask, onAnswer });
const [preview, tools] = [h("div.stack"), h("div.toolbar")];
const resultsColumn = h("div.stack", null, tools, found.element);
// On a phone the results lie below the screen.
const arrived = Object.assign(
  button("", () => resultsColumn.scrollIntoView(), "primary.arrived"),
  { hidden: true },
);
const columns = h(
  "div.by-photo",
  null,
  h("div.stack", null, dropZone("Choose a photo", false, choose), preview, arrived),
  resultsColumn,
);
export const element = h(
  "section.stack",
  null,
  h("h1", null, "Search with a photo"),
  h("p.muted", null, "Find patches like a thing in a photo of yours. The server does not keep the photo."),
  columns,
);

function onAnswer(answer) {
  region = answer?.region;
  drawing?.showRegion(region);
  arrived.hidden = !answer;
  if (answer) fill(arrived, answer.patches.length ? `See ${patches(answer.patches.length)} ↓` : "Nothing was found ↓");
}

/** The server draws the photo, since browsers do not all read its kind or its rotation as the server does. */
async function choose([file]) {
  const turn = ++chosen;
  [photo, drawing, region] = [file, null, null];
  fill(preview, h("p.muted.working", null, "Reading the photo"));
  search(null);
  const fetchPreview = async () => request("v1/search/photo/preview", { body: form({ size: PREVIEW_PIXELS }) });
  const answer = await retrying(fetchPreview, () => turn === chosen).catch(() => null); // The search says why.
  const image = answer && (await imageOf(answer.body, file.name));
  if (turn !== chosen) return;
  const size = ["X-Photo-Width", "X-Photo-Height"].map((name) => Number(answer?.headers.get(name)));
  drawing = image && boxDrawing(image, size, search);
  drawing?.showRegion(region);
  fill(preview, drawing?.parts);
}

function search(drawn) {
  if (drawn && `${drawn}` === `${box}`) return;
  box = drawn;
  amend({ shown: null });
  update(address());
}

export function update(fields) {
  columns.classList.toggle("chosen", Boolean(photo));
  if (photo) showToolbar(tools, fields);
  found.show(photo && { chosen, box, filters: readFilters(fields) });
}
