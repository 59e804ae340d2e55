// Renaming, deleting, exporting and importing sets and their classes, whether stored or only in this browser.
import { ask } from "../base/dialog.js";
import { button, field, h, quote, toastError } from "../base/dom.js";
import { oneLine } from "../base/format.js";
import { address, amend } from "../navigation/address.js";
import { requireSize } from "../pictures/drop-zone.js";
import { call, download, encode, remove } from "../server/api.js";
import { server } from "../server/state.js";
import { editDraft, reviewOf } from "./drafts.js";
import { forgetUndoing } from "./judging.js";
import { forgetProgress } from "./progress.js";
import { allSets, isStored, linkToSet, loadSets, noteStored, sameName, storedSet } from "./sets.js";
import { captionInput, nameInput, requireNewSet } from "./teaching.js";

const pathOf = (list, name) => `v1/${list}/${encodeURIComponent(name)}`;
const update = (list, name, json) => call(pathOf(list, name), { method: "PATCH", json, access: "write" });
/** A stored thing can be changed only with a write key to ask for, or with the right to teach. */
export const mayChange = (stored) => !stored || server.info.writable || server.info.may_teach;

/** A set and one of its classes may have the same name. */
export function exportFile(name, wholeSet = false) {
  const path = `${pathOf("concept-files", name)}?whole_set=${wholeSet}`;
  return download(path, `${name}.concept.json`).catch(toastError);
}

/** Give a class of the draft another name and caption, or with null take it out. */
function replaceInDraft(draft, old, concept) {
  const replaced = (list, fields) =>
    list.flatMap((each) => (each.name !== old ? [each] : concept ? [{ ...each, ...fields }] : []));
  draft.concepts = replaced(draft.concepts, concept);
  for (const change of Object.values(draft.photos)) {
    for (const list of ["add", "remove"]) change[list] = replaced(change[list], { name: concept?.name });
  }
  forgetUndoing(draft.set);
}

function followTo(old, set) {
  if (address().get("set") === old) amend({ set, class: null });
}

export async function editClass(set, concept) {
  const [name, caption, stored] = [nameInput(concept.name), captionInput(concept.caption), isStored(concept.name)];
  async function act() {
    const wanted = { name: oneLine(name.value), caption: caption.value.trim() };
    const taken = allSets().flatMap((each) => each.concepts.filter((other) => sameName(other.name, wanted.name)));
    if (taken.some((other) => other.name !== concept.name))
      throw new Error(`There is already a concept “${wanted.name}”.`);
    let home = set.name;
    if (stored) {
      const summary = await update("concepts", concept.name, wanted);
      noteStored(summary);
      home = summary.name; // A concept on its own takes its set's name along.
    } else {
      await call("v1/review", { json: { ...reviewOf(set.name), concepts: [wanted], changes: [], k: 0 } });
    }
    editDraft(set.name, (draft) => {
      replaceInDraft(draft, concept.name, wanted);
      draft.set = home;
    });
    followTo(set.name, home);
  }
  const leave = (work) => (event) => {
    event.target.closest("dialog").close();
    work();
  };
  const others = h(
    "div.row",
    null,
    stored && button("Export", () => exportFile(concept.name)),
    button(
      "Delete",
      leave(() => (set.concepts.length > 1 ? deleteClass(set, concept) : deleteSet(set))),
      "danger",
    ),
  );
  const content = [field("Name", name), field("Caption (optional)", caption), others];
  await ask("Edit the class", content, { Save: "primary" }, { act });
}

async function deleteClass(set, { name }) {
  async function act() {
    if (isStored(name)) await remove(pathOf("concepts", name));
    editDraft(set.name, (draft) => replaceInDraft(draft, name, null));
    await loadSets();
    followTo(set.name, set.name);
  }
  const question = h("p", null, quote(name), " goes with all its boxes. This cannot be undone.");
  await ask("Delete this class?", question, { Delete: "danger" }, { act });
}

export async function renameSet(set) {
  const input = nameInput(set.name);
  async function act() {
    let name = oneLine(input.value);
    requireNewSet(name, set.name);
    if (storedSet(set.name)) ({ name } = await update("sets", set.name, { name }));
    else await call("v1/review", { json: { ...reviewOf(set.name), set: name, changes: [], k: 0 } });
    editDraft(set.name, (draft) => (draft.set = name));
    await loadSets();
  }
  await ask("Rename the set", field("Name", input), { Rename: "primary" }, { act });
}

export async function deleteSet({ name }) {
  async function act() {
    if (storedSet(name)) await remove(pathOf("sets", name));
    discardDraft(name);
    await loadSets();
    followTo(name, null);
  }
  const question = h("p", null, quote(name), " goes with all its classes and boxes. This cannot be undone.");
  await ask("Delete this set?", question, { Delete: "danger" }, { act });
}

export function discardDraft(set) {
  editDraft(set, (draft) => Object.assign(draft, { concepts: [], photos: {}, notes: [] }));
  forgetUndoing(set);
  forgetProgress(set);
}

/** A file that another collection exported, or a COCO file of boxes. */
export async function importFile() {
  const [input, name] = [h("input", { type: "file", accept: ".json", required: true }), nameInput("", false)];
  async function act() {
    const [file] = input.files;
    requireSize(file, server.info.limits.upload_bytes);
    const exported = /"kind"\s*:\s*"wordpatch/.test(await file.slice(0, 200).text());
    const body = encode(new FormData(), { file, [exported ? "name" : "set"]: name.value.trim() });
    const set = await call(exported ? "v1/concept-files" : "v1/concept-boxes", { body, access: "write" });
    noteStored(set);
    editDraft(set.name, (draft) => draft.notes.push(...set.notes.map((text) => ({ text }))));
    location.hash = linkToSet(set.name, { tab: "likely" });
  }
  const content = [
    h("p", null, "Choose an exported concept, or a COCO file of boxes in these photos, such as CVAT writes."),
    field("File", input),
    field("Another name (optional)", name),
  ];
  await ask("Import", content, { Import: "primary" }, { act });
}
