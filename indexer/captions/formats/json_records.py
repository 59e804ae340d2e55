"""JSON records: one a line or in a list, keyed by the photo's name as kohya has them, or in pandas' layouts."""

from typing import Any

from indexer.captions.formats.columns import ROW_KEYS, is_caption, names_photos, read_records
from indexer.captions.formats.document import Captioned, Document
from indexer.captions.names import is_picture

Record = dict[str, Any]


def recognises(document: Document) -> bool:
    return bool(document.values)


def read(document: Document) -> Captioned:
    records = _unwrapped(document, document.sections) if document.sections else None
    if records is None:
        records = [record for value in document.values for record in (value if isinstance(value, list) else [value])]
    for number, record in enumerate(records, start=1):
        if not isinstance(record, dict):
            raise document.error(f'record {number} is not an object such as {{"file_name": "a.jpg", "text": "A cat"}}')
    if records := [record for record in records if record]:
        yield from read_records(document, list({key: None for record in records for key in record}), records)


def _unwrapped(document: Document, content: Record) -> list[Any] | None:
    """The records in a file's one object, or None if that object is itself the record."""
    if isinstance(content.get("columns"), list) and isinstance(content.get("data"), list):
        headers = list(map(str, content["columns"]))
        return [dict(zip(headers, row, strict=False)) if isinstance(row, list) else row for row in content["data"]]
    tables = [value for key, value in content.items() if _holds_records(key, value)]
    if tables:
        return [record for table in tables for record in table]
    if _has_fields(document, content):
        return _from_columns(document, content)
    return _keyed_by_photo(document, content)


def _holds_records(key: str, value: Any) -> bool:
    """As `data` does in TextCaps' {"dataset_name": ..., "data": [...]}."""
    first = value[0] if isinstance(value, list) and value and not is_picture(key) else None
    return isinstance(first, dict) and _has_own_name(first, ids_count=True)


def _has_fields(document: Document, content: Record) -> bool:
    """Whether the keys are fields' names and not photos', although a photo may be called image.jpg or photo."""
    if any(map(is_picture, content)):
        return False
    if all(isinstance(value, dict) and any(map(is_caption, value)) for value in content.values()):
        return False
    if document.column in content or document.photo_column in content or any(map(is_caption, content)):
        return True
    return len(content) > 1 and any(map(names_photos, content))


def _from_columns(document: Document, content: Record) -> list[Any] | None:
    """{"image": [...], "caption": [...]}, or the same with each column keyed by its rows' numbers."""
    columns = {key: dict(enumerate(value)) if isinstance(value, list) else value for key, value in content.items()}
    if not all(isinstance(column, dict) for column in columns.values()):
        return None
    rows = list(next(iter(columns.values())))
    if any(list(column) != rows for column in columns.values()):
        return None
    index = {"file_name": {row: row for row in rows}} if all(is_picture(str(row)) for row in rows) else {}
    return [{key: column[row] for key, column in (index | columns).items()} for row in rows]


def _keyed_by_photo(document: Document, content: Record) -> list[Any]:
    """A record that names its own photo is keyed by something else, such as its row's number."""
    records = []
    for key, value in content.items():
        if not isinstance(value, dict):
            records.append({"file_name": key, document.column or "caption": document.texts(value, f"'{key}'")})
        elif not is_picture(key) and _has_own_name(value, ids_count=key.isdigit()):
            records.append(value)
        elif value:
            records.append(value | {"file_name": key})
    return records


def _has_own_name(record: Record, ids_count: bool) -> bool:
    """Whether a field holds a picture's name or, with `ids_count`, is called something like image_id."""
    if any(isinstance(value, str) and is_picture(value) and not is_caption(key) for key, value in record.items()):
        return True
    return ids_count and any(names_photos(key) and key.lower() not in ROW_KEYS for key in record)
