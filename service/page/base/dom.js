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
export const checkField = (label, input) => h("label.check", null, input, label);
export const option = (value, label = value) => h("option", { value }, label);
/** The server's messages put commands between backticks. */
export const prose = (message) => message.split("`").map((part, at) => (at % 2 ? h("code", null, part) : part));
export const problem = (message) => h("p.problem", { role: "alert" }, prose(message));
export const quote = (text) => h("q", null, h("bdi", null, text));
export const facts = (rows) =>
  h("dl.facts", null, present(Object.entries(rows).map(([name, value]) => value && fact(name, value))));
const fact = (name, value) => [h("dt", null, name), h("dd", null, h("bdi", null, value))];

/** Make `nodes` the children, without moving the one that has the focus, which would lose it. */
export function arrange(parent, nodes) {
  const wanted = new Set(nodes);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  let next = parent.firstElementChild;
  for (const node of nodes) {
    if (node === next || node.contains(document.activeElement)) {
      while (next !== node) next = takeOut(next);
      next = node.nextElementSibling;
    } else {
      parent.insertBefore(node, next);
    }
  }
}

function takeOut(node) {
  const next = node.nextElementSibling;
  node.remove();
  return next;
}

let toastTimer;
export function toast(message) {
  const element = document.getElementById("toast");
  fill(element, prose(message));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => element.replaceChildren(), 5000);
}

export const toastError = (error) => toast(error.message);
