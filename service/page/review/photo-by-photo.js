// Going through a review's photos, the most doubtful first. The address names the one that is open.
import { fill, h, problem } from "../base/dom.js";
import { timeInVideo } from "../base/format.js";
import { turns, whenChanged } from "../base/timing.js";
import { address, amend, go, wholeNumberIn } from "../navigation/address.js";
import { fetchPicture, PREVIEW_PIXELS } from "../pictures/pictures.js";
import { call } from "../server/api.js";
import { retrying } from "../server/state.js";
import { namesOf } from "./classes.js";
import { reviewOf } from "./drafts.js";
import { editorControls } from "./editor-controls.js";
import { boxEditor } from "./editor.js";
import { judge } from "./judging.js";
import { nextPhoto, progressOf, skipPhoto } from "./progress.js";

const LEAST_PROPOSED = 0.02;
const pictures = new Map(); // From a photo's id to its picture: the open one, and the next.
const nextTurn = turns();
let [set, photo, image] = [null, null, null];
let [trail, picked, reloads] = [[], null, 0]; // The photos seen before, and the one that the queue last gave.

const editor = boxEditor(() => controls.update(set, photo));
const controls = editorControls(editor, { finish, reopen, skip, previous, hasPrevious: () => trail.length > 0 });
const [title, cover] = [h("p.photo-name"), h("div.cover.stack")];
const stage = h("div.board", null, editor.board.element, title, controls.zoom, cover);
export const element = h("div.stack.editing", null, stage, controls.element, editor.spoken);
export const strip = h("div", null, controls.proposing, editor.strip);
export const { keys } = controls;

const openId = () => wholeNumberIn(address(), "photo", 0);

function leave() {
  trail.push(openId());
  go({ photo: null, box: null });
}

function finish() {
  editor.acceptLikely(true);
  leave();
}

function skip() {
  if (openId() === null) return;
  skipPhoto(set.name, photo ?? picked ?? {});
  leave();
}

function previous() {
  if (trail.length) go({ photo: trail.pop(), box: null });
}

function reopen() {
  judge(set.name, photo, { done: false });
  reload();
}

function reload() {
  reloads += 1;
  dispatchEvent(new Event("addresschange"));
}

function pictureOf(id) {
  if (!pictures.has(id)) {
    const forget = (error) => pictures.delete(id) && Promise.reject(error);
    pictures.set(id, fetchPicture(id, "photo", PREVIEW_PIXELS).catch(forget));
  }
  return pictures.get(id);
}

function cloak(...content) {
  fill(cover, content);
  cover.hidden = !content.length;
  title.hidden = !photo;
  editor.show(set, photo, image);
}

const load = whenChanged(async (name, id) => {
  const isWanted = nextTurn();
  photo = null;
  if (id === null) return;
  cloak(h("p.working", null, "Opening the photo"));
  const json = () => ({ ...reviewOf(name), photo: { patch_id: id }, min_probability: LEAST_PROPOSED });
  const both = () => Promise.all([call("v1/review/photo", { json: json() }), pictureOf(id)]);
  const [answer, picture] = await retrying(both, isWanted).catch((error) => [{ error }]);
  if (!isWanted()) return;
  if (answer.error) return cloak(problem(answer.error.message));
  if (answer.done && answer.key === picked?.key) {
    skipPhoto(name, answer); // Someone else has just finished it.
    return amend({ photo: null });
  }
  [photo, image, picked] = [answer, picture, null];
  if (!photo.width) Object.assign(photo, { width: image.naturalWidth, height: image.naturalHeight });
  const when = photo.time !== null && ` at ${timeInVideo(photo.time)}`;
  fill(title, h("bdi", null, photo.image), when, photo.done && h("strong", null, " · finished"));
  cloak();
  // So that Enter finishes the photo, and does not follow the link that led here.
  if (document.activeElement.matches("body, a")) {
    editor.board.element.focus({ preventScroll: true });
    element.scrollIntoView({ block: "nearest" });
  }
  if (address().has("box")) editor.choose(address().get("box").split(",").map(Number));
  prefetch();
});

function prefetch() {
  const next = photo && nextPhoto(set.name, photo.key);
  for (const id of pictures.keys()) if (![openId(), next?.photo_id].includes(id)) pictures.delete(id);
  if (next) pictureOf(next.photo_id).catch(() => {}); // Its own turn says why.
}

function withoutPhoto() {
  const { state, error } = progressOf(set.name);
  if (error) return problem(error.message);
  if (state?.unfinished !== 0) return h("p.working", null, "Finding the most doubtful photo");
  return [
    h("h2", null, "Every photo is finished"),
    h("p", null, "Download the set, or look through the finished ones."),
  ];
}

/** With null, another tab or view is shown. */
export function update(shownSet) {
  element.hidden = strip.hidden = keys.hidden = !shownSet;
  if (!shownSet) return load(null, null);
  if (shownSet.name !== set?.name) trail = [];
  set = shownSet;
  if (openId() === null && (picked = nextPhoto(set.name))) return amend({ photo: picked.photo_id });
  load(set.name, openId(), namesOf(set), reloads);
  if (openId() === null) cloak(withoutPhoto());
  else editor.show(set, photo, image);
  prefetch();
}

addEventListener("judged", ({ detail }) => {
  if (!detail.undone || element.hidden) return;
  if (detail.photo.key !== photo?.key) {
    picked = null;
    if (trail.at(-1) === detail.photo.photo_id) trail.pop();
    go({ photo: detail.photo.photo_id, box: null });
  } else if (detail.change.done !== undefined) reload();
});
// The user must see the other reviewer's boxes before judging on.
addEventListener(
  "reviewrefused",
  ({ detail }) => detail.notes.some(({ key }) => photo && key === photo.key) && reload(),
);
