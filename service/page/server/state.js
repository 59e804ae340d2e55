// What the page knows about the server, kept up to date by polling. A "serverchange" event follows each change.
import { call } from "./api.js";

const POLL = 1500;
const LONGEST_ANSWER = 45_000; // The server holds its answer for a while if it is loading models.
const MOST_POLLS_BETWEEN_TRIES = 16;
const NO_SUGGESTIONS = { labels: [], folders: [], examples: [] };

/**
 * `revision` changes with the collection, and whatever was loaded from it is then loaded again.
 * While the server is away, `error` is set and `info` is the last that it gave.
 */
export const server = { info: null, suggestions: NO_SUGGESTIONS, error: null, revision: 0 };

const answers = new EventTarget();
let [timer, polls, suggested] = [null, 0, null];

/** Ask the server now, and then again every so often while the page is seen. */
export async function refresh({ quiet = true } = {}) {
  clearTimeout(timer);
  const poll = ++polls;
  const signal = quiet ? AbortSignal.timeout(LONGEST_ANSWER) : null;
  const [info, error] = await call("v1/info", { quiet, signal }).then(
    (answer) => [answer, null],
    (failure) => [failure.temporary || failure.status >= 500 ? server.info : null, failure],
  );
  if (poll !== polls) return;
  const changed = JSON.stringify(info) !== JSON.stringify(server.info);
  if (changed || error?.message !== server.error?.message)
    announce({ info, error, revision: server.revision + changed });
  if (!error) {
    answers.dispatchEvent(new Event("answer"));
    await suggest();
  }
  if (poll === polls && error?.status !== 401 && !document.hidden) timer = setTimeout(refresh, POLL);
}

function announce(news) {
  Object.assign(server, news);
  dispatchEvent(new Event("serverchange"));
}

async function suggest() {
  const { info, revision } = server;
  if (suggested === revision) return;
  const suggestions = info.photos ? await call("v1/suggestions", { quiet: true }).catch(() => null) : NO_SUGGESTIONS;
  if (!suggestions || revision !== server.revision) return;
  suggested = revision;
  announce({ suggestions });
}

/** Run `work`, and after a temporary failure again once the server answers. `onFailure` returns false to give up. */
export async function retrying(work, onFailure) {
  for (let wait = 1; ; wait = Math.min(2 * wait, MOST_POLLS_BETWEEN_TRIES)) {
    try {
      return await work();
    } catch (error) {
      if (!error.temporary || onFailure(error) === false) throw error;
    }
    for (let poll = 0; poll < wait; poll += 1) {
      await new Promise((resolve) => answers.addEventListener("answer", resolve, { once: true }));
    }
  }
}

document.addEventListener("visibilitychange", () => document.hidden || refresh());
