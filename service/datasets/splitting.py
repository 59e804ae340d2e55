"""Which photos of a set validate. Copies and near copies of a photo fall on one side, as do a video's frames."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np
from PIL import Image
from scipy.cluster.hierarchy import DisjointSet

from indexer.pictures.likeness import thumbnail
from probe.data.splits import split_of
from service.datasets.export import Export
from service.pictures.crops import overview
from store import StoredPhoto
from store.errors import NotFoundError
from store.records import IMAGE_TEXT, Floats, Name

_KEPT_SIDE, _SIDE = 48, 12
# Among 800 unrelated COCO photos, about one in a hundred has a match at the first, and none at the second.
_SAME_LOOKS, _SAME_EMBEDDING = 0.93, 0.95
_CROPS = (
    *((edge, edge, 1 - edge, 1 - edge) for edge in (0.05, 0.1)),
    *((x, y, x + 0.9, y + 0.9) for x in (0, 0.1) for y in (0, 0.1)),
)
_PHOTOS_PER_STEP = 32
_LARGE_GROUP = 20
_FRAMES_COMPARED = 32


def validation_photos(export: Export) -> set[int]:
    """A hash of a group's oldest photo decides, so a photo stays on its side as the set grows.

    It is overruled for a group that would swamp the validation side, and so that neither side is empty.
    """
    photos, pictures, vectors = [], [], {}
    files: dict[Name, list[StoredPhoto]] = defaultdict(list)
    for photo in export.stored_photos():
        files[photo.root, photo.path].append(photo)
    # A sample stands for a long video, since every two pictures are compared.
    for photo in (photo for frames in files.values() for photo in frames[:: math.ceil(len(frames) / _FRAMES_COMPARED)]):
        try:
            pictures.append(overview(export.collection, photo, 256).resize((_KEPT_SIDE, _KEPT_SIDE)).convert("L"))
        except NotFoundError:
            continue
        if embedding := export.collection.embedding(IMAGE_TEXT, photo):
            vectors[photo] = embedding.photo.copy()
        photos.append(photo)
    if not photos:
        return set()
    groups, plain = DisjointSet(photos), np.array([thumbnail(each, _SIDE).ravel() for each in pictures])
    _merge(groups, photos, plain, lambda at: _views(pictures[at]), _SAME_LOOKS, export)
    for frames in files.values():
        if any(frame in groups for frame in frames):
            for frame in frames:
                groups.add(frame)
                groups.merge(frames[0], frame)
    by_looks = groups.subsets()
    embedded = np.array(list(vectors.values()), np.float32)
    _merge(groups, list(vectors), embedded, lambda at: embedded[at, None], _SAME_EMBEDDING, export)
    # To the embedder, all photos of a narrow subject may be alike.
    return _validating(groups.subsets() if groups.n_subsets > 1 else by_looks, len(groups))


def _views(picture: Image.Image) -> Floats:
    """Turned, mirrored and cropped, a row for each."""
    whole = thumbnail(picture, _SIDE)
    turned = [np.rot90(each, turns) for each in (whole, whole.T) for turns in range(4)]
    corners = (np.multiply(crop, _KEPT_SIDE).round().tolist() for crop in _CROPS)
    return np.reshape([*turned, *(thumbnail(picture.crop(box), _SIDE) for box in corners)], (-1, _SIDE**2))


def _merge(
    groups: DisjointSet,
    photos: Sequence[StoredPhoto],
    vectors: Floats,
    views: Callable[[int], Floats],
    least: float,
    export: Export,
) -> None:
    """Joins each photo with those whose vector has that product with one of its views."""
    for start in range(0, len(photos), _PHOTOS_PER_STEP):
        export.progress("Finding copies", start, len(photos))
        step = np.array([views(at) for at in range(start, min(start + _PHOTOS_PER_STEP, len(photos)))])
        fits = (step.reshape(-1, step.shape[-1]) @ vectors.T).reshape(len(step), -1, len(photos)).max(axis=1)
        for photo, alike in zip(photos[start:], fits >= least, strict=False):
            if groups.n_subsets > 1:
                for other in np.flatnonzero(alike).tolist():
                    groups.merge(photo, photos[other])


def _validating(groups: list[set[StoredPhoto]], count: int) -> set[int]:
    if len(groups) < 2:
        return set()
    sides = defaultdict(list)
    for group in sorted(groups, key=lambda each: (len(each), min(photo.id for photo in each))):
        oldest, swamps = min(group, key=lambda photo: photo.id), len(group) > max(_LARGE_GROUP, count / 5)
        sides[split_of(oldest.identity) == "validation" and not swamps].append(group)
    chosen = (sides[True] if sides[False] else sides[True][:-1]) or sides[False][:1]
    return {photo.id for group in chosen for photo in group}
