"""A label file's boxes on the collection's photos, with a note for whatever could not be placed."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from indexer.sources.originals import has_changed
from probe.evaluation.instances import AnnotatedPhoto, Annotation, Instances
from service.labels.coco import Entry, read_coco
from service.labels.frames import Frames, Placing, is_swapped
from service.labels.matching import match_entries
from store import Collection, StoredPhoto
from store.boxes import SAME_OBJECT, overlaps
from store.errors import InvalidInputError
from store.records import Box
from store.wording import counted

# For each reason: what is counted, why it was passed over, and the cure.
_REASONS = {
    "unknown": ("photo", "that the collection lacks", "Index their folder."),
    "ambiguous": (
        "photo",
        "whose name fits several photos, or the same photo as another name",
        "Put the labelled pictures beside the file, or index those.",
    ),
    "changed": ("photo", "that changed since indexing", "Index their folder again."),
    "swapped": (
        "photo",
        "with width and height swapped",
        "Nothing tells which way up their boxes were drawn. Export the labels with upright pictures.",
    ),
    "shape": ("photo", "of another shape than the file gives", "Index the pictures that were labelled."),
    "boxless": ("annotation", "without a box in the picture", "Their classes count as not fully labelled there."),
}


def read_instances(path: Path, collection: Collection, *, sent: bool = False) -> Instances:
    """COCO instances JSON. Names are matched among all photos, so narrow the answer with `Instances.among`.

    A file that a client `sent` may name any path of the server, so its names are compared, but never opened.
    """
    labels = read_coco(path)
    meant = match_entries(collection, labels, sent)
    frames, placed, passed = Frames(collection, labels, meant), dict[int, AnnotatedPhoto](), defaultdict(list)
    for entry, each in meant.items():
        if (photo := each.photo) is None:
            passed["ambiguous" if each.ambiguous else "unknown"].append(entry.name)
        elif has_changed(collection, photo):
            passed["changed"].append(entry.name)
        elif (placing := frames.placing(entry, photo, each.may_stretch)) is None:
            passed["swapped" if is_swapped(entry, photo) else "shape"].append(entry.name)
        else:
            annotated = _annotated(entry, photo, placing, passed["boxless"])
            placed[photo.id] = _joined(placed[photo.id], annotated) if photo.id in placed else annotated
    notes = [
        f"Passed over {counted(len(passed[key]), noun)} {reason}, such as {passed[key][0]}. {cure}"
        for key, (noun, reason, cure) in _REASONS.items()
        if passed[key]
    ]
    if not placed:
        raise InvalidInputError(" ".join([f"{path} labels no photo of the collection.", *notes]))
    return Instances(labels.classes, [placed[photo_id] for photo_id in sorted(placed)], notes)


def spoken_name(name: str) -> str:
    """A class's name as the words to search for."""
    if not any(char.isalpha() for char in name):
        raise InvalidInputError(f"The class '{name}' has no name to search for. Give a query for it.")
    return " ".join(name.replace("_", " ").split())


def _annotated(entry: Entry, photo: StoredPhoto, placing: Placing, boxless: list[str]) -> AnnotatedPhoto:
    """Adds the names of the annotations that it cannot place to `boxless`."""
    annotations, incomplete = [], set(entry.incomplete)
    for drawn in entry.drawn:
        if drawn.box and _touches(box := placing(drawn, drawn.box), photo):
            annotations.append(Annotation(drawn.id, drawn.category, box, drawn.crowd))
        else:
            incomplete.add(drawn.category)
            boxless.append(f"{'one' if drawn.id is None else drawn.id} in {entry.name}")
    searched = None if entry.searched is None else entry.searched | {each.category for each in entry.drawn}
    return AnnotatedPhoto(photo, entry.id, entry.name, annotations, searched, frozenset(incomplete))


def _touches(box: Box, photo: StoredPhoto) -> bool:
    x1, y1, x2, y2 = box
    return min(x2, y2) > 0 and (not photo.width or x1 < photo.width) and (not photo.height or y1 < photo.height)


def _joined(first: AnnotatedPhoto, second: AnnotatedPhoto) -> AnnotatedPhoto:
    """Label Studio lists a photo once for each person who labelled it. An object that both boxed counts once."""

    def is_new(annotation: Annotation) -> bool:
        boxes = [each.box for each in first.annotations if each.category == annotation.category]
        return bool(overlaps(annotation.box, boxes).max(initial=0) < SAME_OBJECT)

    return replace(
        first,
        annotations=first.annotations + list(filter(is_new, second.annotations)),
        searched=None if first.searched is None or second.searched is None else first.searched | second.searched,
        incomplete=first.incomplete | second.incomplete,
    )
