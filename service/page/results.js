// The patches that a search found, a page at a time.
import { FILTERS, address } from "./address.js";
import { button, count, fill, h, problem } from "./dom.js";
import { clearFilters } from "./filters.js";
import { addTiles, grid, tile } from "./grid.js";
import { thumbnail } from "./pictures.js";
import { server } from "./server.js";

const PAGE = 30;

/** `ask(query, paging, signal)` fetches one page. `onChange` is called when the patches have changed. */
export function results(name, ask, onChange = () => {}) {
  const [status, tiles, foot] = [h("p.muted", { role: "status" }), grid(name), h("div.row.centre")];
  const element = h("div.results.stack", { hidden: true }, status, tiles, foot);
  const ids = () => [...tiles.children].map((found) => Number(found.dataset.patch));
  let [asked, pending] = [null, null];

  async function load(query, offset) {
    pending?.abort();
    const { signal } = (pending = new AbortController());
    element.setAttribute("aria-busy", "true");
    if (!tiles.children.length) fill(status, "Searching. The first search may have to load a model.");
    const started = performance.now();
    const answer = await ask(query, { k: PAGE, offset }, signal).catch((error) => ({ error }));
    if (signal.aborted) return;
    element.removeAttribute("aria-busy");
    if (!offset) fill(tiles);
    if (answer.error) {
      fill(status);
      fill(
        foot,
        problem(answer.error.message),
        button("Try again", () => load(query, offset)),
      );
    } else {
      add(query, answer, offset, performance.now() - started);
    }
    onChange();
  }

  function add(query, { patches, next_offset: next, exact, query: read }, offset, milliseconds) {
    const shown = new Set(ids()); // The collection may have changed between two pages.
    const added = patches.filter(({ id }) => !shown.has(id)).map(patchTile);
    addTiles(tiles, added);
    if (offset) added[0]?.focus({ preventScroll: true });
    const found = tiles.children.length;
    fill(
      status,
      found ? count(found, "patch", "patches") : "No patches",
      read && [" for ", h("q", null, h("bdi", null, read.word))],
      ` · ${Math.round(milliseconds)} ms`,
      !exact && " · approximate",
    );
    const filtered = FILTERS.some((filter) => address().has(filter));
    fill(
      foot,
      next !== null && button("Show more", () => load(query, next)),
      !found && filtered && button("Clear the filters", clearFilters),
    );
  }

  /** The same query on the same collection is not asked twice. null hides the results. */
  function show(query) {
    const key = JSON.stringify([query, server.revision]);
    if (key === asked) return;
    [asked, element.hidden] = [key, !query];
    fill(foot);
    if (query) {
      load(query, 0);
    } else {
      pending?.abort();
      fill(tiles);
      onChange();
    }
  }

  return { element, show, ids, tiles: tiles.children };
}

function patchTile({ id, box: [x1, y1, x2, y2], label, image, score }) {
  const element = tile(id, (x2 - x1) / (y2 - y1), thumbnail(id), label || "region", score.toFixed(2));
  element.title = image;
  return element;
}
