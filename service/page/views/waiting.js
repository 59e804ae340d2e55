// In place of a view, while the server cannot search: why, and what to do.
import { button, fill, h, prose } from "../base/dom.js";
import { command } from "../base/format.js";
import { whenChanged } from "../base/timing.js";
import { refresh, server } from "../server/state.js";

const CLOSING_COMMAND = /(?<=\.) [^.`]*: `[^`]*`$/; // A last sentence that the steps below would repeat.

export const element = h("section.notice.stack");

const steps = (what, ...lines) => [h("h2", null, what), h("pre", null, lines.join("\n"))];
const watching = () => h("p.muted.working", null, "This page goes on by itself when the server is ready.");

function advice(info, error) {
  if (error?.status === 401) {
    const enter = button("Enter the key", () => refresh({ quiet: false }), "primary");
    return ["These photos need a key", error.message, enter];
  }
  if (!info) return ["The server cannot be reached", error.message, watching()];
  const here = (words) => command(words, info.collection);
  if (info.revision === null || (info.space && !info.photos)) {
    return [
      "No photos yet",
      info.message.replace(CLOSING_COMMAND, ""),
      info.writable && h("a.button.primary", { href: "#view=collection" }, "Add photos here"),
      steps("Index a folder", here("index ~/Pictures")),
      steps("With Compose", "docker compose run --rm index"),
      watching(),
    ];
  }
  if (info.loading) return ["The server is getting ready", info.message, watching()];
  if (info.probe || !info.message.includes("wordpatch train"))
    return ["The server cannot search", info.message, watching()];
  return [
    "One step is left",
    info.message,
    steps("Train a probe on captions", here("captions captions.json"), here("train")),
    steps("With Compose", "docker compose run --rm train"),
    watching(),
  ];
}

const draw = whenChanged(() => {
  const [title, message, ...rest] = advice(server.info, server.error);
  fill(element, h("h1", null, title), h("p", null, prose(message)), rest);
});

/** Not at every change of the collection, which would undo the selecting of a command. */
export const update = () => draw(server.info?.message, server.info?.photos > 0, server.error?.message);
