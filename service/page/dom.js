// Building elements. A string always becomes a text node, so users' text can never become markup.

const present = (children) => children.flat(Infinity).filter((child) => child instanceof Node || child);

/** h("button.primary", { onclick, "aria-label": "Go" }, "text", child). Children that are falsy are left out. */
export function h(selector, properties, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  element.append(...present(children));
  for (const [name, value] of Object.entries(properties ?? {})) {
    if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (/-|^(role|list)$/.test(name)) element.setAttribute(name, value);
    else element[name] = value;
  }
  return element;
}

export const fill = (element, ...children) => element.replaceChildren(...present(children));
export const button = (label, onclick, kind = "plain") => h(`button.${kind}`, { type: "button", onclick }, label);
export const field = (label, ...controls) => h("label.field", null, h("span", null, label), controls);
export const option = (value, label = value) => h("option", { value }, label);
export const problem = (message) => h("p.problem", { role: "alert" }, message);
export const facts = (rows) =>
  h("dl.facts", null, present(Object.entries(rows).map(([name, value]) => value && fact(name, value))));
const fact = (name, value) => [h("dt", null, name), h("dd", null, h("bdi", null, value))];

export const count = (number, one, many = `${one}s`) => `${number.toLocaleString("en")} ${number === 1 ? one : many}`;
export const percent = (share, digits = 0) => `${(100 * share).toFixed(digits)}%`;

let toastTimer;
export function toast(message) {
  const element = document.getElementById("toast");
  element.textContent = message;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => element.replaceChildren(), 5000);
}

/** A function that runs `work` once the calls have paused. `.now()` does not wait, and `.cancel()` drops it. */
export function debounced(work, milliseconds) {
  let timer;
  const cancel = () => clearTimeout(timer);
  const later = (...values) => {
    cancel();
    timer = setTimeout(work, milliseconds, ...values);
  };
  const now = () => {
    cancel();
    work();
  };
  return Object.assign(later, { cancel, now });
}
