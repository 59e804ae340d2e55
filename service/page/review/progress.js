// How far a review has got: each class's estimates, and which photo to look at next.
import { pause } from "../base/timing.js";
import { call } from "../server/api.js";
import { retrying, server } from "../server/state.js";
import { announce, reviewOf } from "./drafts.js";

const QUEUED = 30;
const SHARED_AMONG = 10; // While others review too, each takes one of this many photos, so that they rarely meet.
const LONGEST_REST = 3000;
const reviews = new Map();

/** `state` is the server's last answer, or `error` its refusal. The rest is the work of this file. */
export function progressOf(set) {
  const start = {
    state: null,
    error: null,
    due: false,
    running: false,
    passed: new Set(),
    own: 0,
    others: null,
    at: 0,
  };
  return reviews.get(set) ?? reviews.set(set, start).get(set);
}

export const forgetProgress = (set) => reviews.delete(set);

/** The server scores every patch for this, so one request runs at a time, and it rests for as long as it took. */
export async function measure(set) {
  const progress = Object.assign(progressOf(set), { due: true });
  if (progress.running) return;
  progress.running = true;
  while (progress.due) {
    const started = performance.now();
    await retrying(() => load(set, progress), Boolean).catch((error) => Object.assign(progress, { error }));
    announce();
    await pause(Math.min(performance.now() - started, LONGEST_REST));
  }
  progress.running = false;
}

async function load(set, progress) {
  progress.due = false;
  const [own, k] = [progress.own, Math.min(QUEUED + progress.passed.size, server.info.limits.k)];
  const state = await call("v1/review", { json: { ...reviewOf(set), k } });
  const others = state.done - own; // Photos that were finished elsewhere.
  if (others > (progress.others ?? others)) progress.at = Math.floor(Math.random() * SHARED_AMONG);
  Object.assign(progress, { state, error: null, others });
  // Only skipped photos are left, so they come round again.
  if (!progress.due && !nextPhoto(set)) progress.passed.clear();
}

/** The most doubtful photo that the user has neither finished nor skipped, other than the one with that key. */
export function nextPhoto(set, key = null) {
  const { state, passed, at } = progressOf(set);
  const left = state?.photos.filter((photo) => !passed.has(photo.key) && photo.key !== key) ?? [];
  return left[at % left.length];
}

export function skipPhoto(set, { key }) {
  progressOf(set).passed.add(key);
  if (!nextPhoto(set)) measure(set);
}

addEventListener("judged", ({ detail: { set, photo, change } }) => {
  if (change.done === undefined) return;
  const progress = progressOf(set);
  progress.own += change.done - photo.done;
  progress.passed[change.done ? "add" : "delete"](photo.key);
  measure(set);
});
addEventListener("reviewrefused", ({ detail: { set, notes } }) => {
  for (const { key } of notes) progressOf(set).passed.delete(key);
  measure(set);
});
