// One query: its caption, its word and the weight of its context. `suffix` tells two apart in the address.
// Until the user chooses a word, the server picks one, and its answer says which.
import { h, toast } from "../base/dom.js";
import { debounced } from "../base/timing.js";
import { amend, refine, without } from "../navigation/address.js";
import { countMarks, noMarks } from "../results/marks.js";
import { server } from "../server/state.js";
import { clauseList, clausesIn } from "./clauses.js";
import { contextSlider } from "./context.js";
import { choiceOf, followEdit, isInBrackets, takeBrackets } from "./editing.js";
import { wordPicker } from "./word-picker.js";
import { find, length, parseSpan, slice, wholeWords } from "./words.js";

const TYPING_PAUSE = 250;
const REST = 3000; // After this long, a change to what was typed begins a new step of the history.

export function captionForm(suffix, name) {
  let caption = "";
  let choice = null; // The letters that the user chose, followed through edits.
  let chosen = null; // The whole words that those letters now lie in.
  let picked = null; // The span that the server picked.
  let addressed = null; // The caption and span that the address last held.
  let [typing, lastEdit, replacing] = [null, 0, false];

  function publish(gesture) {
    const now = `${caption}\n${chosen ?? ""}`;
    if (now === addressed || !element.offsetParent) return;
    const confirmsPick = addressed === `${caption}\n` && `${chosen}` === `${picked}`;
    const query = { [`caption${suffix}`]: caption, [`span${suffix}`]: chosen?.join(), [`word${suffix}`]: null };
    // A close look takes seconds, so it is not made for each half-typed caption.
    const anew = without(`clauses${suffix}`, "look_closer");
    const marked = countMarks(suffix) > 0;
    addressed = now;
    if (confirmsPick) return amend(query);
    refine({ ...query, ...noMarks(suffix), ...anew }, marked && gesture !== typing ? null : gesture);
    if (marked && !countMarks(suffix)) toast("Your marks stay with the last search. Back returns to them.");
  }

  const typed = debounced(() => publish(typing), TYPING_PAUSE);
  const finishTyping = () => {
    typed.now();
    typing = null;
  };

  const input = h("input.caption", {
    type: "text",
    dir: "auto",
    autocomplete: "off",
    autocapitalize: "none",
    enterKeyHint: "search",
    placeholder: suffix ? "Type another caption" : "Type a caption: a man without a hat",
    "aria-label": name,
    oninput: edit,
    onblur: leave,
    onbeforeinput({ timeStamp, inputType }) {
      replacing = input.selectionEnd - input.selectionStart === input.value.length;
      // Otherwise a pause for thought would leave half a caption, or none, for Back to find.
      const goesOn = inputType.startsWith("insert") && input.selectionStart === input.value.length;
      if ((replacing && input.value) || (timeStamp - lastEdit > REST && !goesOn)) finishTyping();
      lastEdit = timeStamp;
    },
    onkeydown(event) {
      if (event.key !== "Enter" || event.isComposing) return;
      leave();
      picker.focus();
    },
  });
  input.addEventListener("compositionend", edit);
  const picker = wordPicker(`Words of the ${name.toLowerCase()}`, (span, gesture) => {
    [choice, chosen] = [choiceOf(caption, span), span];
    typed.cancel();
    show();
    publish(gesture);
  });
  const context = contextSlider(suffix, name);
  const hint = h(
    "div.row.spread.muted",
    null,
    h("span", null, "Click a word, or drag over a phrase."),
    context.element,
  );
  const pointing = h("div.pointing", null, picker.element, hint);
  const clauses = clauseList(suffix, name);
  const element = h("div.query", null, input, pointing, clauses.element);

  function edit({ timeStamp, isComposing }) {
    const [before, now] = [caption, input.value];
    const caret = length(now.slice(0, input.selectionEnd));
    if (choice && now !== before) {
      choice = replacing
        ? choiceOf(now, find(now, choice.word, choice.span[0]))
        : followEdit(choice, before, now, caret);
    }
    picked &&= find(now, slice(before, ...picked), picked[0]);
    [caption, chosen] = [now, choice && wholeWords(now, choice.span)];
    // Changing the field would break off an input method's word.
    if (!isComposing && !isInBrackets(input)) chooseBracketed();
    typing ??= `typing ${performance.timeOrigin + timeStamp}`;
    show();
    typed();
  }

  function chooseBracketed() {
    const span = takeBrackets(input);
    if (span) [caption, choice, chosen, picked] = [input.value, choiceOf(input.value, span), span, null];
  }

  function leave() {
    if (typing) chooseBracketed();
    show();
    finishTyping();
  }

  function show() {
    picker.show(caption, chosen ?? picked);
    hint.hidden = !caption.trim();
  }

  /** Show the address's query, and return it as the fields of a request. It is null while there is no caption. */
  function update(fields) {
    const text = fields.get(`caption${suffix}`) ?? "";
    const span = parseSpan(fields.get(`span${suffix}`), text) ?? find(text, fields.get(`word${suffix}`) ?? "");
    // Otherwise the address has nothing new, and must not undo what was typed since.
    if (addressed !== `${text}\n${span ?? ""}`) {
      addressed = `${text}\n${span ?? ""}`;
      typed.cancel();
      if (text !== caption) picked = null;
      [caption, input.value, choice, chosen, typing] = [text, text, choiceOf(text, span), span, null];
    }
    input.maxLength = server.info.limits.caption_characters;
    pointing.hidden = isWhole(fields);
    show();
    const weight = context.update(fields);
    const edited = clausesIn(fields, suffix);
    return text.trim() ? { caption: text, span, context: weight, ...(edited && { clauses: edited }) } : null;
  }

  /** Show the word that the server's answer names. */
  function showPick(read) {
    picked = read && (read.caption === caption ? read.span : find(caption, read.word ?? ""));
    show();
  }

  return { element, input, update, showPick, showReading: clauses.show };
}

/** Whether whole photos are searched, by the caption alone. */
export const isWhole = (fields) => server.info?.whole_photos === true && fields.get("whole_photos") === "true";
