"""The route that sends a photo's or a video's own file."""

import mimetypes
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import PurePosixPath
from typing import IO, Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.responses import StreamingResponse

from indexer.sources.originals import Original, original_of
from service.api.errors import documented
from service.api.routes.responses import REVALIDATE, attachment, binary
from service.api.state import Server, State

router = APIRouter(tags=["patches"], responses=documented(404))
_RESPONSES = binary("image/*", "video/*") | documented(409, 416) | {206: {"description": "A range of a video"}}
_RANGE = re.compile(r"bytes=(\d{1,18})-(\d{0,18})|bytes=-(\d{1,18})")
_BYTES_IN_MEMORY = 8 << 20


def require_originals(server: State) -> None:
    if not server.settings.originals:
        raise HTTPException(403, "Downloads of original files are off. Start the server with WORDPATCH_ORIGINALS=true.")


@router.get("/v1/patches/{id}/original", response_class=Response, responses=_RESPONSES)
def get_original(
    id: int,
    request: Request,
    server: Server,
    ticket: Annotated[str | None, Query(description="In place of a key, as the playback route gives it.")] = None,
) -> Response:
    """Its photo's or video's file, with all its metadata. Off unless the server has WORDPATCH_ORIGINALS set."""
    require_originals(server)
    collection = server.engine.collection
    original = original_of(collection, collection.patch(id).photo)
    headers, span = attachment(_file_name(original)) | REVALIDATE, None
    with ExitStack() as on_failure:
        file: IO[bytes]
        if original.photo.frame:
            file = on_failure.enter_context(original.open())
        else:
            original.copy_to(file := on_failure.enter_context(tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY)))
        size = file.seek(0, os.SEEK_END)
        if original.photo.frame:
            headers["Accept-Ranges"], span = "bytes", _asked_range(request.headers.get("range", ""), size)
        on_failure.pop_all()
    if span:
        headers["Content-Range"] = f"bytes {span.start}-{span.stop - 1}/{size}"
    headers["Content-Length"] = str(len(span or range(size)))
    media_type = mimetypes.guess_type(PurePosixPath(original.file).name)[0] or "application/octet-stream"
    return StreamingResponse(_pieces_of(file, span or range(size)), 206 if span else 200, headers, media_type)


def _file_name(original: Original) -> str:
    file, name = PurePosixPath(original.file), PurePosixPath(original.photo.path)
    return name.name if name.suffix.lower() == file.suffix.lower() else name.name + file.suffix


def _asked_range(header: str, size: int) -> range | None:
    """None for the whole file, which is also the answer to several ranges or a malformed one."""
    if not (match := _RANGE.fullmatch(header)):
        return None
    first, last, tail = match.groups()
    span = range(max(size - int(tail), 0), size) if tail else range(int(first), min(int(last or size) + 1, size))
    if not span:
        raise HTTPException(416, f"The file has {size:,} bytes.", {"Content-Range": f"bytes */{size}"})
    return span


def _pieces_of(file: IO[bytes], span: range) -> Iterator[bytes]:
    with file:
        file.seek(span.start)
        for start in span[:: 1 << 18]:
            yield file.read(min(1 << 18, span.stop - start))
