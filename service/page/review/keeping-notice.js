// Where a review's work is: on the server, on its way there, or only in this browser. And what the server refused.
import { ask } from "../base/dialog.js";
import { button, fill, h, prose } from "../base/dom.js";
import { count } from "../base/format.js";
import { whenChanged } from "../base/timing.js";
import { askForKey } from "../server/key.js";
import { refresh, server } from "../server/state.js";
import { draftOf, draftsAreSafe, editDraft, hasWork, mayStore, staysInBrowser } from "./drafts.js";
import { discardDraft } from "./managing.js";
import { isWaiting } from "./saving.js";
import { linkToSet, storedSet } from "./sets.js";

const UNSAFE =
  "This browser is full or keeps no site data, so work that is not stored on the server ends with this tab.";
const NO_KEY = "To store it in the collection, start the server with `WORDPATCH_WRITE_KEY` set.";

async function store(set) {
  if (!mayStore()) {
    if (!(await askForKey("Storing a review in the collection needs the write key.", "write"))) return;
    await refresh();
  }
  editDraft(set, (draft) => Object.assign(draft, { held: false, notes: [] }));
}

async function explain(set) {
  const photos = count(Object.keys(draftOf(set).photos).length, "photo");
  const discard = async (event) => {
    event.target.closest("dialog").close();
    const question = h("p", null, `Your work on ${photos} goes. What is stored stays. This cannot be undone.`);
    if (!(await ask("Discard your work?", question, { Discard: "danger" }))) return;
    location.hash = linkToSet();
    discardDraft(set);
  };
  const canStore = server.info.writable || mayStore();
  const content = [
    h("p", null, `Your work on ${photos} is only in this browser, where it outlasts a restart. Others do not see it.`),
    !canStore && h("p", null, prose(NO_KEY)),
    storedSet(set) && button("Discard my work", discard, "danger"),
  ];
  const choices = canStore ? { "Store on the server": "primary" } : {};
  if (await ask("Kept in this browser", content, choices, { cancel: "Close" })) store(set);
}

export function keepingNotice() {
  const [where, notes] = [h("span.kept.muted", { role: "status" }), h("div.stack.notes")];

  const showWhere = whenChanged((set, working, inBrowser, waiting) => {
    if (!working) fill(where, "Stored");
    else if (inBrowser)
      fill(
        where,
        button("Kept in this browser", () => explain(set), "chip"),
      );
    else fill(where, waiting ? "Kept here until the server answers" : "Storing");
  });

  const showNotes = whenChanged((set, listed, unsafe) => {
    const note = ({ text, photo }, at) =>
      h(
        "p.warning.row",
        { role: "alert" },
        h("span", null, prose(text)),
        photo !== undefined && h("a", { href: linkToSet(set, { photo }) }, "Open the photo"),
        button("Dismiss", () => editDraft(set, (draft) => draft.notes.splice(at, 1)), "quiet.actions"),
      );
    fill(notes, unsafe && h("p.warning", { role: "alert" }, UNSAFE), listed.map(note));
  });

  function update(set) {
    const [draft, inBrowser] = [draftOf(set), staysInBrowser(set)];
    showWhere(set, hasWork(draft), inBrowser, isWaiting());
    showNotes(set, draft.notes, !draftsAreSafe() && hasWork(draft) && (inBrowser || isWaiting()));
  }

  return { where, notes, update };
}
