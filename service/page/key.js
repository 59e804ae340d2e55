// The API key. It travels in a header, never in a URL.
import { ask } from "./dialog.js";
import { field, h } from "./dom.js";
import { recall, remember } from "./storage.js";

let key = recall("key");
let asking = null;

export const hasKey = () => key !== "";

export function keyHeaders() {
  // A header holds bytes, and the server compares UTF-8.
  return key ? { Authorization: `Bearer ${String.fromCharCode(...new TextEncoder().encode(key))}` } : {};
}

/** Resolves to whether the key was set. Requests that are refused together share one dialog. */
export function askForKey(reason) {
  asking ??= prompt(reason).finally(() => (asking = null));
  return asking;
}

async function prompt(reason) {
  const input = h("input", { type: "password", autocomplete: "off" });
  const forever = h("input", { type: "checkbox" });
  const content = [
    h("p", null, reason),
    field("Key", input),
    h("label.check", null, forever, "Keep it on this device"),
  ];
  if (!(await ask("API key", content, "Use this key"))) return false;
  key = input.value.trim();
  remember("key", key, { forever: forever.checked });
  return true;
}
