"""Finding where a caption names a category: phrases, plurals and any letter case."""

from collections.abc import Iterable, Iterator

import regex

from probe.text.mentions import LETTER, UNSPACED, Mention

WORD = regex.compile(r"\w+")
# A word, or in a script without spaces one character, so that a name is found wherever it stands.
UNIT = regex.compile(rf"{LETTER}+|{UNSPACED.pattern}", regex.V1)
_GAP = regex.compile(r"[\s\-]*")
_IRREGULAR = {
    "man": "men",
    "child": "children",
    "person": "people",
    "foot": "feet",
    "tooth": "teeth",
    "goose": "geese",
    "mouse": "mice",
    "ox": "oxen",
    "cactus": "cacti",
    "knife": "knives",
    "leaf": "leaves",
    "loaf": "loaves",
    "hoof": "hooves",
    "scarf": "scarves",
    "lf": "lves",
    "ato": "atoes",
    "mango": "mangoes",
}


def plurals(word: str) -> list[str]:
    """English plurals. A wrong form does no harm, since no caption holds it."""
    forms = [word[: -len(end)] + plural for end, plural in _IRREGULAR.items() if word.endswith(end)]
    if word.endswith("y") and word[-2:-1] not in "aeiou":
        return [*forms, word[:-1] + "ies"]
    return [*forms, word + ("es" if word.endswith(("s", "x", "z", "ch", "sh")) else "s")]


class Names:
    """The longest name wins, so a hot dog is no dog; and a name beats a plural, so glasses are no glass."""

    def __init__(self, categories: Iterable[str]) -> None:
        exact = {tuple(UNIT.findall(name.casefold().replace("_", " "))): name for name in sorted(set(categories))}
        exact.pop((), None)
        inflected = {(*words[:-1], form): name for words, name in exact.items() for form in plurals(words[-1])}
        self._categories = inflected | exact
        self._longest = max(map(len, self._categories), default=0)

    def find(self, caption: str) -> Iterator[tuple[Mention, str]]:
        """Each mention with its category, from left to right."""
        matches = list(UNIT.finditer(caption))
        words = [match[0].casefold() for match in matches]
        first = 0
        while first < len(words):
            for stop in range(min(first + self._longest, len(words)), first, -1):
                category = self._categories.get(tuple(words[first:stop]))
                gaps = ((matches[i].end(), matches[i + 1].start()) for i in range(first, stop - 1))
                if category is not None and all(_GAP.fullmatch(caption, *gap) for gap in gaps):
                    yield Mention(caption, (matches[first].start(), matches[stop - 1].end())), category
                    first = stop - 1
                    break
            first += 1

    def is_name(self, text: str) -> bool:
        return tuple(UNIT.findall(text.casefold())) in self._categories

    def thingness(self, word: str, language: str) -> float:
        return float(self.is_name(word))
