"""The formats of caption files. To add one, write a module with `recognises` and `read`, and list it here."""

from indexer.captions.formats import coco, flickr, json_records, karpathy, label_studio, parquet, table
from indexer.captions.formats.document import Captioned, Document

# The first that recognises a file reads it.
FORMATS = {
    "Parquet": parquet,
    "COCO JSON": coco,
    "Karpathy JSON": karpathy,
    "Label Studio JSON": label_studio,
    "JSON Lines": json_records,
    "Flickr tokens": flickr,
    "CSV with a header such as image,caption": table,
}


def read_file(document: Document) -> Captioned:
    for caption_format in FORMATS.values():
        if caption_format.recognises(document):
            yield from caption_format.read(document)
            return
    if document.text.strip("[] \t\n"):
        raise document.error(
            f"it starts with {document.lines[0][1]!r:.60}, which fits no caption format ({'; '.join(FORMATS)})"
        )
