// The concepts that have been taught, set by set.
import { button, fill, h } from "../base/dom.js";
import { whenChanged } from "../base/timing.js";
import { deleteSet, exportFile, importFile, mayChange, renameSet } from "../review/managing.js";
import { isOnlyHere, setCard } from "../review/set-card.js";
import { allSets, followSets, storedSet } from "../review/sets.js";
import { startReview } from "../review/teaching.js";
import { server } from "../server/state.js";

const ABOUT =
  "A concept is a thing that you teach by marking examples. Once it is stored, its name works as a word in any caption. " +
  "Review one or several photo by photo to finish a data set.";

const [list, importing] = [h("ul.set-cards"), button("Import", importFile)];
const actions = h("div.row", null, importing, button("Start a review", startReview, "primary"));
export const element = h(
  "section.stack",
  null,
  h("div.row.spread", null, h("h1", null, "Concepts"), actions),
  h("p.muted", null, ABOUT),
  list,
);

function card(set) {
  const stored = Boolean(storedSet(set.name));
  return setCard(
    set,
    mayChange(stored) && button("Rename", () => renameSet(set)),
    stored && button("Export", () => exportFile(set.name, true)),
    mayChange(stored) && button("Delete", () => deleteSet(set), "danger"),
  );
}

const draw = whenChanged((sets) => fill(list, sets.map(card)));

export function update() {
  const sets = allSets() ?? [];
  followSets();
  importing.hidden = !server.info.writable && !server.info.may_teach;
  draw(sets, sets.map(isOnlyHere));
}
