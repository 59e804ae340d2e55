// Calling the server. Paths are relative, so the page also works under a proxy's prefix.
import { h } from "../base/dom.js";
import { pause } from "../base/timing.js";
import { askForKey, hasKey, keyHeaders } from "./key.js";

const RETRIES_WHEN_BUSY = 2;
const NO_ANSWER = "The server does not answer. Is it running?";
const MAYBE_DONE = "No answer came, so this may or may not have been done. It is safe to try again.";

/** `status` is 0 if nothing answered. `code` and `faults` are those of the server's error. */
class ApiError extends Error {
  constructor(status, { message, code = null, faults = [] }) {
    super(message);
    Object.assign(this, { status, code, faults });
  }

  /** The same request may succeed later. */
  get temporary() {
    return this.lost || [429, 503].includes(this.status);
  }

  /** It was not the server that answered, so it may or may not have done the work. */
  get lost() {
    return this.status === 0 || (this.status >= 500 && this.code === null);
  }
}

/**
 * The answer as { status, headers, body }, with the body as a blob, or an ApiError.
 * If the key is refused, the user is asked for one that gives `access`, unless the call is `quiet`.
 */
export async function request(path, { json, quiet = false, access = "read", ...options } = {}) {
  const body = json ? JSON.stringify(json) : options.body;
  const type = json ? { "Content-Type": "application/json" } : {};
  for (let retries = 0; ;) {
    const headers = { ...type, ...keyHeaders() };
    const answer = await exchange(path, { method: body ? "POST" : "GET", ...options, body, headers });
    if (answer.status && answer.status < 400) return answer;
    if (answer.status === 429 && retries++ < RETRIES_WHEN_BUSY) {
      await pause(1000 * retries);
      continue;
    }
    const stated = (await parse(answer).catch(() => null))?.error;
    const message = answer.status ? `The server answered with status ${answer.status}.` : NO_ANSWER;
    const error = new ApiError(answer.status, stated ?? { message });
    if (error.lost && access === "write") error.message = MAYBE_DONE;
    const reason = keyTrouble(error, access);
    if (reason) error.message = reason;
    if (!reason || quiet || !(await askForKey(reason, access))) throw error;
  }
}

async function exchange(path, options) {
  try {
    const response = await fetch(path, options);
    return { status: response.status, headers: response.headers, body: await response.blob() };
  } catch {
    return { status: 0 };
  }
}

function keyTrouble({ status, message }, access) {
  if (access === "write" && status === 403) return `${message} This needs the write key.`;
  if (status !== 401) return "";
  if (access === "write") return "This needs the write key.";
  return hasKey() ? "The server no longer accepts your key." : "The server asks for a key.";
}

export async function parse({ body }) {
  try {
    return JSON.parse(await body.text());
  } catch {
    throw new ApiError(0, { message: NO_ANSWER }); // It was cut off, or a proxy answered in the server's place.
  }
}

export const call = async (path, options) => parse(await request(path, options));

/** What is not there counts as deleted, since it may have gone in a try whose answer was lost. */
export const remove = (path) =>
  request(path, { method: "DELETE", access: "write" }).catch(
    (error) => error.code === "not_found" || Promise.reject(error),
  );

export const isUnfinished = (job) => ["queued", "running"].includes(job.status);

/** Save an answer as a file, by default under the server's name for it. A plain link could not send the key. */
export async function download(path, name, signal) {
  const { headers, body } = await request(path, { signal });
  signal?.throwIfAborted();
  const href = URL.createObjectURL(body);
  h("a", { href, download: name ?? /filename="?([^";]+)/.exec(headers.get("Content-Disposition"))[1] }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Fields as a form or a query. A list repeats its name, and what is empty is left out. */
export function encode(target, fields) {
  for (const [name, value] of Object.entries(fields)) {
    const values = [value ?? []].flat().filter((one) => one !== "");
    if (values.length === 1) {
      target.set(name, values[0]); // Keeps its place, so that an unchanged address stays the same text.
    } else {
      target.delete(name);
      for (const one of values) target.append(name, one);
    }
  }
  return target;
}

export const withQuery = (path, fields) => `${path}?${encode(new URLSearchParams(), fields)}`;

/** The path of a photo under one of the API's lists, such as "photos". */
export const photoPath = (list, { root, image }) =>
  `v1/${list}/${[root, ...image.split("/")].map(encodeURIComponent).join("/")}`;
