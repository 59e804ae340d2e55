"""Teaching a set from a file of people's boxes."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from probe.concepts.naming import words_of
from probe.evaluation.instances import AnnotatedPhoto, Instances
from service.concepts import editing
from service.concepts.keeping import summary
from service.concepts.known import Editable, by_words
from service.concepts.requests import NewConcept, SetUpdate
from service.concepts.schemas import SetSummary
from service.labels import read_instances
from service.validation import parse
from store import Collection
from store.boxes import overlaps
from store.concepts import ConceptSet, JudgedPhoto, Verdict, picture_key
from store.errors import InvalidInputError
from store.wording import counted


def teach_labels(
    collection: Collection, path: Path, set_name: str | None = None, classes: Sequence[str] = (), sent: bool = False
) -> SetSummary:
    """In each photo of the file, its boxes take the place of its classes' right ones, and the photo is finished."""
    labels = read_instances(path, collection, sent=sent)
    wanted = _wanted(labels, classes)
    title = set_name and parse(SetUpdate, {"name": set_name}).name

    def work(editor: Editable) -> tuple[ConceptSet, list[str]]:
        owners, boxed = by_words(editor.sets()), {box.category for each in labels.photos for box in each.annotations}
        kept = {at: each for at, each in wanted.items() if at in boxed or words_of(each.name) in owners}
        if not kept:
            raise InvalidInputError(f"{path} has no box to learn from.")
        sets = (owners[key][0] for each in kept.values() if (key := words_of(each.name)) in owners)
        largest = max(sets, key=lambda each: len(each.concepts), default=None)
        alone = next(iter(kept.values())).name if len(kept) == 1 else None
        is_a_set = largest and (alone or largest.names != [largest.name])
        name = title or (largest.name if largest and is_a_set else alone or _name_of(path))
        concepts = editing.extend_set(editor, name, list(kept.values()))
        names = {at: by_words([concepts])[words_of(each.name)][1].name for at, each in kept.items()}
        replaced = sum(
            _store(editor, concepts.name, each, names) for each in labels.photos if editor.photo(each.photo.id)
        )
        notes = [f"The file took the place of {counted(replaced, 'earlier box', 'earlier boxes')}."] * bool(replaced)
        if unboxed := [each.name for at, each in wanted.items() if at not in kept]:
            notes.append(
                f"Passed over {counted(len(unboxed), 'class', 'classes')} without a box, such as '{unboxed[0]}'."
            )
        return concepts, notes

    concepts, notes = collection.edit_concepts(work)
    return summary(collection, concepts).model_copy(update={"notes": labels.notes + notes})


def _wanted(labels: Instances, classes: Sequence[str]) -> dict[int, NewConcept]:
    """By the class's position in the file."""
    asked, found = {words_of(name): name for name in classes}, dict[tuple[str, ...], int]()
    for at, name in enumerate(labels.classes):
        if asked and words_of(name) not in asked:
            continue
        if not words_of(name):
            raise InvalidInputError(f"The class '{name}' cannot name a concept, which needs a letter or a digit.")
        if (first := found.setdefault(words_of(name), at)) != at:
            raise InvalidInputError(
                f"The classes '{labels.classes[first]}' and '{name}' would be one word. Rename one."
            )
    if missing := [name for key, name in asked.items() if key not in found]:
        raise InvalidInputError(f"The file has no class '{missing[0]}'. It has: {', '.join(labels.classes[:20])}.")
    return {at: parse(NewConcept, {"name": labels.classes[at]}) for at in found.values()}


def _name_of(path: Path) -> str:
    return parse(SetUpdate, {"name": path.stem if words_of(path.stem) else "boxes"}).name


def _store(editor: Editable, set_name: str, labelled: AnnotatedPhoto, names: dict[int, str]) -> int:
    """Returns how many right boxes have gone. A class with a crowd, or without all its boxes, is not finished."""
    old: JudgedPhoto = editor.judged_photo(set_name, picture_key(labelled.photo))
    crowded = {each.category for each in labelled.annotations if each.crowd}
    done = [name for at, name in names.items() if labelled.is_judged(at) and at not in crowded]
    new = [
        Verdict(names[each.category], editing.rounded(each.box), True)
        for each in labelled.annotations
        if each.category in names and not each.crowd
    ]
    near = overlaps([each.box for each in old.verdicts], [each.box for each in new]) >= editing.SAME_THING

    def stays(verdict: Verdict, row: int) -> bool:
        same = [new[at] for at in near[row].nonzero()[0] if verdict.right or new[at].concept == verdict.concept]
        return not (same or (verdict.right and verdict.concept in done))

    kept = tuple(each for row, each in enumerate(old.verdicts) if stays(each, row))
    added = JudgedPhoto(old.key, (labelled.photo.id,), tuple(new), tuple(done))
    editor.put_judged(set_name, editing.merged(replace(old, verdicts=kept), added))
    unchanged = overlaps([each.box for each in old.verdicts], [each.box for each in new]) > 0.99
    return sum(
        each.right and each not in kept and not any(new[at].concept == each.concept for at in row.nonzero()[0])
        for each, row in zip(old.verdicts, unchanged, strict=True)
    )
