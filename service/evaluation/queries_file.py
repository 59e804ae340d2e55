"""A user's file of evaluation queries."""

from pathlib import Path

from service import limits
from service.evaluation.schemas import EvaluationQuery
from service.validation import parse
from store.errors import InvalidInputError, TooLargeError
from store.inputs.documents import json_values
from store.inputs.tables import TableFile

_MAX_BYTES = 64 << 20


def read_queries(path: Path) -> list[EvaluationQuery]:
    """One JSON object a line. A JSON list, or objects spread over several lines, are read too."""
    file, queries = TableFile(path, _MAX_BYTES, comments=True), list[EvaluationQuery]()
    for line, value in json_values(file):
        listed = value if isinstance(value, list) else [value]
        for number, fields in enumerate(listed, start=1):
            try:
                query = parse(EvaluationQuery, fields)
            except InvalidInputError as error:
                raise file.error(f"query {number} of the list: {error}" if listed[1:] else str(error), line) from None
            queries.append(query.model_copy(update={"line": None if listed[1:] else line}))
        if len(queries) > limits.EVALUATION_QUERIES:
            raise TooLargeError(f"{path} holds more than {limits.EVALUATION_QUERIES:,} queries. Split it.")
    if not queries:
        raise InvalidInputError(f"{path} holds no queries.")
    return queries
