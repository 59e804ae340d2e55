"""Teaching and keeping concepts, for Python programs and the command line."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, cast

from probe.concepts.naming import words_of
from service.concepts import carrying, keeping
from service.concepts.known import by_words
from service.concepts.labelled import teach_labels
from service.concepts.requests import ConceptUpdate, PatchesRequest, QueueRequest, SetUpdate, Teaching
from service.concepts.reviewing import Reviewer
from service.concepts.schemas import ConceptDetails, ReviewPatches, ReviewState, SetSummary
from service.engine import Engine, engine_for
from service.grounding.locating import named_photo
from service.search.marks import require_own_marks
from service.validation import parse
from store import Collection, Patch, StoredPhoto, outputs
from store.boxes import SAME_OBJECT, overlaps
from store.checked_ids import number_in
from store.concepts import Verdict, picture_key
from store.errors import InvalidInputError
from store.records import Box

Mark = int | str


def teach(
    collection: Engine | str | Path,
    name: str,
    query: str | None = None,
    *,
    right: Iterable[Mark] = (),
    wrong: Iterable[Mark] = (),
    boxes: Iterable[tuple[str, Box]] = (),
    forget: Iterable[Mark] = (),
    done: Iterable[Mark] = (),
    set: str | None = None,
) -> SetSummary:
    """Make or extend a concept, as in `teach("collection", "dock", "a [dock]", right=[1, 2], wrong=[3])`.

    `right` and `wrong` are patches' ids, and overrule earlier verdicts. `boxes` are right ones that you drew, each
    with its photo's path. `forget` takes back the verdicts on patches, or on whole photos that it names by path.
    `done` are photos, by path or by any patch, in which every thing of the set now has a right box.
    """
    with engine_for(collection) as engine:
        opened, changes = engine.collection, list[dict[str, Any]]()
        for each in forget:
            photo, patch = _meant(opened, each)
            gone = [verdict for verdict in _verdicts(opened, name, photo) if patch is None or _fits(verdict, patch)]
            if not gone and patch:
                raise InvalidInputError(f"Patch {each} is no example of '{name}'.")
            removed = [{"name": name, "box": verdict.box, "right": verdict.right} for verdict in gone]
            changes.append({"patch_id": photo.id, "remove": removed, "done": None if patch else False})
        marked = [{(patch := _patch(opened, each)).id: patch for each in side} for side in (right, wrong)]
        if both := marked[0].keys() & marked[1].keys():
            raise InvalidInputError(f"Patch {min(both)} is marked both right and wrong.")
        judged = [(each.photo, each.box, not side) for side, patches in enumerate(marked) for each in patches.values()]
        judged += [(_named(opened, photo), cast(Box, tuple(map(float, box))), True) for photo, box in boxes]
        changes += [{"patch_id": p.id, "add": [{"name": name, "box": box, "right": ok}]} for p, box, ok in judged]
        changes += [{"patch_id": _meant(opened, each)[0].id, "done": True} for each in done]
        if query is None and not judged and words_of(name) not in by_words(opened.concept_sets()):
            raise InvalidInputError(f"There is no concept '{name}' yet. Give a query for it, or some examples.")
        teaching = parse(Teaching, {"set": set, "concepts": [{"name": name, "caption": query}], "changes": changes})
        return keeping.store_teaching(opened, teaching, overrule=True)


def teach_boxes(
    collection: Engine | str | Path, instances: str | Path, *, set: str | None = None, classes: Sequence[str] = ()
) -> SetSummary:
    """A concept for each class of a COCO instances file, or for those `classes`. Its photos count as finished."""
    with engine_for(collection) as engine:
        return teach_labels(engine.collection, Path(instances), set, classes)


class Concepts:
    """A collection's concepts. Given an engine, it spares loading the models again for each call."""

    def __init__(self, collection: Engine | str | Path) -> None:
        self._collection = collection

    def sets(self) -> list[SetSummary]:
        """Every set, with its concepts. A concept that was taught on its own is a set of its own name."""
        with engine_for(self._collection) as engine:
            return keeping.list_sets(engine.collection)

    def get(self, name: str) -> ConceptDetails:
        """With its examples."""
        with engine_for(self._collection) as engine:
            return keeping.details(engine.collection, name)

    def to_mark(self, name: str, **options: Any) -> ReviewPatches:
        """The patches whose marks would teach the concept most, with its estimated precision and missed matches."""
        return self._reviewed(PatchesRequest, Reviewer.patches, {"set": self.get(name).set, "name": name, **options})

    def review(self, set: str, **options: Any) -> ReviewState:
        """The estimates for each concept of a set, and its unfinished photos, the most doubtful first."""
        return self._reviewed(QueueRequest, Reviewer.state, {"set": set, **options})

    def update(
        self, name: str, new_name: str | None = None, query: str | None = None, set: str | None = None
    ) -> SetSummary:
        """Rename a concept, give it another query, or move it to another set. It keeps its examples."""
        update = parse(ConceptUpdate, {"name": new_name, "caption": query, "set": set})
        with engine_for(self._collection) as engine:
            return keeping.update_concept(engine.collection, name, update)

    def rename_set(self, name: str, new_name: str) -> SetSummary:
        with engine_for(self._collection) as engine:
            return keeping.rename_set(engine.collection, name, parse(SetUpdate, {"name": new_name}).name)

    def delete(self, name: str, whole_set: bool = False) -> None:
        """With its examples."""
        with engine_for(self._collection) as engine:
            (keeping.delete_set if whole_set else keeping.delete_concept)(engine.collection, name)

    def export_file(self, name: str, out: str | Path, overwrite: bool = False, whole_set: bool = False) -> None:
        """Write a concept, or else the set of that name, for a collection with the same models."""
        outputs.require_free_file(Path(out), replace := outputs.replacing(overwrite))
        with engine_for(self._collection) as engine:
            outputs.write_file(Path(out), [carrying.export_file(engine.searcher(), name, whole_set)], replace)

    def import_file(self, file: str | Path, name: str | None = None) -> SetSummary:
        """`name` renames the file's concept, or its set if it holds several."""
        with engine_for(self._collection) as engine:
            return carrying.import_file(engine.collection, Path(file), name)

    def _reviewed(self, kind: Any, answer: Any, fields: Mapping[str, Any]) -> Any:
        request = parse(kind, fields)
        with engine_for(self._collection) as engine:
            return answer(Reviewer(engine.searcher(), request), request)


def _patch(collection: Collection, mark: Mark) -> Patch:
    require_own_marks(collection, [mark])
    return collection.patch(mark)


def _meant(collection: Collection, given: Mark) -> tuple[StoredPhoto, Patch | None]:
    if isinstance(given, str) and not given.isdecimal() and number_in(given) is None:
        return _named(collection, given), None
    return (patch := _patch(collection, given)).photo, patch


def _named(collection: Collection, path: str) -> StoredPhoto:
    """As tables show it, with its root in front, or without."""
    root, _, rest = path.partition("/")
    photo = (rest and collection.find(root, rest)) or named_photo(collection, path)
    if photo.frame:
        raise InvalidInputError(f"{path} is a video. Give the id of a patch in the frame that you mean.")
    return photo


def _verdicts(collection: Collection, name: str, photo: StoredPhoto) -> list[Verdict]:
    details = keeping.details(collection, name)
    boxes = (box for each in details.photos if each.key == picture_key(photo) for box in each.boxes)
    return [Verdict(box.name, box.box, box.right) for box in boxes]


def _fits(verdict: Verdict, patch: Patch) -> bool:
    return bool(overlaps(verdict.box, patch.box)[0, 0] >= SAME_OBJECT)
