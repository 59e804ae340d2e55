"""LXMERT's TSV, with classes and attributes. Its height comes before its width."""

from indexer.importing.rows import DecodedRow, unpack, whole_number

COLUMNS = 10


def decode(fields: list[bytes]) -> DecodedRow:
    _, height, width, classes, confidences, attributes, attribute_confidences, boxes_count, boxes, features = fields
    count = whole_number(boxes_count, "number of boxes")
    # One extractor writes zeros for attributes that it never computed, which would all read as the first one.
    has_attributes = unpack(attribute_confidences, "<f4", count, "attribute confidences", 1).any()
    return DecodedRow(
        boxes=unpack(boxes, "<f4", count, "boxes", 4),
        features=unpack(features, "<f4", count, "features"),
        width=whole_number(width, "width"),
        height=whole_number(height, "height"),
        confidences=unpack(confidences, "<f4", count, "confidences", 1)[:, 0],
        classes=unpack(classes, "<i8", count, "classes", 1)[:, 0],
        attributes=unpack(attributes, "<i8", count, "attributes", 1)[:, 0] if has_attributes else None,
    )


def space(sample: list[DecodedRow]) -> str:
    return "lxmert"
