"""People's boxes on a collection's photos. `service.labels.read_instances` makes these from a label file."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from store import StoredPhoto
from store.records import Box


@dataclass(frozen=True)
class Annotation:
    """`box` is in the pixels of the upright photo. `category` is a position in `Instances.classes`."""

    id: int | str | None
    category: int
    box: Box
    crowd: bool


@dataclass(frozen=True)
class AnnotatedPhoto:
    """`searched` are the classes that people looked for here, or None for all.

    `incomplete` are those of which some object has no box.
    """

    photo: StoredPhoto
    image_id: int | str
    file_name: str
    annotations: list[Annotation] = field(default_factory=list)
    searched: frozenset[int] | None = None
    incomplete: frozenset[int] = frozenset()

    def is_judged(self, category: int) -> bool:
        """Whether every object of that class has a box, so that whatever has none is not of that class."""
        return category not in self.incomplete and (self.searched is None or category in self.searched)


@dataclass(frozen=True)
class Instances:
    """`photos` are in order of id, with those that have no box. `notes` say what was passed over, and why."""

    classes: list[str]
    photos: list[AnnotatedPhoto]
    notes: list[str]

    def among(self, photos: Iterable[StoredPhoto]) -> "Instances":
        ids = {photo.id for photo in photos}
        return replace(self, photos=[entry for entry in self.photos if entry.photo.id in ids])
