// A miss amid its surroundings: people's box is dashed, and the hit is solid.
import { h } from "../base/dom.js";
import { closeUp } from "../pictures/close-up.js";
import { plainTile } from "../results/grid.js";

export function missTile(miss) {
  const picture = closeUp(miss, miss.probability === null ? null : miss.box, miss.annotated_box);
  const tile = plainTile(miss.id, picture, miss.name);
  tile.append(h("span.legend.muted", null, h("bdi", null, miss.explanation)));
  tile.title = miss.image;
  return tile;
}
