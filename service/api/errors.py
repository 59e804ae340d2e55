"""One table from error type to status, and one JSON shape for every error."""

import json
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from service.schemas import describe_faults
from store import errors

# The first that fits applies.
STATUSES: dict[type[Exception], int] = {
    errors.TooLargeError: 413,
    errors.SpaceMismatchError: 503,
    errors.InvalidInputError: 422,
    errors.NotFoundError: 404,
    errors.BusyError: 409,
    errors.OverloadedError: 429,
    errors.WordpatchError: 503,
    OSError: 503,
}
CODES = {
    401: "unauthorized",
    403: "forbidden",
    404: "not_found",
    405: "method_not_allowed",
    409: "busy",
    413: "too_large",
    422: "invalid",
    429: "overloaded",
    500: "internal",
    503: "unavailable",
}


class Problem(BaseModel):
    code: str
    message: str


class ErrorBody(BaseModel):
    error: Problem


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": ErrorBody, "description": HTTPStatus(status).phrase} for status in statuses}


def error_response(status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    body = json.dumps({"error": {"code": CODES.get(status, "error"), "message": message}})
    retry = {"Retry-After": "1"} if status in (409, 429, 503) else {}
    return Response(body, status, {**retry, **(headers or {})}, media_type="application/json")


def install(app: FastAPI) -> None:
    async def respond(_: Request, error: Exception) -> Response:
        if isinstance(error, RequestValidationError):
            return error_response(422, describe_faults(error.errors()))
        if isinstance(error, HTTPException):  # Starlette calls an unparsable body 400; our contract says 422.
            return error_response(422 if error.status_code == 400 else error.status_code, error.detail, error.headers)
        status = next((status for kind, status in STATUSES.items() if isinstance(error, kind)), 500)
        return error_response(
            status, "Something went wrong; the server's log says what." if status == 500 else str(error)
        )

    for kind in (RequestValidationError, HTTPException, errors.WordpatchError, OSError, Exception):
        app.add_exception_handler(kind, respond)
