// How far a review has got: each class's estimates, and which photo to look at next.
import { pause } from "../base/timing.js";
import { call } from "../server/api.js";
import { retrying, server } from "../server/state.js";
import { announce, reviewOf } from "./drafts.js";

const QUEUED = 30;
const SHARED_AMONG = 10; // While others review too, each takes one of this many photos, so that they rarely meet.
const [QUICK, LONGEST_REST] = [1000, 3000]; // Milliseconds.
const reviews = new Map();

export function progressOf(set) {
  const start = {
    state: null, // The server's last answer,
    error: null, // or its refusal.
    quick: false,
    running: false,
    due: false, // It must be asked again.
    passed: new Set(), // The keys of the photos that this tab has finished or skipped.
    own: 0, // How many photos were finished in this tab,
    others: null, // and how many elsewhere.
    at: 0, // The place in the queue from which the next photo is taken.
  };
  return reviews.get(set) ?? reviews.set(set, start).get(set);
}

export const forgetProgress = (set) => reviews.delete(set);

/** The server may score every patch for this, so one request runs at a time, and it rests for as long as it took. */
export async function measure(set) {
  const progress = Object.assign(progressOf(set), { due: true });
  if (progress.running) return;
  progress.running = true;
  while (progress.due) {
    const started = performance.now();
    await retrying(() => load(set, progress), Boolean).catch((error) => Object.assign(progress, { error }));
    const took = performance.now() - started;
    progress.quick = took < QUICK;
    announce();
    await pause(Math.min(took, LONGEST_REST));
  }
  progress.running = false;
}

async function load(set, progress) {
  progress.due = false;
  const [own, k] = [progress.own, Math.min(QUEUED + progress.passed.size, server.info.limits.k)];
  const state = await call("v1/review", { json: { ...reviewOf(set), k } });
  const others = state.done - own;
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
