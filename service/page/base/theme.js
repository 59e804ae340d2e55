// Light or dark: the system's, until the user chooses the other.
import { recall, remember } from "./storage.js";

const system = matchMedia("(prefers-color-scheme: dark)");
const button = document.getElementById("theme");
const preferred = () => (system.matches ? "dark" : "light");
const opposite = () => (document.documentElement.dataset.theme === "dark" ? "light" : "dark");

function show(theme = recall("theme") || preferred()) {
  document.documentElement.dataset.theme = theme;
  button.title = `Switch to the ${opposite()} theme`;
  button.setAttribute("aria-label", button.title);
}

button.addEventListener("click", () => {
  const theme = opposite();
  remember("theme", theme === preferred() ? "" : theme, { forever: true });
  show(theme);
});
system.addEventListener("change", () => show());
show();
