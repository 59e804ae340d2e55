// Loading a search's hits, and the patches that keep their slots among them.
import { call } from "../server/api.js";
import { server } from "../server/state.js";

/** The first `count` hits. `ask({ k, offset })` gives a page of them. */
export async function firstHits(ask, count) {
  const started = performance.now();
  const hits = new Map(); // The collection may change between two pages.
  let [answer, offset] = [null, 0];
  while (offset !== null && offset < count) {
    answer = await ask({ k: Math.min(count - offset, server.info.limits.k), offset });
    for (const hit of answer.patches) hits.set(hit.id, hit);
    offset = answer.next_offset;
  }
  return { ...answer, patches: [...hits.values()], more: offset !== null, milliseconds: performance.now() - started };
}

/** From each id to its record: the one in `known`, or else the server's. A patch that was removed has null. */
export async function recordsOf(ids, known, signal) {
  const records = new Map(known.map((record) => [record.id, record]));
  const gone = (error) => (error.status === 404 ? null : Promise.reject(error));
  const entry = async (id) => [id, records.get(id) ?? (await call(`v1/patches/${id}`, { signal }).catch(gone))];
  return new Map(await Promise.all(ids.map(entry)));
}
