"""The files that an audit reads beside the labels, and those that it writes."""

from collections.abc import Iterator
from pathlib import Path

from service.audit.schemas import Audit
from service.datasets.formats.table import csv_line
from service.datasets.queries_file import read_find_queries
from service.search.wording import bracket
from service.search.words import pointed_at
from store import outputs
from store.errors import InvalidInputError

_FIELDS = (
    "kind",
    "suspicion",
    "file_name",
    "image_id",
    "annotation_id",
    "annotated_name",
    "annotated_probability",
    "name",
    "probability",
)


def read_class_queries(path: Path) -> dict[str, str]:
    """Each class's caption, from a file such as `find` reads."""
    captions: dict[str, str] = {}
    for query in read_find_queries(path):
        if query.name is None or query.name in captions:
            raise InvalidInputError(f"{path}: an audit needs a class for each query, and one query for each class.")
        mention = pointed_at(query)
        captions[query.name] = bracket(mention.caption, mention.span) if mention else query.caption
    return captions


def require_report_name(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".json"):
        raise InvalidInputError(f"The report's name must end in .csv or .json, which {path.name} does not.")
    outputs.require_free_file(path)


def save_report(audit: Audit, path: Path) -> None:
    require_report_name(path)
    is_json = path.suffix.lower() == ".json"
    outputs.write_file(path, [audit.model_dump_json(indent=1).encode()] if is_json else _csv_lines(audit))


def _csv_lines(audit: Audit) -> Iterator[bytes]:
    yield csv_line([*_FIELDS, "x1", "y1", "x2", "y2", "patch_id"]).encode()
    for finding in audit.missing + audit.wrong_class:
        cells = [round(value, 4) if isinstance(value := getattr(finding, name), float) else value for name in _FIELDS]
        yield csv_line([*cells, *(finding.annotated_box or finding.box), finding.id]).encode()
