// What a second caption changed: the patches that only one of the two finds, and those that it ranks higher.
import { fill, h } from "../base/dom.js";
import { tilesIn } from "./grid.js";

/** Every tile on screen is compared, once `bothAnswered`. Both columns load as many, but one may run out. */
export function showDifferences(summary, grids, bothAnswered) {
  const columns = grids.map(tilesIn);
  const ranks = columns.map((tiles) => new Map(tiles.map((tile, rank) => [tile.dataset.hit, rank])));
  columns.forEach((tiles, side) => {
    tiles.forEach((tile, rank) => {
      const gain = ranks[1 - side].get(tile.dataset.hit) - rank;
      const note = Number.isNaN(gain) ? "only here" : gain > 0 && `↑ ${gain}`;
      fill(tile.querySelector(".note"), bothAnswered && note);
    });
  });
  const both = [...ranks[0].keys()].filter((hit) => ranks[1].has(hit)).length;
  const [left, right] = columns.map((tiles) => `${both} of ${tiles.length}`);
  const shares = left === right ? left : both ? `${left} on the left, and ${right} on the right` : "none";
  const text = [
    h("strong", null, `Found by both captions: ${shares}.`),
    both && " An arrow counts the places gained over the other.",
  ];
  fill(summary, bothAnswered && columns.flat().length && text);
}
