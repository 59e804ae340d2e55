// What the page knows about the server. A "serverchange" event follows each look.
import { call } from "./api.js";

const NO_SUGGESTIONS = { labels: [], folders: [], examples: [] };

/** `revision` changes with the collection, so that old results are not kept. */
export const server = { info: null, suggestions: NO_SUGGESTIONS, error: null, revision: 0 };

export async function refresh({ changed = false, quiet = false } = {}) {
  try {
    const info = await call("v1/info", { quiet });
    if (changed || JSON.stringify(info) !== JSON.stringify(server.info)) {
      server.suggestions = info.photos ? await call("v1/suggestions", { quiet }) : NO_SUGGESTIONS;
      server.revision += 1;
    }
    Object.assign(server, { info, error: null });
  } catch (error) {
    Object.assign(server, { info: null, error });
  }
  dispatchEvent(new Event("serverchange"));
}
