"""JSON records: one a line or in a list, keyed by the photo's name as kohya has them, or in pandas' layouts."""

from typing import Any

from indexer.captions.formats.columns import ROW_KEYS, is_caption, names_photos, read_records
from indexer.captions.formats.document import Captioned, Document, Record
from indexer.captions.names import is_picture


def recognises(document: Document) -> bool:
    return bool(document.records)


def read(document: Document) -> Captioned:
    found = document.objects(_unwrapped(document, document.sections)) if document.sections else document.records
    if records := [record for record in found if record]:
        headers = {key: None for record in records for key in record}
        yield from read_records(document, list(headers), records)


def _unwrapped(document: Document, content: Record) -> list[Any]:
    """The records in a file's one object, which may itself be the only record."""
    if isinstance(headers := content.get("columns"), list) and isinstance(data := content.get("data"), list):
        return [dict(zip(map(str, headers), row, strict=False)) if isinstance(row, list) else row for row in data]
    if tables := [value for key, value in content.items() if _holds_records(key, value)]:
        return [record for table in tables for record in table]
    if not _has_fields(document, content):
        return [_with_name(document, key, value) for key, value in content.items()]
    rows = next(iter(content.values()))
    if not all(isinstance(column, dict) and column.keys() == rows.keys() for column in content.values()):
        return [content]
    # pandas' default layout: each column is keyed by its rows' labels, which may be the photos' names.
    index = {"file_name": {row: row for row in rows}} if all(map(is_picture, rows)) else {}
    return [{key: column[row] for key, column in (index | content).items()} for row in rows]


def _holds_records(key: str, value: Any) -> bool:
    """As `data` does in TextCaps' {"dataset_name": ..., "data": [...]}."""
    first = value[0] if isinstance(value, list) and value and not is_picture(key) else None
    return isinstance(first, dict) and _has_own_name(first, ids_count=True)


def _has_fields(document: Document, content: Record) -> bool:
    """Whether the keys are fields' names and not photos', although a photo may be called image.jpg or photo."""
    if any(map(is_picture, content)) or all(isinstance(v, dict) and any(map(is_caption, v)) for v in content.values()):
        return False
    if {document.column, document.photo_column, "annotations"} & content.keys() or any(map(is_caption, content)):
        return True
    return len(content) > 1 and any(map(names_photos, content))


def _with_name(document: Document, key: str, value: Any) -> Record:
    """A record that names its own photo is keyed by something else, such as its row's number."""
    if not isinstance(value, dict):
        return {"file_name": key, document.column or "caption": document.texts(value, f"'{key}'")}
    if not value or (not is_picture(key) and _has_own_name(value, ids_count=key.isdigit())):
        return value
    return value | {"file_name": key}


def _has_own_name(record: Record, ids_count: bool) -> bool:
    """Whether a field holds a picture's name or, with `ids_count`, is called something like image_id."""
    if any(isinstance(value, str) and is_picture(value) and not is_caption(key) for key, value in record.items()):
        return True
    return ids_count and any(names_photos(key) and key.lower() not in ROW_KEYS for key in record)
