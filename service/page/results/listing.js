// A grid that holds as many tiles as the address says, and follows the collection.
// It is always loaded from its first tile, so a link shows the same tiles, and Show more skips none.
// A "tileschange" event follows each load.
import { button, fill, h, problem } from "../base/dom.js";
import { address, amend, wholeNumberIn } from "../navigation/address.js";
import { holdingPlace } from "../navigation/place.js";
import { retrying, server } from "../server/state.js";
import { gliding, grid, setTiles, tilesIn } from "./grid.js";

const MOST_SHOWN = 10_000;
const listings = new WeakMap();

/** The listing that holds a tile, if one does. */
export const listingOf = (tile) => listings.get(tile?.parentElement);

/**
 * `load(query, marks, count, signal)` resolves to an answer, whose `more` says whether the list goes on.
 * `draw(answer)` returns the grid's children. Its answer is null while there is nothing to show.
 */
export function listing({ name, step, load, draw }, ...header) {
  const [tiles, trouble] = [grid(name), h("div.contents")];
  const more = button("Show more", showMore);
  const element = h("div.results.stack", { hidden: true }, header, tiles, h("div.row.centre", null, trouble, more));
  const wanted = () => wholeNumberIn(address(), "shown", 1, MOST_SHOWN) ?? step;
  let asked = { query: null, marks: null, count: 0 };
  let [answer, revision, running, loading] = [null, null, null, null];

  /** Show the results of `query`, or with null nothing. Other marks, or a longer list, keep the user's place. */
  function show(query, marks = null) {
    const [before, now] = [asked, { query, marks, count: wanted() }];
    const differs = (part) => JSON.stringify(before[part]) !== JSON.stringify(now[part]);
    asked = now;
    element.hidden = !query;
    if (differs("query")) {
      answer = null;
      element.classList.add("stale");
      if (query && tiles.getBoundingClientRect().top < 0) scrollTo(0, 0);
    }
    if (!query) {
      running?.abort();
      if (before.query) paint();
    } else if (["query", "marks", "count"].some(differs)) {
      if (answer || !tiles.children.length) paint(); // A mark shows before the new ranking has come.
      element.setAttribute("aria-busy", "true");
      loading = run(differs("marks"));
    } else if (revision !== server.revision && !running) {
      loading = run(); // One that is running is not stopped, or a collection that keeps growing would starve it.
    }
  }

  async function run(reranked = false) {
    running?.abort();
    const { signal } = (running = new AbortController());
    const { query, marks, count } = asked;
    const onFailure = (error) => !signal.aborted && fail(error);
    revision = server.revision;
    const outcome = await retrying(() => load(query, marks, count, signal), onFailure).catch((error) => ({ error }));
    if (signal.aborted) return;
    running = null;
    element.removeAttribute("aria-busy");
    if (outcome.error) fail(outcome.error);
    else succeed(outcome, reranked);
    dispatchEvent(new Event("tileschange"));
    if (revision !== server.revision && element.offsetParent) loading = run();
  }

  function succeed(outcome, reranked) {
    const replaced = !answer;
    answer = outcome;
    fill(trouble);
    if (replaced) paint();
    else if (reranked) gliding(tiles, () => holdingPlace(paint));
    else holdingPlace(paint);
  }

  function fail(error) {
    if (error.status === 404) answer = null; // Otherwise the tiles that have come are still this query's.
    paint();
    more.hidden = true;
    fill(
      trouble,
      problem(error.message),
      button("Try again", () => (loading = run())),
    );
  }

  function paint() {
    if (element.classList.contains("stale")) fill(tiles);
    element.classList.remove("stale");
    setTiles(tiles, draw(answer));
    more.hidden = !hasMore();
  }

  const hasMore = () => Boolean(answer?.more) && asked.count < MOST_SHOWN;

  const askForMore = () => amend({ shown: Math.min(wanted() + step, MOST_SHOWN) });

  /** Resolves when more tiles have come. A key that is held down asks only once. */
  function reachMore() {
    if (!element.hasAttribute("aria-busy")) askForMore();
    return loading;
  }

  async function showMore() {
    const shown = tilesIn(tiles).length;
    askForMore();
    await loading;
    tilesIn(tiles)[shown]?.focus({ preventScroll: true });
  }

  const made = { element, grid: tiles, show, hasMore, reachMore };
  listings.set(tiles, made);
  return made;
}

/** A function from records to their tiles, which makes a tile only for an id that was not there the last time. */
export function reusing(make) {
  let made = new Map();
  return (records) => {
    made = new Map(records.map((record) => [record.id, made.get(record.id) ?? make(record)]));
    return [...made.values()];
  };
}
