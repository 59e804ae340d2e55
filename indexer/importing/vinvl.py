"""VinVL's predictions.tsv: a key, then JSON with one entry an object. It has no image size."""

import json
import re
from typing import Any

import numpy as np

from indexer.importing.rows import DecodedRow, unpack
from store.errors import InvalidInputError

COLUMNS = 2
_QUOTED = re.compile(rb'\[?\s*\{\s*""\w')  # CSV writers, such as pandas', double the quotes in a cell.


def decode(fields: list[bytes]) -> DecodedRow:
    try:
        content = json.loads(fields[1].replace(b'""', b'"') if _QUOTED.match(fields[1]) else fields[1])
        objects = content if isinstance(content, list) else content["objects"]
        features = [unpack(entry["feature"], "<f4", 1, "features")[0] for entry in objects]
        return DecodedRow(
            boxes=np.array([entry["rect"] for entry in objects], np.float32).reshape(len(objects), 4),
            features=np.stack(features) if features else np.empty((0, 0), np.float32),
            confidences=np.array([entry.get("conf", 1) for entry in objects], np.float32),
            classes=[str(entry.get("class") or "") for entry in objects],
            attributes=list(map(_best_attribute, objects)),
        )
    except KeyError as error:
        raise InvalidInputError(f"its JSON has no {error}; VinVL must be run with its features saved") from None
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise InvalidInputError(f"its JSON is cut short or malformed ({error})") from None


def _best_attribute(entry: dict[str, Any]) -> str:
    names = entry.get("attributes") or [""]
    scores = entry.get("attr_scores") or [0]
    return str(max(zip(scores, names, strict=False))[1])


def space(sample: list[DecodedRow]) -> str:
    return "vinvl"
