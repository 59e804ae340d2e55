// One query: its caption, its word and the weight of its context. `suffix` tells two apart in the address.
import { go, numberIn } from "./address.js";
import { debounced, h } from "./dom.js";
import { server } from "./server.js";
import { wordPicker } from "./word-picker.js";
import { find, guess, length, parseSpan, slice } from "./words.js";

const TYPING_PAUSE = 250;

export function captionForm(suffix, name, onQuery) {
  let [caption, span] = ["", null];
  let guessed = true; // A guess follows the typing; a word that the user chose stays.
  let addressed = null; // The caption and span that the address last held.

  const publish = (gesture) => {
    addressed = `${caption}\n${span ?? ""}`;
    go({ [`caption${suffix}`]: caption, [`span${suffix}`]: span?.join(), [`word${suffix}`]: null }, gesture);
  };
  const typed = debounced(() => element.isConnected && publish("typing"), TYPING_PAUSE);
  // With the value as it was set: another change of the address may put the slider back meanwhile.
  const weighed = debounced((value) => go({ [`context${suffix}`]: value === 1 ? null : value }, "context"), 120);
  const weight = () => slider.valueAsNumber;

  const input = h("input.caption", {
    type: "text",
    dir: "auto",
    autocomplete: "off",
    autocapitalize: "none",
    enterKeyHint: "search",
    placeholder: suffix ? "Type another caption" : "Type a caption: he swings a bat",
    "aria-label": name,
    oninput: edit,
    onkeydown(event) {
      if (event.key !== "Enter" || event.isComposing) return;
      typed.now();
      picker.focus();
    },
  });
  const picker = wordPicker(`Words of the ${name.toLowerCase()}`, (picked, gesture) => {
    [span, guessed] = [picked, false];
    typed.cancel();
    show();
    publish(gesture);
  });
  const slider = h("input", {
    type: "range",
    min: 0,
    max: 4,
    step: 0.25,
    "aria-label": `Context of the ${name.toLowerCase()}`,
  });
  const shown = h("span.figure", { "aria-hidden": "true" });
  slider.oninput = () => {
    show();
    weighed(weight());
  };
  const title = "How much the rest of the caption counts";
  const context = h("label.context", { title }, "Context", slider, shown);
  const hint = h("div.row.spread.muted", null, h("span", null, "Click a word, or drag over a phrase."), context);
  const element = h("div.query", null, input, picker.element, hint);

  function edit() {
    const kept = span && !guessed && slice(caption, ...span);
    const bracketed = /\[([^[\]]*[^[\]\s][^[\]]*)\]/.exec(input.value); // As on the command line.
    if (bracketed) {
      const start = length(input.value.slice(0, bracketed.index));
      span = [start, start + length(bracketed[1])];
      input.setRangeText(bracketed[1], bracketed.index, bracketed.index + bracketed[0].length);
    } else {
      span = kept ? find(input.value, kept, span[0]) : null;
    }
    settle(input.value, span);
    show();
    typed();
  }

  function settle(text, chosen) {
    [caption, span, guessed] = [text, chosen ?? guess(text, server.suggestions.labels), !chosen];
  }

  function show() {
    picker.show(caption, span);
    hint.hidden = !span;
    shown.textContent = `${weight()}×`;
  }

  function update(fields) {
    const [text, numbers] = [fields.get(`caption${suffix}`) ?? "", fields.get(`span${suffix}`) ?? ""];
    const word = fields.get(`word${suffix}`) ?? "";
    const asked = parseSpan(numbers, text) ?? find(text, word);
    // Otherwise the address has nothing new, and must not undo what was typed since.
    if (addressed !== `${text}\n${asked ?? ""}`) {
      addressed = `${text}\n${asked ?? ""}`;
      typed.cancel();
      settle((input.value = text), asked);
    }
    context.hidden = server.info.probe.recipe !== "default";
    slider.value = (context.hidden ? null : numberIn(fields, `context${suffix}`, 0, 4)) ?? 1;
    show();
    onQuery(span && { caption, span, context: weight() });
  }

  return { element, input, update };
}
