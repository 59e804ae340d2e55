"""The one rule that says which word of a caption is meant."""

from itertools import islice
from typing import Any, Literal

from indexer.vocabulary import DEFAULT_VOCABULARY, read_vocabulary
from probe.concepts.naming import ConceptNames
from probe.reading.parts import Reading
from probe.text.mentions import Mention, unbracket
from service.search import clauses
from service.search.queries import SearchQuery, WordQuery
from store import Collection
from store.errors import InvalidInputError

_PHOTOS_SAMPLED = 2000


def pointed_at(query: WordQuery) -> Mention | None:
    """The query's word or span, or else its brackets. None if the word has to be guessed."""
    if query.word is not None or query.span is not None:
        return query.mention()
    if query.occurrence is not None:
        raise InvalidInputError("An occurrence needs a word to count.")
    if query.caption.isspace():
        raise InvalidInputError("The caption holds only white space.")
    marked = unbracket(query.caption)
    if isinstance(query, SearchQuery) and query.whole_photos:
        return marked or Mention.alone(query.caption)
    return marked


def picked_word(query: SearchQuery, mention: Mention, reading: Reading, concepts: ConceptNames) -> dict[str, Any]:
    """The fields of a `PickedWord`."""
    shown = Mention.alone(mention.caption) if query.whole_photos else mention
    word: dict[str, Any] = {"word": shown.word, "span": shown.span, "caption": shown.caption}
    word["concepts"] = concepts.used(reading)
    return word | {"picked": _how_picked(query, mention), "reading": clauses.Reading.of(reading)}


def _how_picked(query: SearchQuery, mention: Mention) -> Literal["given", "brackets", "guessed", "caption"]:
    if query.whole_photos:
        return "caption"
    if query.word is not None or query.span is not None:
        return "given"
    return "guessed" if mention.caption.strip() == query.caption.strip() else "brackets"


def known_names(collection: Collection) -> set[str]:
    """For probes whose encoders cannot tell which words name things."""
    labels = {label for photo in islice(collection.photos(), _PHOTOS_SAMPLED) for label in photo.labels}
    return labels | set(read_vocabulary(DEFAULT_VOCABULARY))
