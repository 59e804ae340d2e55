"""Choosing among a caption's words without a model."""

from collections.abc import Iterator, Sequence

import regex

from probe.text.mentions import LETTER, UNSPACED, Mention
from probe.text.naming import WORD

_FUNCTION_WORDS = frozenset(
    WORD.findall(
        "about above across after against all along among and another are around been behind being below beside "
        "between both but down during each few for four from front has have her him his inside into its many near "
        "next not off one onto other out outside over several some that the their them there these they this those "
        "three through top two under very was were where which while who with"
    )
)
_SPACED_WORD = regex.compile(f"{LETTER}+", regex.V1)
_UNSPACED_RUN = regex.compile(f"{UNSPACED.pattern}+")
_FILLERS = frozenset({"photo", "picture", "image"})


def content_words(caption: str) -> Iterator[Mention]:
    """In a script without spaces, every character and every pair of characters may be a word."""
    for word in _SPACED_WORD.finditer(caption):
        if 2 < len(word[0]) < 30 and word[0].casefold() not in _FUNCTION_WORDS:
            yield Mention(caption, word.span())
    for run in _UNSPACED_RUN.finditer(caption):
        for size in (1, 2):
            yield from (Mention(caption, (at, at + size)) for at in range(run.start(), run.end() - size + 1))


def telling_words(caption: str) -> Iterator[Mention]:
    """The content words, less those of "a photo of"."""
    return (word for word in content_words(caption) if word.word.casefold() not in _FILLERS)


def heads(things: Sequence[Mention]) -> list[Mention]:
    """Of names that follow each other, as in "an orange cat", the last is the thing."""
    following = [other.span[0] for other in things[1:]] + [None]
    return [
        thing
        for thing, start in zip(things, following, strict=False)
        if thing.word.casefold() not in _FILLERS and (start is None or thing.caption[thing.span[1] : start] != " ")
    ]
