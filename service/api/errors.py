"""One table from error type to status, and one JSON shape for every error."""

import json
from collections.abc import Callable, Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from indexer.sources.originals import PhotoChangedError
from service.concepts.editing import ConflictError
from service.operations.uploads import NameTakenError
from service.validation import Fault, InvalidFieldsError
from store import errors

# The first that fits applies.
STATUSES: dict[type[Exception], tuple[int, str]] = {
    NameTakenError: (409, "exists"),
    ConflictError: (409, "conflict"),
    PhotoChangedError: (409, "changed"),
    errors.TooLargeError: (413, "too_large"),
    errors.SpaceMismatchError: (503, "unavailable"),
    errors.InvalidInputError: (422, "invalid"),
    errors.NotFoundError: (404, "not_found"),
    errors.BusyError: (409, "busy"),
    errors.OverloadedError: (429, "overloaded"),
    errors.WordpatchError: (503, "unavailable"),
    OSError: (503, "unavailable"),
}
# For refusals that come from a guard or from the framework.
CODES = {
    401: "unauthorized",
    403: "forbidden",
    404: "not_found",
    405: "method_not_allowed",
    413: "too_large",
    416: "invalid",
    422: "invalid",
    429: "overloaded",
    500: "internal",
}
_WORTH_RETRYING = ("busy", "overloaded", "unavailable")
_CLIENT_LEFT = 499  # As nginx logs it. Nobody receives this answer.


class Problem(BaseModel):
    code: str
    message: str
    faults: list[Fault] = Field([], description="The fields that are wrong, where the cause lies in some.")


class ErrorBody(BaseModel):
    error: Problem


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": ErrorBody, "description": HTTPStatus(status).phrase} for status in statuses}


def classify(error: Exception) -> tuple[int, Problem]:
    for kind, (status, code) in STATUSES.items():
        if isinstance(error, kind):
            faults = error.faults if isinstance(error, InvalidFieldsError) else []
            return status, Problem(code=code, message=str(error), faults=faults)
    return 500, Problem(code=CODES[500], message="Something went wrong; the server's log says what.")


def as_json(problem: Problem) -> bytes:
    """In ASCII, since a message may quote a file name that is not valid Unicode."""
    return json.dumps({"error": problem.model_dump(exclude_defaults=True)}).encode()


def error_response(status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    return _response(status, Problem(code=CODES.get(status, "error"), message=message), headers)


def install(app: FastAPI, reword: Callable[[Request, str], str] = lambda _, message: message) -> None:
    """`reword` is given each message that is about the server, and not about the request."""

    async def respond(request: Request, error: Exception) -> Response:
        if isinstance(error, ClientDisconnect):
            return Response(status_code=_CLIENT_LEFT)
        if isinstance(error, HTTPException):  # Starlette calls an unparsable body 400; our contract says 422.
            return error_response(422 if error.status_code == 400 else error.status_code, error.detail, error.headers)
        if isinstance(error, RequestValidationError):
            if isinstance(error.body, bytes):
                return error_response(422, "The body must be JSON, sent with 'Content-Type: application/json'.")
            error = InvalidFieldsError.from_pydantic(error.errors(), outer_steps=1)
        status, problem = classify(error)
        if not problem.faults:
            problem.message = reword(request, problem.message)
        return _response(status, problem)

    for kind in (ClientDisconnect, RequestValidationError, HTTPException, errors.WordpatchError, OSError, Exception):
        app.add_exception_handler(kind, respond)


def _response(status: int, problem: Problem, headers: Mapping[str, str] | None = None) -> Response:
    retry = {"Retry-After": "1"} if problem.code in _WORTH_RETRYING else {}
    return Response(as_json(problem), status, {**retry, **(headers or {})}, media_type="application/json")
