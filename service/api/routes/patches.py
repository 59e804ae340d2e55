"""Routes about one patch."""

from collections.abc import Callable
from typing import Annotated, Any

from anyio import to_thread
from fastapi import APIRouter, Query, Request, Response
from PIL import Image

from service.api.errors import documented
from service.api.routes.parameters import FlatOptions
from service.api.state import Server, State
from service.pictures import crops
from service.schemas import PatchDetails, Patches
from store import Collection, Patch

router = APIRouter(tags=["patches"], responses=documented(404))
Size = Annotated[int | None, Query(ge=16, le=8192, description="Shrink so that no side is longer.")]
_JPEG: dict[int | str, dict[str, Any]] = {200: {"content": {"image/jpeg": {}}}, 304: {"description": "Not Modified"}}


@router.get("/v1/patches/{id}")
def get_patch(id: int, server: Server) -> PatchDetails:
    """Its record, with its photo's captions."""
    return server.engine.patch(id)


@router.get("/v1/patches/{id}/image", response_class=Response, responses=_JPEG)
async def get_crop(id: int, request: Request, server: Server, size: Size = None) -> Response:
    """Its crop."""
    return await to_thread.run_sync(_picture, crops.crop, id, size, request, server, limiter=server.cropping)


@router.get("/v1/patches/{id}/photo", response_class=Response, responses=_JPEG)
async def get_photo(id: int, request: Request, server: Server, size: Size = None) -> Response:
    """Its whole photo, upright and without metadata."""
    return await to_thread.run_sync(_picture, crops.whole_photo, id, size, request, server, limiter=server.cropping)


@router.get("/v1/patches/{id}/similar")
def get_similar(id: int, options: Annotated[FlatOptions, Query()], server: Server) -> Patches:
    """Other patches that look like it."""
    return server.engine.similar(id, options.options())


def _picture(
    render: Callable[[Collection, Patch, int | None], Image.Image],
    patch_id: int,
    size: int | None,
    request: Request,
    server: State,
) -> Response:
    collection = server.engine.collection
    patch = collection.patch(patch_id)
    changed = collection.photo_file(patch.photo).stat().st_mtime_ns
    # Browsers ask again each time, so that a removed photo is not shown from their cache.
    headers = {"ETag": f'"{collection.manifest.id}-{patch.id}-{changed}"', "Cache-Control": "private, no-cache"}
    if request.headers.get("if-none-match") == headers["ETag"]:
        return Response(status_code=304, headers=headers)
    with server.metrics.timed("crop"):
        return Response(crops.as_jpeg(render(collection, patch, size)), headers=headers, media_type="image/jpeg")
