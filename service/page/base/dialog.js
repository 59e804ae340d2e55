// Asking a question in a modal dialog.
import { button, fill, h, problem } from "./dom.js";

export const isAsking = () => document.querySelector("dialog.question") !== null;

/**
 * Resolves to the label of the chosen button, or to null. `choices` gives each label its style; the first is the default.
 * `act(signal)` runs before the dialog closes. If it throws, the dialog says why and keeps what was typed.
 * Meanwhile it cannot be cancelled, since a request that has left cannot be called back, unless `act` is `stoppable`.
 */
export function ask(title, content, choices, { act = () => {}, cancel = "Cancel", stoppable = false } = {}) {
  const buttons = Object.entries(choices).map(([label, kind]) => h(`button.${kind}`, { value: label }, label));
  const failure = h("div.contents");
  const canceller = button(cancel, () => dialog.close());
  const actions = h("div.row.end", null, canceller, buttons);
  const form = h("form.stack", { onsubmit }, h("h2", null, title), content, failure, actions);
  const dialog = h("dialog.question", { "aria-label": title }, form);
  const closed = new AbortController();

  async function onsubmit(event) {
    event.preventDefault();
    if (form.hasAttribute("aria-busy")) return;
    form.setAttribute("aria-busy", "true");
    canceller.disabled = !stoppable;
    fill(
      failure,
      !stoppable && h("p.muted", { role: "status" }, "Waiting for the server. This can no longer be cancelled."),
    );
    try {
      await act(closed.signal);
      dialog.close(event.submitter.value);
    } catch (error) {
      fill(failure, problem(error.message));
    }
    canceller.disabled = false;
    form.removeAttribute("aria-busy");
  }

  dialog.oncancel = (event) => canceller.disabled && event.preventDefault();

  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      if (canceller.disabled) return dialog.showModal(); // Browsers close it at a second Escape without asking.
      closed.abort();
      dialog.remove();
      resolve(dialog.returnValue || null);
    };
  });
}
