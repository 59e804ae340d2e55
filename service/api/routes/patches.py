"""Routes about one patch."""

from collections.abc import Callable
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from PIL import Image
from pydantic_core import to_json

from indexer.sources.originals import find_original
from service.api.errors import documented
from service.api.routes.parameters import FlatOptions
from service.api.routes.responses import REVALIDATE, binary, json_response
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
    headers = {"ETag": f'"{collection.manifest.id}-{patch.id}-{original.stamp if original else 0}"', **REVALIDATE}
    if request.headers.get("if-none-match") == headers["ETag"]:
        return Response(status_code=304, headers=headers)
    with server.metrics.timed("crop"):
        return Response(crops.as_jpeg(render(collection, patch, size)), headers=headers, media_type="image/jpeg")
