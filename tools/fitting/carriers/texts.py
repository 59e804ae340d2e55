"""The texts that are fitted on: captions, what users type, and both in other languages."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from random import Random

import regex
import torch
import torch.nn.functional as F
from safetensors import safe_open
from sentencepiece import SentencePieceProcessor

from probe.encoders.image_text.onnx_tower import TABLE

# A script's letters, what stands between its words, and its share of the texts in other languages.
_SCRIPTS = (
    (r"\p{Latin}{2,}", " ", 10),
    (r"\p{Arabic}+", " ", 3),
    (r"\p{Han}+", "", 3),
    (r"[\p{Han}\p{Hiragana}\p{Katakana}ー]+", "", 2),
    (r"\p{Cyrillic}+", " ", 1),
    (r"[\p{Hangul}\p{Greek}\p{Hebrew}\p{Thai}\p{Devanagari}]+", " ", 1),
)
_FRAMES = ("{}", "{}", "{}", "a {}", "ein {}", "un {}", "foto de un {}", "foto di un {}", "een {}", "foto de um {}")
_COLOURS = ("red", "orange", "yellow", "green", "blue", "purple", "pink", "brown", "black", "white", "grey", "wooden")
_LEAST_NORM = 5.0  # A token with a shorter embedding was hardly ever trained.
_TRANSLATED, _NEIGHBOURS = 2500, 4


class Translator:
    """Word for word, by the nearest tokens of each script in the tower's own embeddings."""

    def __init__(self, folder: Path, english: Sequence[str]) -> None:
        tokens = SentencePieceProcessor(model_file=str(folder / "tokenizer.model"))
        table = safe_open(folder / "model.safetensors", "pt").get_tensor(TABLE)
        trained = torch.nonzero(table.norm(dim=1) > _LEAST_NORM).flatten().tolist()
        pieces = {token: tokens.id_to_piece(token) for token in trained}
        known, mean = set(english), table[trained[::20]].mean(dim=0)
        words = [word for word in english if len(tokens.encode(f" {word}")) == 1][:_TRANSLATED]
        asked = (table[[tokens.encode(f" {word}")[0] for word in words]] - mean).bfloat16()
        self.words: list[list[str]] = []
        self._nearest: list[dict[str, list[str]]] = []
        for letters, space, _ in _SCRIPTS:
            whole = regex.compile(("▁" if space else "▁?") + f"({letters})")
            own = {at: found[1] for at, text in pieces.items() if (found := whole.fullmatch(text))}
            own = {at: word for at, word in own.items() if word not in known}
            spelled, fits = list(own.values()), asked @ F.normalize(table[list(own)] - mean).bfloat16().T
            nearest = fits.topk(_NEIGHBOURS).indices.tolist()
            self._nearest.append({word: [spelled[at] for at in row] for word, row in zip(words, nearest, strict=True)})
            self.words.append(spelled)

    def __call__(self, text: str, rng: Random) -> str:
        (script,) = rng.choices(range(len(_SCRIPTS)), [share for *_, share in _SCRIPTS])
        nearest, space = self._nearest[script], _SCRIPTS[script][1]
        # Other scripts' languages mostly have no articles.
        words = [word for word in text.split() if not script or word not in ("a", "an", "the")] or [text]
        return space.join(rng.choice(nearest.get(word, self.words[script])) for word in words)


def training_texts(captions: Sequence[str], names: Sequence[str], folder: Path, count: int) -> list[str]:
    """Distinct ones. `names` are those of things, and `folder` is the model's."""
    rng, split = Random(0), [regex.findall(r"[\w']+", caption.lower()) for caption in captions]
    english = [
        word for word, _ in Counter(word for words in (*split, *map(str.split, names)) for word in words).most_common()
    ]
    translate = Translator(folder, english)

    def renamed(words: Sequence[str]) -> str:
        """With other things and colours than captions have."""
        lists = [names if word in things else _COLOURS if word in _COLOURS else [word] for word in words]
        return " ".join(
            rng.choice(each) if rng.random() < 0.5 else word for word, each in zip(words, lists, strict=True)
        )

    def part() -> list[str]:
        words = rng.choice(split)
        start = rng.choice([0, 0, rng.randrange(len(words))])
        stops = [at + 1 for at in range(start, min(start + 8, len(words))) if words[at] in things]
        return words[start : rng.choice(stops or [start + rng.randint(1, 6)])]

    things = set(names)
    kinds = (
        (24, lambda: rng.choice(captions).strip()),
        (6, lambda: renamed(rng.choice(split))),
        (10, lambda: " ".join(part())),
        (12, lambda: renamed(part())),
        (
            6,
            lambda: (
                f"{rng.choice(('', 'a '))}{rng.choice([rng.choice(_COLOURS), rng.choice(english)])} {rng.choice(names)}"
            ),
        ),
        (3, lambda: rng.choice(english)),
        (8, lambda: rng.choice(_FRAMES).format(rng.choice(translate.words[0]))),
        (9, lambda: rng.choice(_FRAMES[:4]).format(translate(rng.choice(names), rng))),
        (12, lambda: translate(" ".join(part()), rng)),
        (10, lambda: translate(" ".join(rng.choice(split)), rng)),
    )
    made = (make() for _, make in rng.choices(kinds, [share for share, _ in kinds], k=2 * count))
    return list(dict.fromkeys(filter(None, made)))[:count]
