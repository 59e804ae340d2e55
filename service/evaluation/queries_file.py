"""A user's file of evaluation queries."""

import json
from pathlib import Path

from service import limits
from service.evaluation.schemas import EvaluationQuery
from service.schemas import parse
from store.errors import InvalidInputError, TooLargeError
from store.inputs.text import read_text

_MAX_BYTES = 64 << 20


def read_queries(path: Path) -> list[EvaluationQuery]:
    """One JSON object a line. A JSON list, or objects spread over several lines, are read too."""
    text, decoder = read_text(path, _MAX_BYTES), json.JSONDecoder(parse_float=_number)
    queries: list[EvaluationQuery] = []
    position = 0
    while position < len(text):
        if text[position].isspace():
            position += 1
            continue
        try:
            value, stop = decoder.raw_decode(text, position)
            queries += [parse(EvaluationQuery, fields) for fields in (value if isinstance(value, list) else [value])]
        except (ValueError, InvalidInputError) as error:
            line = text.count("\n", 0, position) + 1
            raise InvalidInputError(f"{path}, line {line}: not a query ({error}).") from None
        if len(queries) > limits.EVALUATION_QUERIES:
            raise TooLargeError(f"{path} holds more than {limits.EVALUATION_QUERIES:,} queries. Split it.")
        position = stop
    if not queries:
        raise InvalidInputError(f"{path} holds no queries.")
    return queries


def _number(text: str) -> float:
    """Data frames write the id 12 as 12.0."""
    return int(value) if (value := float(text)).is_integer() else value
