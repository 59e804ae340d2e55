// The hits of a search: the likely ones first, the others set apart, and the marked ones where the user left them.
import { fill, h } from "../base/dom.js";
import { address } from "../navigation/address.js";
import { server } from "../server/state.js";
import { firstHits, recordsOf } from "./fetching.js";
import { currentTile } from "./grid.js";
import { hitTile, updateHitTile } from "./hit-tile.js";
import { countLikely, dividerText, endOfLikely } from "./likelihood.js";
import { listing, reusing } from "./listing.js";
import { readMarks, sizeOf, verdictOn } from "./marks.js";
import { holdInSlot, inSlots, readSlots } from "./slots.js";
import { statusLines } from "./status.js";

/**
 * `ask(query, options, signal)` fetches one page, and `onAnswer(answer)` is called whenever the tiles are drawn.
 * With a `suffix`, patches can be marked, and the marks' fields of the address end in it.
 */
export function results({ name, suffix = null, ask, onAnswer = () => {} }, ...header) {
  const [status, divider] = [statusLines(), h("p.divider")];
  const looking = h("label.row.looking.muted", { hidden: true }, "Looking closer", h("progress"));
  const list = listing({ name, step: 30, load, draw }, header, status.elements, looking);
  const patchTiles = reusing((hit) => hitTile(hit, { suffix }));
  const photoTiles = reusing((hit) => hitTile(hit, { whole: true }));
  const takesMarks = (query) => suffix !== null && !query?.whole_photos;
  const slotsFor = (query) => (takesMarks(query) ? readSlots(suffix) : new Map());
  let drawn = { hits: [] };

  async function load(query, marks, wanted, signal) {
    const [searched, rankedBy] = [JSON.stringify([query, server.revision]), JSON.stringify(marks)];
    looking.hidden = !marks?.look_closer;
    const answer = await firstHits((paging) => ask(query, { ...marks, ...paging }, signal), wanted).finally(
      () => signal.aborted || (looking.hidden = true),
    );
    // A tile in a slot keeps its record, and so its side of the line between likely and unlikely.
    const known = searched === drawn.searched ? drawn.hits : [];
    if (known.length && rankedBy !== drawn.rankedBy) holdTileInUse(marks);
    const held = await recordsOf([...slotsFor(query).keys()], [...answer.patches, ...known], signal);
    return { ...answer, asked: query, held, searched, rankedBy };
  }

  /** The user may have gone on to the next tile, which must not change under their hand. */
  function holdTileInUse(marks) {
    const tile = currentTile(list.grid);
    const inUse = tile.matches(":focus-within") || tile.dataset.patch === address().get("patch");
    if (inUse && sizeOf(marks)) holdInSlot(tile);
  }

  function draw(answer) {
    onAnswer(answer);
    if (!answer) {
      drawn = { hits: [] };
      status.clear();
      return [];
    }
    const { asked, patches, held, searched, rankedBy } = answer;
    const [marks, slots] = [takesMarks(asked) ? readMarks(suffix) : { right: [], wrong: [] }, slotsFor(asked)];
    const hits = inSlots(patches, new Map([...patches.map((hit) => [hit.id, hit]), ...held]), slots);
    const tiles = (asked.whole_photos ? photoTiles : patchTiles)(hits);
    hits.forEach((hit, at) => updateHitTile(tiles[at], hit, verdictOn(hit.id, marks), answer.query?.reading));
    drawn = { hits, searched, rankedBy };

    const [likely, line] = [countLikely(hits, marks), endOfLikely(hits, slots, marks)];
    status.show(answer, { shown: hits.length, likely, markable: takesMarks(asked) });
    if (line === hits.length) return tiles;
    fill(divider, dividerText(line > 0 || likely > 0, hits[line], asked.whole_photos ? null : answer.query?.word));
    return tiles.toSpliced(line, 0, divider);
  }

  /** Like a mark, a close look ranks the same query again, so the tiles stay until its answer comes. */
  const show = (query, closer = false) =>
    list.show(query, takesMarks(query) ? { ...readMarks(suffix), ...(closer && { look_closer: true }) } : null);
  return { element: list.element, grid: list.grid, show };
}
