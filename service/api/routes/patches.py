"""Routes about one patch."""

import mimetypes
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import PurePosixPath
from typing import IO, Annotated
from urllib.parse import quote

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.responses import StreamingResponse
from PIL import Image
from pydantic_core import to_json

from indexer.sources.originals import find_original, original_of
from service.api.errors import documented
from service.api.routes.parameters import FlatOptions
from service.api.routes.responses import binary, json_response
from service.api.scheduling.clients import client_of, run_if_connected, while_connected
from service.api.state import Server, State
from service.pictures import crops
from service.schemas import PatchDetails
from service.search.results import Patches
from service.search.searcher import Pause
from store import Collection, Patch

router = APIRouter(tags=["patches"], responses=documented(404))
Render = Callable[[Collection, Patch, int | None], Image.Image]
Size = Annotated[int | None, Query(ge=16, le=8192, description="Shrink so that no side is longer.")]
_JPEG = binary("image/jpeg") | documented(409) | {304: {"description": "Not Modified"}}
# Browsers ask again each time, so that a removed photo is not shown from their cache.
_REVALIDATE = {"Cache-Control": "private, no-cache"}
_BYTES_IN_MEMORY = 8 << 20


@router.get("/v1/patches/{id}")
def get_patch(id: int, server: Server) -> PatchDetails:
    """Its record, with its photo's captions."""
    return server.engine.patch(id)


@router.get("/v1/patches/{id}/image", response_class=Response, responses=_JPEG)
async def get_crop(id: int, request: Request, server: Server, size: Size = None) -> Response:
    """Its crop."""
    return await run_if_connected(request, server.cropping, partial(_picture, crops.crop, id, size, request, server))


@router.get("/v1/patches/{id}/photo", response_class=Response, responses=_JPEG)
async def get_photo(id: int, request: Request, server: Server, size: Size = None) -> Response:
    """Its whole photo, upright and without metadata."""
    return await run_if_connected(
        request, server.cropping, partial(_picture, crops.whole_photo, id, size, request, server)
    )


@router.get("/v1/patches/{id}/original", response_class=Response, responses=binary("image/*") | documented(409))
def get_original(id: int, server: Server) -> Response:
    """Its photo's file, with all its metadata. Off unless the server has WORDPATCH_ORIGINALS set."""
    if not server.settings.originals:
        raise HTTPException(403, "Downloads of original files are off. Start the server with WORDPATCH_ORIGINALS=true.")
    collection = server.engine.collection
    original = original_of(collection, collection.patch(id).photo)
    file, name = PurePosixPath(original.file), PurePosixPath(original.photo.path)
    media_type = mimetypes.guess_type(file)[0] or "application/octet-stream"
    filename = name.name if name.suffix.lower() == file.suffix.lower() else name.name + file.suffix
    named = f'filename="{filename}"' if quote(filename) == filename else f"filename*=utf-8''{quote(filename)}"
    with ExitStack() as on_failure:
        copy = on_failure.enter_context(tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY))
        original.copy_to(copy)
        headers = {"Content-Disposition": f"attachment; {named}", "Content-Length": str(copy.tell()), **_REVALIDATE}
        on_failure.pop_all()
    return StreamingResponse(_pieces_of(copy), headers=headers, media_type=media_type)


def _pieces_of(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        yield from iter(partial(file.read, 1 << 18), b"")


@router.get("/v1/patches/{id}/similar", response_model=Patches)
async def get_similar(id: int, flat: Annotated[FlatOptions, Query()], request: Request, server: Server) -> Response:
    """Other patches that look like it."""

    def search(pause: Pause) -> bytes:
        return to_json(server.engine.similar(id, flat.options(), pause))

    return json_response(await while_connected(request, server.scheduler.run(client_of(request), search)))


def _picture(render: Render, patch_id: int, size: int | None, request: Request, server: State) -> Response:
    collection = server.engine.collection
    patch = collection.patch(patch_id)
    original = find_original(collection, patch.photo)  # While its drive is away, the preview still serves.
    headers = {"ETag": f'"{collection.manifest.id}-{patch.id}-{original.stamp if original else 0}"', **_REVALIDATE}
    if request.headers.get("if-none-match") == headers["ETag"]:
        return Response(status_code=304, headers=headers)
    with server.metrics.timed("crop"):
        return Response(crops.as_jpeg(render(collection, patch, size)), headers=headers, media_type="image/jpeg")
