"""Auditing a COCO instances file."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from probe.evaluation.instances import AnnotatedPhoto
from probe.retrieval.galleries import MemoryGallery
from probe.retrieval.pipeline import best_hits
from probe.retrieval.scope import Scope
from probe.text.mentions import Mention
from service.audit.schemas import Audit, Finding
from service.audit.suspicion import PhotoAudit, Suspect
from service.engine import Engine, engine_for
from service.labels import read_instances, spoken_name
from service.search.queries import WordQuery
from service.search.searcher import Searcher
from service.search.wording import LIKELY
from service.validation import parse
from store import Collection, Patch, Regions, StoredPhoto
from store.errors import InvalidInputError, NotFoundError
from store.progress import Progress, silent
from store.records import Floats

_PHOTOS_PER_STEP = 256


def audit(
    collection: Engine | str | Path,
    instances: str | Path,
    *,
    queries: Mapping[str, str] | None = None,
    min_probability: float = LIKELY,
    progress: Progress = silent,
) -> Audit:
    """The likely objects that have no box in a COCO instances file, and the boxes that seem to bear the wrong class.

    A class is searched for by its name, unless `queries` has a caption for it, such as "a computer [mouse]".
    `min_probability` applies to the objects that have no box.
    """
    if not 0 <= min_probability <= 1:
        raise InvalidInputError("min_probability must be from 0 to 1.")
    with engine_for(collection) as engine:
        labels = read_instances(Path(instances), engine.collection)
        if not labels.classes:
            raise InvalidInputError(f"{instances} has no class that can be audited.")
        photos, categories = labels.photos, range(len(labels.classes))
        engine.searcher().require_calibration()
        mentions, contexts = _class_queries(engine, labels.classes, queries or {})
        findings, checked = [], 0
        for entry, boxes, chances in class_chances(engine.searcher(), photos, mentions, contexts, progress):
            judge = PhotoAudit(entry.annotations, boxes, chances, [entry.is_judged(each) for each in categories])
            suspects = [*judge.missing(min_probability), *judge.wrong_class()]
            patches = engine.collection.patches(entry.photo.id + suspect.row for suspect in suspects)
            findings += [
                _finding(suspect, patch, entry, labels.classes).stored_in(engine.directory)
                for suspect, patch in zip(suspects, patches, strict=True)
                if patch
            ]
            checked += judge.checked()
    findings.sort(key=lambda finding: -finding.suspicion)
    return Audit(
        missing=[finding for finding in findings if finding.kind == "missing"],
        wrong_class=[finding for finding in findings if finding.kind == "wrong_class"],
        photos=len(photos),
        boxes=sum(not annotation.crowd for entry in photos for annotation in entry.annotations),
        checked_boxes=checked,
        notes=labels.notes,
    )


def class_chances(
    searcher: Searcher,
    photos: Sequence[AnnotatedPhoto],
    mentions: Sequence[Mention],
    contexts: Sequence[float],
    progress: Progress = silent,
) -> Iterator[tuple[AnnotatedPhoto, Floats, Floats]]:
    """Each photo with its (regions, 4) boxes and their (mentions, regions) probabilities. Few are in memory at once."""
    terms = [
        next(searcher.encoder.terms([mention], weight)) for mention, weight in zip(mentions, contexts, strict=True)
    ]
    for start in range(0, len(photos), _PHOTOS_PER_STEP):
        step = photos[start : start + _PHOTOS_PER_STEP]
        gallery = MemoryGallery(searcher.probe, _with_regions(searcher.collection, step))
        chances = np.zeros((len(mentions), len(gallery.ids)), np.float32)
        for row, term in enumerate(terms if len(gallery.ids) else ()):
            stages = term.stages(scope := Scope(gallery, exact=True, collection=searcher.index))
            hits = best_hits(stages, scope, len(gallery.ids))
            assert stages.calibrate
            chances[row, np.searchsorted(gallery.ids, hits.ids)] = stages.calibrate(hits.scores)
        for entry in step:
            if (boxes := gallery.boxes(entry.photo.id)) is not None:
                first = np.searchsorted(gallery.ids, entry.photo.id)
                yield entry, boxes, chances[:, first : first + len(boxes)]
        progress("Auditing", start + len(step), len(photos))


def _with_regions(collection: Collection, photos: Sequence[AnnotatedPhoto]) -> Iterator[tuple[StoredPhoto, Regions]]:
    for entry in photos:
        with suppress(NotFoundError):  # Removed a moment ago.
            yield entry.photo, collection.regions(entry.photo)


def _class_queries(
    engine: Engine, classes: Sequence[str], captions: Mapping[str, str]
) -> tuple[list[Mention], list[float]]:
    """Each class's word in its caption, and how much that caption counts. A bare name has no context."""
    given = {name.casefold(): caption for name, caption in captions.items()}
    if unknown := sorted(given.keys() - {name.casefold() for name in classes}):
        raise InvalidInputError(f"There is a query for '{unknown[0]}', but the instances file has no such class.")
    mentions = []
    for name in classes:
        if caption := given.get(name.casefold()):
            mentions.append(engine.locate(parse(WordQuery, {"caption": caption})))
        else:
            mentions.append(Mention.alone(spoken_name(name)))
    return mentions, [float(name.casefold() in given) for name in classes]


def _finding(suspect: Suspect, patch: Patch, entry: AnnotatedPhoto, classes: Sequence[str]) -> Finding:
    fields = Finding.fields_of(patch) | {"image_id": entry.image_id, "file_name": entry.file_name}
    fields |= {"suspicion": suspect.suspicion, "name": classes[suspect.category], "probability": suspect.probability}
    if not (annotation := suspect.annotation):
        return Finding(**fields, kind="missing")
    x1, y1, x2, y2 = (round(side, 2) for side in annotation.box)
    return Finding(
        **fields,
        kind="wrong_class",
        annotation_id=annotation.id,
        annotated_name=classes[annotation.category],
        annotated_probability=suspect.annotated_probability,
        annotated_box=(x1, y1, x2, y2),
    )
