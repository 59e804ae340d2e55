"""The words around a noun that say how the thing looks, as in "black cat", or what it is, as in "glasses of wine"."""

import regex

from probe.text.mentions import Mention
from probe.text.naming import WORD

_COLOURS = (
    "beige black blond blonde blue brown cream gold golden gray green grey maroon navy orange pink purple red silver "
    "tan teal turquoise violet white yellow dark colorful colourful multicolored"
)
_SURFACES = (
    "calico checkered checked floral ginger plaid polka spotted striped tabby brick ceramic concrete denim furry "
    "fluffy glass leather marble metal paper plastic rusty steel stone straw wicker wood wooden"
)
_STATES = "antique broken burnt closed dirty empty folded muddy open sleeping sliced snowy vintage wet"
APPEARANCE_WORDS = frozenset(f"{_COLOURS} {_SURFACES} {_STATES}".split())
# Nouns that name quite different things. Alone, the detector reads each in its commonest sense.
_HOMONYM = regex.compile(
    r"glass(es)?|mouse|mice|(bat|bow|boxer|chest|chip|club|crane|fan|horn|jaguar|key|kiwi|nail|palm|pen|pipe|pitcher"
    r"|ring|saw|scale|seal|speaker|spring|tank|trunk|turkey)s?",
    regex.IGNORECASE,
)
_WORDS_BACK = 4
_OF_WHAT = regex.compile(r"\s+of\s+(?:(?:an?|the|some|red|white)\s+)?(\w+)", regex.IGNORECASE)
_JUST_BEFORE = regex.compile(r"(?r)(\w+)[ -]\Z")
# What may stand between such a word and its noun, as in "red double decker bus", is none of these.
_BOUNDARY = regex.compile(
    r"an?|the|t?his|her|its|their|some|two|three|of|in|on|at|by|to|for|with|near|under|over|behind|beside|from|is|are"
    r"|ha[sv]e?|not?|non|\w{3,}ing"
)


def specified(mention: Mention) -> str:
    """The word, or for a homonym the compound that its neighbours make: "glasses of wine" are wine glasses."""
    if not _HOMONYM.fullmatch(mention.word):
        return mention.word
    start, stop = mention.span
    found = _OF_WHAT.match(mention.caption, stop) or _JUST_BEFORE.search(mention.caption[:start])
    kind = found[1].casefold() if found else "a"
    no_noun = _BOUNDARY.fullmatch(kind) or kind in APPEARANCE_WORDS or kind in ("and", "or") or kind.endswith("s")
    return mention.word if no_noun else f"{kind} {mention.word}"


def described(mention: Mention) -> str | None:
    """The word with what describes it, or None if nothing does."""
    start, stop = mention.span
    before = list(WORD.finditer(mention.caption, max(start - 80, 0), start))[-_WORDS_BACK:]
    first, following = None, start
    for word in reversed(before):
        text, gap = word[0].casefold(), mention.caption[word.end() : following].strip()
        if gap not in ("", "-") and not (gap in (",", "&", "/") and first is not None):
            break
        if text in APPEARANCE_WORDS:
            first = word.start()
        elif _BOUNDARY.fullmatch(text) or (text == "and") != (first is not None):
            break
        following = word.start()
    return None if first is None else " ".join(mention.caption[first:stop].split())
