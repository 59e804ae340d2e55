"""The words before a noun that say how the thing looks: "black and white" in "a black and white cat"."""

import regex

from probe.mentions import Mention
from probe.naming import WORD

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
_WORDS_BACK = 4
# What may stand between such a word and its noun, as in "red double decker bus", is none of these.
_BOUNDARY = regex.compile(
    r"an?|the|t?his|her|its|their|some|two|three|of|in|on|at|by|to|for|with|near|under|over|behind|beside|from|is|are"
    r"|ha[sv]e?|not?|non|\w{3,}ing"
)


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
