// Pictures are fetched by script, since an <img> cannot send a key or tell why it failed.
import { request } from "./api.js";
import { h } from "./dom.js";

const AT_ONCE = 4; // Of a browser's six connections, some stay free for the next search.
const waiting = [];
const unused = new FinalizationRegistry((url) => URL.revokeObjectURL(url));
const loaders = new WeakMap();
const nearing = new IntersectionObserver(enqueue, { rootMargin: "100%" });
let loading = 0;

export function imageOf(blob, alt) {
  const image = h("img", { alt, src: URL.createObjectURL(blob), draggable: false });
  unused.register(image, image.src);
  return image;
}

/** A patch's "image" or its whole "photo". */
export async function fetchPicture(id, kind, size, alt = "") {
  const response = await request(`v1/patches/${id}/${kind}?size=${size}`, { quiet: true });
  return imageOf(await response.blob(), alt);
}

/** A frame that gets its picture once it is near the screen, if it is still on the page when its turn comes. */
export function thumbnail(id, kind = "image", alt = "") {
  const frame = h("span.frame");
  loaders.set(frame, async () => {
    if (!frame.isConnected) return;
    const missing = (error) => h("span.missing", { title: error.message }, "No picture");
    frame.append(await fetchPicture(id, kind, devicePixelRatio > 1 ? 512 : 320, alt).catch(missing));
  });
  nearing.observe(frame);
  return frame;
}

function enqueue(entries) {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
    nearing.unobserve(target);
    waiting.push(loaders.get(target));
    work();
  }
}

async function work() {
  if (loading === AT_ONCE) return;
  loading += 1;
  while (waiting.length) await waiting.shift()();
  loading -= 1;
}

/** Place an outline over a photo of that width and height. */
export function placeBox(outline, [x1, y1, x2, y2], width, height) {
  const shares = { left: x1 / width, top: y1 / height, width: (x2 - x1) / width, height: (y2 - y1) / height };
  for (const [name, share] of Object.entries(shares)) outline.style[name] = `${100 * share}%`;
  return outline;
}
