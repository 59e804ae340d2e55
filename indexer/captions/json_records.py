"""JSON Lines, such as Hugging Face's metadata.jsonl; a list of such records; or an object from name to captions."""

from indexer.captions.columns import name_column, read_records
from indexer.captions.document import Captioned, Document


def recognises(document: Document) -> bool:
    return bool(document.values)


def read(document: Document) -> Captioned:
    if document.sections and name_column(list(document.sections)) is None:
        for name, value in document.sections.items():
            for caption in document.texts(value, f"'{name}'"):
                yield document.name(name, "a key"), caption
        return
    records = [record for value in document.values for record in (value if isinstance(value, list) else [value])]
    for number, record in enumerate(records, start=1):
        if not isinstance(record, dict):
            raise document.error(f'record {number} is not an object such as {{"file_name": "a.jpg", "text": "A cat"}}')
    if records := [record for record in records if record]:
        yield from read_records(document, list({key: None for record in records for key in record}), records)
