"""Answers that are sent as bytes, and how the OpenAPI file describes them."""

from collections.abc import AsyncIterator, Sequence
from typing import Any
from urllib.parse import quote

from fastapi import Response
from fastapi.responses import StreamingResponse

# Browsers ask again each time, so that a removed photo is not shown from their cache.
REVALIDATE = {"Cache-Control": "private, no-cache"}
_JSON = "application/json"


def binary(*media_types: str) -> dict[int | str, dict[str, Any]]:
    """Client generators return the bytes only of an answer that has a schema, and whose first type is this one."""
    schema = {"schema": {"type": "string", "format": "binary"}}
    return {200: {"content": dict.fromkeys(("application/octet-stream", *media_types), schema)}}


def attachment(filename: str) -> dict[str, str]:
    """The header that makes a browser save the answer under that name."""
    named = f'filename="{filename}"' if quote(filename) == filename else f"filename*=utf-8''{quote(filename)}"
    return {"Content-Disposition": f"attachment; {named}"}


def json_response(content: bytes) -> Response:
    """FastAPI would validate a model again, and encode it on the event loop."""
    return Response(content, media_type=_JSON)


def json_list_response(name: str, items: Sequence[bytes]) -> Response:
    """`{name: [items]}`, sent item by item: the whole can be tens of megabytes."""
    parts = [f'{{"{name}":['.encode(), *[part for item in items for part in (b",", item)][1:], b"]}"]

    async def stream() -> AsyncIterator[bytes]:
        for part in parts:
            yield part

    return StreamingResponse(stream(), headers={"Content-Length": str(sum(map(len, parts)))}, media_type=_JSON)
