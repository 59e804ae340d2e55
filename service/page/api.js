// Calling the server. Paths are relative, so the page also works under a proxy's prefix.
import { askForKey, hasKey, keyHeaders } from "./key.js";

const RETRIES_WHEN_BUSY = 2;

export class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** The response, or an ApiError. If it is refused, the user is asked for `key`, unless the call is `quiet`. */
export async function request(path, { json, quiet = false, key = "a key", ...options } = {}) {
  const body = json ? JSON.stringify(json) : options.body;
  const type = json ? { "Content-Type": "application/json" } : {};
  for (let retries = 0; ;) {
    const headers = { ...type, ...keyHeaders() };
    const response = await fetch(path, { method: body ? "POST" : "GET", ...options, body, headers }).catch(() => {
      throw new ApiError(0, "The server does not answer. Is it running?");
    });
    if (response.ok) return response;
    if (response.status === 429 && retries++ < RETRIES_WHEN_BUSY) {
      await new Promise((resolve) => setTimeout(resolve, 1000 * retries));
      continue;
    }
    const answer = await response.json().catch(() => null);
    const message = answer?.error?.message ?? `The server answered with status ${response.status}.`;
    const reason = keyTrouble(response.status, message, key);
    if (!reason || quiet || !(await askForKey(reason))) throw new ApiError(response.status, reason || message);
  }
}

function keyTrouble(status, message, key) {
  if (status === 403) return `${message} This needs ${key}.`;
  if (status === 401) return hasKey() ? "The server does not accept this key." : `The server asks for ${key}.`;
  return "";
}

export const call = async (path, options) => (await request(path, options)).json();

/** Fields as a form or a query. A list repeats its name, and what is empty is left out. */
export function encode(target, fields) {
  for (const [name, value] of Object.entries(fields)) {
    target.delete(name);
    for (const one of [value ?? []].flat()) if (one !== "") target.append(name, one);
  }
  return target;
}
