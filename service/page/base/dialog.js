// Asking a question in a modal dialog.
import { button, fill, h, problem } from "./dom.js";

export const isAsking = () => document.querySelector("dialog.question") !== null;

/**
 * Resolves to the label of the chosen button, or to null. `choices` gives each label its style; the first is the default.
 * `act(signal)` runs before the dialog closes. If it throws, the dialog says why and keeps what was typed.
 */
export function ask(title, content, choices, { act = () => {}, cancel = "Cancel" } = {}) {
  const buttons = Object.entries(choices).map(([label, kind]) => h(`button.${kind}`, { value: label }, label));
  const failure = h("div.contents");
  const actions = h(
    "div.row.end",
    null,
    button(cancel, () => dialog.close()),
    buttons,
  );
  const form = h("form.stack", { onsubmit }, h("h2", null, title), content, failure, actions);
  const dialog = h("dialog.question", { "aria-label": title }, form);
  const closed = new AbortController();

  async function onsubmit(event) {
    event.preventDefault();
    if (form.hasAttribute("aria-busy")) return;
    form.setAttribute("aria-busy", "true");
    fill(failure);
    try {
      await act(closed.signal);
      dialog.close(event.submitter.value);
    } catch (error) {
      fill(failure, problem(error.message));
    }
    form.removeAttribute("aria-busy");
  }

  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      closed.abort();
      dialog.remove();
      resolve(dialog.returnValue || null);
    };
  });
}
