"""Scoring one photo's regions for each thing that a caption names."""

import re
from functools import partial
from pathlib import Path

from indexer.pictures import Picture
from indexer.sources.originals import original_of
from probe.retrieval.galleries import MemoryGallery
from probe.retrieval.pipeline import ranking
from probe.retrieval.scope import Scope, no_pause
from probe.retrieval.selection import Ranked, Selection
from probe.text.mentions import Mention
from service import limits
from service.engine import Engine
from service.grounding.assignment import assign
from service.grounding.schemas import Grounding, GroundQuery, Thing
from service.search.clauses import Reading
from service.search.searcher import Pause, Searcher
from store import Collection, Regions, StoredPhoto
from store.errors import InvalidInputError, NotFoundError, TooLargeError
from store.records import normal_form

_BRACKETED = re.compile(r"\[([^\[\]]*)\]")
DRAWN_SIDE = 1000
_UNSTORED = 1 << 62  # An id that no stored photo has, so that nothing that was judged applies to it.


def ground_stored(engine: Engine, query: GroundQuery, photo: StoredPhoto, pause: Pause = no_pause) -> Grounding:
    caption, things = _ground(engine, query, photo, engine.collection.regions(photo), pause)
    size = {"width": photo.width, "height": photo.height}
    answer = Grounding(caption=caption, root=photo.root, image=photo.path, things=things, **size)
    return answer.showing(partial(_stored_picture, engine.collection.directory, photo))


def ground_picture(
    engine: Engine, query: GroundQuery, size: tuple[int, int], regions: Regions, pause: Pause = no_pause
) -> Grounding:
    """For a photo that is not stored, as the extractor describes it."""
    caption, things = _ground(
        engine, query, StoredPhoto("", "", *size, id=_UNSTORED, labels=regions.labels), regions, pause
    )
    unstored = [thing.model_copy(update={"patch_id": None}) for thing in things]
    return Grounding(caption=caption, root=None, image=None, width=size[0], height=size[1], things=unstored)


def named_photo(collection: Collection, image: str, root: str | None = None) -> StoredPhoto:
    """By its path under its root. The root is needed only where several have that path."""
    owners = sorted({owner for _, owner, path in collection.names(image) if normal_form(path) == normal_form(image)})
    if root is None and len(owners) > 1:
        raise InvalidInputError(f"{image} is under several roots ({', '.join(owners)}). Give its root.")
    photo = collection.find(root or owners[0], image) if owners else None
    if photo is None:
        raise NotFoundError(f"There is no photo {image} in the collection.")
    return single_photo(photo)


def single_photo(photo: StoredPhoto) -> StoredPhoto:
    """For one that was found by its name, which all frames of a video share."""
    if photo.frame:
        raise InvalidInputError(f"{photo.path} is a video. Give the id of a patch in the frame that you mean.")
    return photo


def _ground(
    engine: Engine, query: GroundQuery, photo: StoredPhoto, regions: Regions, pause: Pause
) -> tuple[str, list[Thing]]:
    searcher = engine.searcher()
    if query.min_probability:
        searcher.require_calibration()
    mentions = _mentions(searcher, query.caption)
    if not len(regions):
        return mentions[0].caption, [Thing(word=mention.word, span=mention.span) for mention in mentions]
    gallery, rankings = MemoryGallery(searcher.probe, [(photo, regions)]), []
    scope = Scope(gallery, exact=True, pause=pause, collection=None if photo.id == _UNSTORED else searcher.index)
    for term in searcher.terms(mentions, query.context):
        rankings.append(list(ranking(term.stages(scope), scope, Selection(max_overlap=1))))
        pause()
    hits = assign([mention.word for mention in mentions], rankings, regions)
    things = [_thing(mention, hit, regions, query.min_probability) for mention, hit in zip(mentions, hits, strict=True)]
    for thing, mention in zip(things, mentions, strict=True):
        thing.reading = Reading.of(searcher.encoder.checked_reading(mention, searcher.teacher.stored().names))
    return mentions[0].caption, things


def _mentions(searcher: Searcher, text: str) -> list[Mention]:
    """The words in brackets or, without any, those that name things. Never none."""
    if text.isspace():
        raise InvalidInputError("The caption holds only white space.")
    caption, marked = _BRACKETED.sub(r"\1", text), enumerate(_BRACKETED.finditer(text))
    # Each earlier pair of brackets has moved a word two places to the left.
    mentions = [Mention(caption, (at.start() - 2 * before, at.end() - 2 * before - 2)) for before, at in marked]
    if not all(mention.word.strip() for mention in mentions):
        raise InvalidInputError('The brackets are empty. Put a word in them, as in "a [dog] on a [couch]".')
    mentions = mentions or searcher.things(caption) or [searcher.guess(caption)]
    if len(mentions) > limits.GROUNDED_THINGS:
        raise TooLargeError(f"The caption names more than {limits.GROUNDED_THINGS} things. Put some in brackets.")
    return mentions


def _thing(mention: Mention, hit: Ranked, regions: Regions, min_probability: float) -> Thing:
    thing, row = (
        Thing(word=mention.word, span=mention.span, probability=hit.probability, score=hit.score),
        hit.id - hit.photo,
    )
    if hit.probability is not None and hit.probability < min_probability:
        return thing
    box = tuple(round(side, 2) for side in regions.boxes[row].tolist())
    return thing.model_copy(update={"box": box, "label": regions.labels[row], "patch_id": hit.id})


def _stored_picture(directory: Path, photo: StoredPhoto) -> Picture:
    with Collection(directory) as collection:
        return original_of(collection, photo).picture(DRAWN_SIDE)
