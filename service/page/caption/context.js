// The slider that says how much the rest of the caption counts.
import { h } from "../base/dom.js";
import { debounced, whenChanged } from "../base/timing.js";
import { numberIn, refine } from "../navigation/address.js";
import { server } from "../server/state.js";

export function contextSlider(suffix, name) {
  const weighed = debounced((value) => refine({ [`context${suffix}`]: value === 1 ? null : value }, "context"), 120);
  const label = `Context of the ${name.toLowerCase()}`;
  const slider = h("input", { type: "range", min: 0, max: 4, step: 0.25, "aria-label": label });
  const figure = h("span.figure", { "aria-hidden": "true" });
  const element = h("label.context", { title: "How much the rest of the caption counts" }, "Context", slider, figure);
  const set = (value) => ([slider.value, figure.textContent] = [value, `${value}×`]);
  const follow = whenChanged(set); // Other changes of the address must not put back a slider that is being moved.
  slider.oninput = () => {
    set(slider.valueAsNumber);
    weighed(slider.valueAsNumber);
  };

  function update(fields) {
    element.hidden = !server.info.probe.context;
    const weight = (element.hidden ? null : numberIn(fields, `context${suffix}`, 0, 4)) ?? 1;
    follow(weight);
    return weight;
  }

  return { element, update };
}
