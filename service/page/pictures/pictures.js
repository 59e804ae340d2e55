// Pictures are fetched by script, since an <img> cannot send a key or tell why it failed.
import { fill, h } from "../base/dom.js";
import { request } from "../server/api.js";
import { retrying } from "../server/state.js";

export const PREVIEW_PIXELS = 1280; // Up to this size the server need not decode the original.
const AT_ONCE = 4; // Of a browser's six connections, some stay free for the next search.
const TILE_PIXELS = devicePixelRatio > 1 ? 512 : 320;
const waiting = [];
const unused = new FinalizationRegistry((url) => URL.revokeObjectURL(url));
const loaders = new WeakMap();
const nearing = new IntersectionObserver(loadNear, { rootMargin: "100%" });
let loading = 0;

/** Resolves once the picture is decoded, so that it appears at once. */
export async function imageOf(blob, alt = "") {
  const image = h("img", { alt, src: URL.createObjectURL(blob), draggable: false });
  unused.register(image, image.src);
  await image.decode().catch(() => {}); // Browsers refuse when many are decoded together, and still show them.
  return image;
}

/** A patch's "image" or its whole "photo". */
export async function fetchPicture(id, kind, size) {
  return imageOf((await request(`v1/patches/${id}/${kind}?size=${size}`, { quiet: true })).body);
}

/** Put a larger picture of the patch's photo in the place of `image`, if it can be had. */
export async function sharpenPhoto(image, id, size) {
  const sharp = await fetchPicture(id, "photo", size).catch(() => null);
  if (sharp) image.replaceWith(Object.assign(sharp, { alt: image.alt }));
}

/** A frame that gets its picture once it is near the screen. */
export function thumbnail(id, kind = "image", size = TILE_PIXELS) {
  const frame = h("span.frame");
  const picture = () => inTurn(() => frame.isConnected && fetchPicture(id, kind, size));
  const onFailure = (error) => {
    // Without a code, it was not the server that answered.
    fill(frame, error.code ? missing(error) : h("span.coming.working", { role: "img", "aria-label": "Loading" }));
    return frame.isConnected;
  };
  let running = false;
  loaders.set(frame, async () => {
    if (running) return;
    running = true;
    const content = await retrying(picture, onFailure).catch(missing);
    running = false;
    fill(frame, content);
    if (!content) nearing.observe(frame); // It had left the page by its turn, and may come back.
  });
  nearing.observe(frame);
  return frame;
}

function missing({ code, message }) {
  const text = code === "changed" ? "Changed on disk" : "No picture";
  return h("span.missing", { title: message.replaceAll("`", "") }, text);
}

function loadNear(entries) {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
    nearing.unobserve(target);
    loaders.get(target)();
  }
}

async function inTurn(work) {
  if (loading < AT_ONCE) loading += 1;
  else await new Promise((resolve) => waiting.push(resolve));
  try {
    return await work();
  } finally {
    if (waiting.length) waiting.shift()();
    else loading -= 1;
  }
}

/** Place an outline over a photo of that width and height. */
export function placeBox(outline, [x1, y1, x2, y2], width, height) {
  const shares = { left: x1 / width, top: y1 / height, width: (x2 - x1) / width, height: (y2 - y1) / height };
  for (const [name, share] of Object.entries(shares)) outline.style[name] = `${100 * share}%`;
  return outline;
}

// A photo that was missing or changed may be in order after the next `wordpatch index`.
addEventListener("serverchange", () => {
  for (const { parentElement: frame } of document.querySelectorAll(".frame > .missing")) {
    if (loaders.has(frame)) nearing.observe(frame);
  }
});
