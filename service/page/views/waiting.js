// In place of a view, while the server cannot search: why, and what to do.
import { button, fill, h } from "../dom.js";
import { refresh, server } from "../server.js";

export const element = h("section.notice.stack");
let shown = null;

const command = (what, ...lines) => [h("h2", null, what), h("pre", null, lines.join("\n"))];
const watching = () => h("p.muted", null, "This page goes on by itself when the server is ready.");

function advice({ info, error }) {
  if (error?.status === 401) {
    return ["These photos need a key", error.message, button("Enter the key", () => refresh(), "primary")];
  }
  if (error) return ["The server cannot be reached", error.message, watching()];
  const upload = info.writable && h("a.button.primary", { href: "#view=collection" }, "Add photos here");
  if (!info.space) {
    const index = command("Index a folder", "wordpatch index ~/Pictures");
    return [
      "No photos yet",
      info.message,
      upload,
      index,
      command("With Compose", "docker compose run --rm index"),
      watching(),
    ];
  }
  const train = command("Train a probe on captions", "wordpatch captions captions.json", "wordpatch train");
  return [
    "One step is left",
    info.message,
    train,
    command("With Compose", "docker compose run --rm train"),
    watching(),
  ];
}

export function update() {
  const state = JSON.stringify([server.info, server.error?.message]);
  if (state === shown) return;
  shown = state;
  const [title, message, ...rest] = advice(server);
  fill(element, h("h1", null, title), h("p", null, message), rest);
}
