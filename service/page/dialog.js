// Asking a question in a modal dialog.
import { button, h } from "./dom.js";

/** Resolves to whether the user agreed. */
export function ask(title, content, agree, kind = "primary") {
  const actions = h(
    "div.row.end",
    null,
    button("Cancel", () => dialog.close()),
    h(`button.${kind}`, { value: "agreed" }, agree),
  );
  const form = h("form.stack", { method: "dialog" }, h("h2", null, title), content, actions);
  const dialog = h("dialog.question", { "aria-label": title }, form);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "agreed");
    };
  });
}
