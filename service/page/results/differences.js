// What a second caption changed: the patches that only one of the two finds, and those that it ranks higher.
import { fill, h } from "../base/dom.js";
import { tilesIn } from "./grid.js";

/** The two `grids` are compared to the depth of the shorter. */
export function showDifferences(summary, grids) {
  const columns = grids.map(tilesIn);
  const depth = Math.min(...columns.map((tiles) => tiles.length));
  const ranks = columns.map((tiles) => new Map(tiles.slice(0, depth).map((tile, rank) => [tile.dataset.patch, rank])));
  columns.forEach((tiles, side) => {
    tiles.forEach((tile, rank) => {
      const gain = ranks[1 - side].get(tile.dataset.patch) - rank;
      const note = Number.isNaN(gain) ? "only here" : gain > 0 && `↑ ${gain}`;
      fill(tile.querySelector(".note"), rank < depth && note);
    });
  });
  const both = [...ranks[0].keys()].filter((id) => ranks[1].has(id)).length;
  const text = [`Found by both captions: ${both} of ${depth}.`, " An arrow counts the places gained over the other."];
  fill(summary, depth && [h("strong", null, text[0]), text[1]]);
}
