// The API key. It travels in a header, never in a URL.
import { ask } from "../base/dialog.js";
import { checkField, field, h } from "../base/dom.js";
import { recall, remember } from "../base/storage.js";

let key = recall("key");
let asking = null;

export const hasKey = () => key !== "";

export function keyHeaders(text = key) {
  // A header holds bytes, and the server compares UTF-8.
  return text ? { Authorization: `Bearer ${String.fromCharCode(...new TextEncoder().encode(text))}` } : {};
}

/**
 * Ask for a key that gives `access`. Resolves to whether the key changed, which it does only to one that works.
 * Requests that are refused together share one dialog.
 */
export function askForKey(reason, access, { forgettable = false } = {}) {
  asking ??= prompt(reason, access, forgettable).finally(() => (asking = null));
  return asking;
}

async function prompt(reason, access, forgettable) {
  const input = h("input", { type: "password", autocomplete: "off", required: !forgettable });
  const forever = h("input", { type: "checkbox" });
  const content = [
    h("p", null, reason, forgettable && " Leave the field empty to forget your key."),
    field("Key", input),
    checkField("Keep it on this device", forever),
  ];

  async function act(signal) {
    const typed = input.value.trim();
    input.select();
    if (typed) await check(typed, access);
    signal.throwIfAborted();
    key = typed;
    remember("key", key, { forever: forever.checked });
  }

  return (await ask("API key", content, { "Use this key": "primary" }, { act, stoppable: true })) !== null;
}

async function check(text, access) {
  const response = await fetch("v1/info", { headers: keyHeaders(text) }).catch(() => null);
  if (!response?.ok && response?.status !== 401)
    throw new Error("The server does not answer, so it cannot check the key.");
  const info = await response.json();
  const kept = hasKey() ? " Your earlier key is kept." : "";
  if (!info.key_valid) throw new Error(`The server does not accept this key.${kept}`);
  if (access === "write" && info.access !== "write") throw new Error("This key may only read.");
}
