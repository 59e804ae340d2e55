"""The stored concepts, for the command line, the API and Python programs."""

from collections import Counter
from collections.abc import Sequence

from service.concepts import editing
from service.concepts.known import Editable, named_concept, named_set
from service.concepts.requests import ConceptUpdate, Teaching
from service.concepts.schemas import ConceptDetails, ConceptSummary, ExampleBox, ExamplePhoto, JudgedBox, SetSummary
from store import Collection, StoredPhoto
from store.boxes import SAME_OBJECT, overlaps
from store.checked_ids import checked_id
from store.concepts import ConceptSet, JudgedPhoto
from store.errors import NotFoundError


def store_teaching(collection: Collection, teaching: Teaching, overrule: bool = False) -> SetSummary:
    """All of it is stored, or none."""
    photos = editing.find_photos(collection, teaching.changes)
    if None in photos:
        missing = teaching.changes[photos.index(None)].patch_id
        raise NotFoundError(f"The photo of patch {missing} is not in the collection, so nothing was changed.")
    return summary(collection, collection.edit_concepts(lambda editor: teach(editor, teaching, photos, overrule)))


def teach(editor: Editable, teaching: Teaching, photos: Sequence[StoredPhoto | None], overrule: bool) -> ConceptSet:
    """`photos` has that of each change. A change without one is passed over."""
    concepts = editing.extend_set(editor, teaching.set, teaching.concepts)
    for change, photo in zip(teaching.changes, photos, strict=True):
        if photo:
            editing.judge(editor, concepts, photo, change, overrule)
    return concepts


def list_sets(collection: Collection) -> list[SetSummary]:
    return [summary(collection, each) for each in collection.concept_sets()]


def details(collection: Collection, name: str) -> ConceptDetails:
    owner, concept = named_concept(collection.concept_sets(), name)
    own = [editing.part_of(each, {concept.name: concept.name}) for each in collection.judged(owner.name)]
    photos = [
        ExamplePhoto.of(photo, done=bool(each.done), boxes=_example_boxes(collection, photo, each))
        for each in filter(None, own)
        for photo in filter(None, map(collection.photo, each.photos))
    ]
    counts = counted_concepts(owner, own)[owner.concepts.index(concept)]
    return ConceptDetails(**dict(counts), set=owner.name, photos=sorted(photos, key=lambda each: each.photo_id))


def _example_boxes(collection: Collection, photo: StoredPhoto, judged: JudgedPhoto) -> list[ExampleBox]:
    patches = list(filter(None, collection.patches(photo.patch_ids)))
    fits = overlaps([each.box for each in judged.verdicts], [patch.box for patch in patches])
    best = (checked_id(patches[row.argmax()]) if row.max(initial=0) >= SAME_OBJECT else None for row in fits)
    return [ExampleBox(**dict(box), checked_id=patch) for box, patch in zip(judged_boxes(judged), best, strict=True)]


def update_concept(collection: Collection, name: str, update: ConceptUpdate) -> SetSummary:
    return summary(collection, collection.edit_concepts(lambda editor: editing.update_concept(editor, name, update)))


def delete_concept(collection: Collection, name: str) -> None:
    collection.edit_concepts(lambda editor: editing.delete_concept(editor, name))


def rename_set(collection: Collection, name: str, new_name: str) -> SetSummary:
    return summary(collection, collection.edit_concepts(lambda editor: editing.rename_set(editor, name, new_name)))


def delete_set(collection: Collection, name: str) -> None:
    collection.edit_concepts(lambda editor: editor.delete_set(named_set(editor.sets(), name).name))


def summary(collection: Collection, concepts: ConceptSet) -> SetSummary:
    judged = collection.judged(concepts.name)
    here = [each for each in judged for photo in each.photos if collection.boxes(photo) is not None]
    return SetSummary(
        name=concepts.name,
        changed=concepts.changed,
        concepts=counted_concepts(concepts, judged),
        judged=len(here),
        done=sum(is_done(each, concepts.names) for each in here),
        photos=collection.counts().photos,
    )


def counted_concepts(concepts: ConceptSet, judged: Sequence[JudgedPhoto]) -> list[ConceptSummary]:
    counts = Counter((verdict.concept, verdict.right) for each in judged for verdict in each.verdicts)
    return [
        ConceptSummary(name=c.name, caption=c.caption, right=counts[c.name, True], wrong=counts[c.name, False])
        for c in concepts.concepts
    ]


def is_done(judged: JudgedPhoto, names: Sequence[str]) -> bool:
    """A photo that was finished before a class was added is open again."""
    return set(judged.done).issuperset(names)


def judged_boxes(judged: JudgedPhoto) -> list[JudgedBox]:
    return [JudgedBox(name=each.concept, box=each.box, right=each.right) for each in judged.verdicts]
