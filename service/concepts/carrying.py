"""A concept, or a set of them, as one JSON file that another collection with the same models can learn from."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from probe.concepts.carried import Carried
from probe.concepts.naming import words_of
from service.concepts import editing
from service.concepts.keeping import summary
from service.concepts.known import Editable, by_words, find_set, named_concept
from service.concepts.requests import ConceptName, Judgement, PictureKey, SetUpdate, StartingCaption
from service.concepts.schemas import SetSummary
from service.concepts.teacher import Taught
from service.search.searcher import Searcher
from service.validation import parse
from store import Collection, StoredPhoto
from store.concepts import Concept, ConceptSet, JudgedPhoto, Verdict, picture_key
from store.errors import InvalidInputError
from store.inputs.text import read_text
from store.records import IMAGE_TEXT, EmbeddingSpace, FeatureSpace

FORMAT = 1
_KIND = "wordpatch concepts"


class _Concept(BaseModel):
    name: ConceptName
    caption: StartingCaption
    word: StartingCaption


class _Photo(BaseModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    key: PictureKey
    boxes: list[Judgement]
    done: list[ConceptName]
    examples: dict[ConceptName, bytes]


class _File(BaseModel):
    kind: Literal["wordpatch concepts"]
    format: int
    space: FeatureSpace
    embeddings: EmbeddingSpace | None
    set: ConceptName
    concepts: Annotated[list[_Concept], Field(min_length=1)]
    photos: list[_Photo]


def export_file(searcher: Searcher, name: str, whole_set: bool = False) -> bytes:
    """Of the concept with that name, or else of the set. It holds vectors and boxes, but no pixels and no paths."""
    collection, known = searcher.collection, searcher.teacher.stored()
    owner = None if words_of(name) in by_words(known.sets()) and not whole_set else find_set(known.sets(), name)
    if owner:
        title, concepts = owner.name, owner.concepts
    else:
        owner, concept = named_concept(known.sets(), name)
        title, concepts = concept.name, (concept,)
    taught = {concept.name: searcher.teacher.taught(known, concept.name) for concept in concepts}
    examples: dict[str, dict[str, bytes]] = defaultdict(dict)
    for taught_name, each in taught.items():
        for key, example in _examples_of(collection, each):
            examples[key][taught_name] = example.encode()
    photos = []
    for judged in known.judged(owner.name):
        own = editing.part_of(judged, {each: each for each in taught})
        boxes = [Judgement(name=each.concept, box=each.box, right=each.right) for each in own.verdicts]
        if len(concepts) == 1:  # What the other classes taught it.
            others = (each.box for each in judged.verdicts if each.right and each.concept not in taught)
            boxes += [Judgement(name=concepts[0].name, box=box, right=False) for box in others if not own.done]
        if boxes or own:
            carried = examples.get(own.key) or dict(own.carried)
            photos.append(_Photo(key=own.key, boxes=boxes, done=list(own.done), examples=carried))
    file = _File(
        kind=_KIND,
        format=FORMAT,
        space=collection.space,
        embeddings=collection.manifest.embeddings.get(IMAGE_TEXT),
        set=title,
        concepts=[_Concept(name=each.name, caption=each.caption, word=taught[each.name].word) for each in concepts],
        photos=photos,
    )
    return file.model_dump_json().encode()


def _examples_of(collection: Collection, taught: Taught) -> Iterator[tuple[str, Carried]]:
    """Just those that the learner used."""
    ids, logits, right, weights = taught.lesson.used
    for marks in taught.marks:
        photo = collection.photo(marks.photo)
        if photo and (own := (ids >= photo.id) & (ids < photo.patch_ids.stop)).any():
            regions, rows = collection.regions(photo), ids[own] - photo.id
            yield picture_key(photo), Carried.of(regions, rows, logits[own], right[own], weights[own])


def import_file(collection: Collection, path: Path, name: str | None = None) -> SetSummary:
    """`name` renames a concept, or the set if the file holds several. Nothing that is stored is replaced."""
    file = _read(path)
    if file.space != collection.space:
        raise InvalidInputError(f"The concept belongs to the feature space {file.space}, not to {collection.space}.")
    if file.embeddings not in (None, collection.manifest.embeddings.get(IMAGE_TEXT)):
        raise InvalidInputError(
            f"The concept was taught with embeddings of {file.embeddings}, which this collection lacks. "
            f"Run: wordpatch upgrade --embedder {file.embeddings and file.embeddings.model}"
        )
    title = parse(SetUpdate, {"name": name}).name if name else file.set
    names = {each.name: title if name and len(file.concepts) == 1 else each.name for each in file.concepts}
    concepts = ConceptSet(title, tuple(Concept(names[each.name], each.caption, each.word) for each in file.concepts))
    judged = [editing.part_of(each, names) for each in _judged(file, path, collection)]
    return summary(collection, collection.edit_concepts(lambda editor: _add(editor, concepts, judged)))


def _add(editor: Editable, concepts: ConceptSet, judged: Sequence[JudgedPhoto]) -> ConceptSet:
    sets = editor.sets()
    if taken := [name for name in concepts.names if words_of(name) in by_words(sets)]:
        raise editing.ConflictError(f"There is already a concept '{taken[0]}'. Rename or delete it, or give a name.")
    if find_set(sets, concepts.name):
        raise editing.ConflictError(f"There is already a set '{concepts.name}'. Give another name.")
    for each in judged:
        editor.put_judged(concepts.name, each)
    return editing.save_set(editor, concepts)


def _read(path: Path) -> _File:
    if not path.is_file():
        raise InvalidInputError(f"There is no file {path}.")
    text = read_text(path)
    try:
        fields = json.loads(text)
        if fields["kind"] == _KIND and fields["format"] > FORMAT:
            raise InvalidInputError(f"A newer wordpatch wrote {path}. Upgrade wordpatch to read it.")
        file = _File.model_validate_json(text)
        listed = {each.name for each in file.concepts}
        used = {
            name for each in file.photos for name in (*(box.name for box in each.boxes), *each.done, *each.examples)
        }
        if len(set(map(words_of, listed))) < len(file.concepts) or used - listed:
            raise ValueError("the names do not fit")
    except (ValueError, KeyError, TypeError, RecursionError):
        raise _unreadable(path) from None
    for each in file.concepts:
        editing.checked_caption(each.caption)
    return file


def _judged(file: _File, path: Path, collection: Collection) -> Iterator[JudgedPhoto]:
    """Each with the ids that its picture has here. Those of excluded pictures are dropped."""
    ids: dict[str, list[int]] = {each.key: [] for each in file.photos}
    for photo in collection.photos():
        ids.get(picture_key(photo), []).append(photo.id)
    excluded = {
        picture_key(StoredPhoto(*each.name, 0, 0, fingerprint=each.fingerprint, id=0, labels=()))
        for each in collection.excluded()
    }
    for each in (each for each in file.photos if each.key not in excluded):
        try:
            for regions in (Carried.decode(content).regions for content in each.examples.values()):
                regions.validate(file.space.width)
                for embedding in regions.embeddings.values():
                    embedding.validate(len(regions), file.embeddings.width if file.embeddings else 0)
        except (ValueError, InvalidInputError):
            raise _unreadable(path) from None
        verdicts = tuple(Verdict(box.name, box.box, box.right) for box in each.boxes)
        here = tuple(ids[each.key])
        yield JudgedPhoto(each.key, here, verdicts, tuple(each.done), {} if here else each.examples)


def _unreadable(path: Path) -> InvalidInputError:
    return InvalidInputError(
        f"{path} is no whole file from `wordpatch concepts export`. For COCO boxes, run: wordpatch teach --boxes FILE"
    )
