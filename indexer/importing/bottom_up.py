"""Bottom-up attention's TSV: id, width, height, count, boxes, features. It has no labels."""

from indexer.importing.rows import DecodedRow, unpack, whole_number

COLUMNS = 6


def decode(fields: list[bytes]) -> DecodedRow:
    _, width, height, boxes_count, boxes, features = fields
    count = whole_number(boxes_count, "number of boxes")
    return DecodedRow(
        boxes=unpack(boxes, "<f4", count, "boxes", 4),
        features=unpack(features, "<f4", count, "features"),
        width=whole_number(width, "width"),
        height=whole_number(height, "height"),
    )


def space(sample: list[DecodedRow]) -> str:
    """The published sets with 36 and with 10 to 100 boxes came from different weights."""
    return "bottom-up-36" if all(len(row.boxes) == 36 for row in sample) else "bottom-up-adaptive"
