"""The one rule that says which word of a caption is meant."""

from itertools import islice
from typing import Literal

from indexer.vocabulary import DEFAULT_VOCABULARY, read_vocabulary
from probe.text.mentions import Mention, unbracket
from probe.text.naming import Names
from service.search.queries import SearchQuery, WordQuery
from store import Collection
from store.errors import InvalidInputError

_PHOTOS_SAMPLED = 2000


def pointed_at(query: WordQuery) -> Mention | None:
    """The query's word or span, or else its brackets or its only word. None if the word has to be guessed."""
    if query.word is not None or query.span is not None:
        return query.mention()
    if query.occurrence is not None:
        raise InvalidInputError("An occurrence needs a word to count.")
    if query.caption.isspace():
        raise InvalidInputError("The caption holds only white space.")
    marked = unbracket(query.caption)
    if isinstance(query, SearchQuery) and query.whole_photos:
        return Mention.alone(marked.caption if marked else query.caption)
    return marked


def how_picked(query: SearchQuery, mention: Mention) -> Literal["given", "brackets", "guessed", "caption"]:
    if query.whole_photos:
        return "caption"
    if query.word is not None or query.span is not None:
        return "given"
    return "guessed" if mention.caption.strip() == query.caption.strip() else "brackets"


def known_names(collection: Collection) -> Names:
    """For probes whose encoders cannot tell which words name things."""
    labels = {label for photo in islice(collection.photos(), _PHOTOS_SAMPLED) for label in photo.labels}
    return Names(labels | set(read_vocabulary(DEFAULT_VOCABULARY)))
