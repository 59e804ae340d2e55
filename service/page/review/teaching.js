// The dialogs that start a review, add a class to it, or keep a search or a patch as a concept.
import { ask } from "../base/dialog.js";
import { button, field, h } from "../base/dom.js";
import { count } from "../base/format.js";
import { recordsOf } from "../results/fetching.js";
import { sizeOf } from "../results/marks.js";
import { call } from "../server/api.js";
import { server } from "../server/state.js";
import { draftOf, record, reviewOf, staysInBrowser } from "./drafts.js";
import { judgement } from "./judgements.js";
import { allSets, linkToSet, loadSets, noteStored, sameName } from "./sets.js";

const ABOUT_CAPTIONS = "A caption says what to start from. Without one, a class starts from its name and your boxes.";

export const nameInput = (value = "", required = true) =>
  h("input", { type: "text", dir: "auto", value, required, maxLength: server.info.limits.word_characters });

export const captionInput = (value = "") =>
  h("input", { type: "text", dir: "auto", value, maxLength: server.info.limits.caption_characters });

const whereKept = (set) =>
  staysInBrowser(set) && h("p.muted", null, "It is kept in this browser until you store it with the write key.");

const ownerOf = (name) => allSets().find((set) => set.concepts.some((each) => sameName(each.name, name)));

/** Add classes to a set, which may be new. The server checks them either way. Gives the names as it spells them. */
async function addClasses(set, concepts) {
  if (!staysInBrowser(set)) {
    const stored = await call("v1/concepts", { json: { set, concepts }, access: "write" });
    noteStored(stored);
    return { set: stored.name, concepts: stored.concepts };
  }
  const review = reviewOf(set);
  const state = await call("v1/review", { json: { ...review, concepts: [...review.concepts, ...concepts], k: 0 } });
  const added = state.concepts.filter(({ name }) => concepts.some((each) => sameName(each.name, name)));
  const kept = added.map(({ name, caption }) => ({ name, caption }));
  record(state.set, kept, []);
  return state;
}

/** Fields for one class after another. `read()` gives those that have a name. */
function classRows() {
  const [rows, list] = [[], h("div.stack")];
  function addRow() {
    const [name, caption] = [nameInput("", !rows.length), captionInput()];
    caption.placeholder = "a [dock]";
    caption.oninput = () => (name.required = name === rows[0][0] || caption.value !== "");
    rows.push([name, caption]);
    list.append(h("div.fields", null, field("Class", name), field("Caption (optional)", caption)));
    name.focus();
  }
  addRow();
  const read = () =>
    rows
      .filter(([name]) => name.value.trim())
      .map(([name, caption]) => ({ name: name.value.trim(), caption: caption.value.trim() || undefined }));
  return { parts: [list, button("Another class", addRow), h("p.muted", null, ABOUT_CAPTIONS)], read };
}

/** A set may keep its `own` name in another spelling. */
export function requireNewSet(name, own = null) {
  const taken = allSets().some((set) => set.name !== own && sameName(set.name, name));
  if (taken) throw new Error(`There is already a set “${name}”.`);
}

/** The server would move a class that is on its own, but it knows nothing of this browser's. */
function requireFree(concepts, set) {
  for (const { name } of concepts) {
    const owner = ownerOf(name);
    if (owner && owner.name !== set && (staysInBrowser(set) || draftOf(owner.name).held))
      throw new Error(`The concept “${name}” belongs to “${owner.name}”. Choose another name.`);
  }
}

export async function startReview() {
  const [classes, title] = [classRows(), nameInput("", false)];
  async function act() {
    await loadSets();
    const concepts = classes.read();
    const names = concepts.map(({ name }) => name).join(", ");
    const name = title.value.trim() || names.slice(0, title.maxLength);
    requireNewSet(name);
    requireFree(concepts, name);
    location.hash = linkToSet((await addClasses(name, concepts)).set);
  }
  const content = [classes.parts, field("Name of the set (optional)", title), whereKept(null)];
  await ask("Start a review", content, { Start: "primary" }, { act });
}

export async function addToSet(set) {
  const classes = classRows();
  const reopened = set.done > 0 && h("p.warning", null, "A new class opens the finished photos again.");
  async function act() {
    requireFree(classes.read(), set.name);
    await addClasses(set.name, classes.read());
  }
  await ask("Add a class", [classes.parts, reopened], { Add: "primary" }, { act });
}

/**
 * Ask for a name, and keep patches' boxes as the examples of that concept, which may exist already.
 * `marks` are { right, wrong } ids. Resolves to a link to its review with these `fields`, or to null.
 */
async function keepAsConcept({ title, word = "", caption, marks, about, fields }) {
  const name = nameInput(word);
  let link = null;
  async function act() {
    const [patches] = await Promise.all([recordsOf([...marks.right, ...marks.wrong], []), loadSets()]);
    const typed = name.value.trim();
    const owner = ownerOf(typed);
    if (!owner) requireNewSet(typed);
    const { set, concepts } = owner
      ? { ...owner, set: owner.name }
      : await addClasses(typed, [{ name: typed, caption }]);
    const concept = concepts.find((each) => sameName(each.name, typed)) ?? concepts.at(-1);
    const changes = [...patches.values()].filter(Boolean).map((patch) => ({
      photo: { ...patch, photo_id: patch.id, done: false },
      add: [judgement({ name: concept.name, box: patch.box }, marks.right.includes(patch.id))],
      remove: [],
    }));
    record(set, [], changes);
    link = linkToSet(set, fields);
  }
  const content = [
    h("p", null, about),
    field("Name", name),
    h(
      "p.muted",
      null,
      "The name of a stored concept works as a word in any caption. A name in use gets more examples.",
    ),
    whereKept(null),
  ];
  await ask(title, content, { Keep: "primary" }, { act });
  return link;
}

export function keepSearch({ word, caption, marks }) {
  const marked = sizeOf(marks);
  const about = `It starts from this caption${marked ? `, and from your ${count(marked, "mark")}` : ""}.`;
  return keepAsConcept({ title: "Keep as a concept", word, caption, marks, about, fields: { tab: "teaching" } });
}

/** With `whole`, the patch only stands for its photo. */
export async function teachFromPatch({ id }, whole) {
  const about = whole ? "Name the thing, and then draw a box around it." : "This patch is its first example.";
  const [marks, fields] = [{ right: whole ? [] : [id], wrong: [] }, whole ? { photo: id } : { tab: "teaching" }];
  const link = await keepAsConcept({ title: "Teach a concept", marks, about, fields });
  if (link) location.hash = link;
}
