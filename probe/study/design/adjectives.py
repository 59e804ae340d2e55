"""Whether a noun has an adjective attached, by TextBlob's English tagger, which needs no download."""

from functools import lru_cache
from importlib.util import find_spec
from itertools import takewhile

import regex

from probe.text.mentions import Mention
from store.errors import MissingExtraError

_TOKEN = regex.compile(r"\w+(?:-\w+)*|[^\w\s]")
# The tagger calls these adjectives, but they count or point and describe nothing.
_NOT_DESCRIBING = {"several", "many", "few", "other", "various", "multiple", "numerous", "same", "next", "own"}


def wants_adjectives(setting: bool | None) -> bool:
    installed = find_spec("textblob") is not None
    if setting and not installed:
        raise MissingExtraError("Comparing nouns with and without adjectives", "adjectives")
    return installed if setting is None else setting


def has_adjective(mention: Mention) -> bool:
    """True for the head of a noun phrase with an adjective: in "a young tennis player" the player, not the tennis."""
    start, stop = mention.span
    tokens = _tagged(mention.caption)
    following = next((tag for (low, _), _, tag in tokens if low >= stop), "")
    if following == "NN":
        return False
    before = [(word, tag) for (_, high), word, tag in reversed(tokens) if high <= start]
    phrase = takewhile(lambda token: token[1] == "NN" or token[1].startswith("JJ"), before)
    return any(tag.startswith("JJ") and word not in _NOT_DESCRIBING for word, tag in phrase)


@lru_cache(maxsize=1024)
def _tagged(caption: str) -> list[tuple[tuple[int, int], str, str]]:
    from textblob.en import parser

    matches = list(_TOKEN.finditer(caption))
    tagged = parser.find_tags([match[0].lower() for match in matches])
    return [(match.span(), word, tag) for match, (word, tag) in zip(matches, tagged, strict=True)]
