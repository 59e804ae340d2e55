// Searching with a photo of the user's, and a box on it.
import { address } from "../address.js";
import { call, encode } from "../api.js";
import { boxDrawing } from "../box-drawing.js";
import { fill, h } from "../dom.js";
import { dropZone, requireSize } from "../drop-zone.js";
import { readFilters, showFilters } from "../filters.js";
import { imageOf } from "../pictures.js";
import { results } from "../results.js";
import { server } from "../server.js";

let [photo, box] = [null, null];
let chosen = 0; // Tells one file from the next.

const found = results("Patches like the photo", async (query, paging, signal) => {
  requireSize(photo, server.info.limits.upload_bytes);
  const body = encode(new FormData(), { photo, box: query.box?.join(), ...query.filters, ...paging });
  return call("v1/search/photo", { body, signal });
});
const [preview, tools] = [h("div.stack"), h("div")];
const columns = h(
  "div.by-photo",
  null,
  h("div.stack", null, dropZone("Choose a photo", false, choose), preview),
  h("div.stack", null, tools, found.element),
);
export const element = h(
  "section.stack",
  null,
  h("h1", null, "Search with a photo"),
  h("p.muted", null, "Find patches like a thing in a photo of yours. The server does not keep the photo."),
  columns,
);

async function choose([file]) {
  const [turn, image] = [++chosen, imageOf(file, file.name)];
  [photo, box] = [file, null];
  fill(preview);
  update(address());
  const drawing = await image.decode().then(
    () => boxDrawing(image, search),
    () => h("p.muted", null, "This browser cannot show ", h("bdi", null, file.name), ", so no box can be drawn on it."),
  );
  if (turn === chosen) fill(preview, drawing);
}

function search(drawn) {
  box = drawn;
  update(address());
}

export function update(fields) {
  columns.classList.toggle("chosen", Boolean(photo));
  if (photo) showFilters(tools, fields);
  found.show(photo && { chosen, box, filters: readFilters(fields) });
}
