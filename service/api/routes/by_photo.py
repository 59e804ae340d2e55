"""Routes that search with an uploaded photo, which is not kept."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response, UploadFile
from pydantic import BaseModel, Field
from pydantic_core import to_json

from service import validation
from service.api.routes.parameters import FlatOptions
from service.api.routes.responses import binary, json_response
from service.api.scheduling.clients import client_of, run_if_connected, while_connected
from service.api.state import Server
from service.operations.photo_query import QueryRegion, query_region
from service.pictures.crops import as_jpeg
from service.search.fields import Corners
from service.search.queries import numbers
from service.search.results import Patches
from service.search.searcher import Pause

router = APIRouter(tags=["search"])


class PhotoQuery(FlatOptions):
    photo: UploadFile
    box: str | None = Field(
        None, max_length=200, description="x1,y1,x2,y2 in the upright photo. Left out: the most confident region."
    )


class UsedRegion(BaseModel):
    box: Corners
    label: str


class PhotoResult(Patches):
    region: UsedRegion = Field(description="The region of the uploaded photo that was searched for.")


class PreviewRequest(validation.Request):
    photo: UploadFile
    size: int = Field(1280, ge=16, le=8192, description="Shrink so that no side is longer.")


@router.post("/v1/search/photo", response_model=PhotoResult)
async def search_by_photo(
    query: Annotated[PhotoQuery, Form(media_type="multipart/form-data")], request: Request, server: Server
) -> Response:
    """Patches like the thing inside a box. The box may be loose."""
    box, options = numbers(query.box, float, 4, "box") if query.box else None, query.options()

    def detect() -> QueryRegion:
        server.engine.searcher()  # If nothing can be searched yet, say so before a detector is loaded.
        with server.metrics.timed("detect"):
            picture = server.extractor.decode(query.photo.file.read(), query.photo.filename)
            return query_region(server.extractor, picture, box)

    def search(pause: Pause) -> bytes:
        found = server.engine.similar_to_region(region.regions, region.row, options, pause)
        return to_json(PhotoResult(**dict(found), region=UsedRegion(box=region.box, label=region.label)))

    region = await run_if_connected(request, server.uploading, detect)
    return json_response(await while_connected(request, server.scheduler.run(client_of(request), search)))


@router.post("/v1/search/photo/preview", response_class=Response, responses=binary("image/jpeg"))
async def preview_photo(
    preview: Annotated[PreviewRequest, Form(media_type="multipart/form-data")], request: Request, server: Server
) -> Response:
    """The photo as the server sees it, to draw a box on: browsers turn some photos differently, and cannot show others.

    The headers X-Photo-Width and X-Photo-Height give the size that a box refers to.
    """

    def render() -> Response:
        picture = server.extractor.decode(preview.photo.file.read(), preview.photo.filename, preview.size)
        image = picture.crop((0, 0, picture.width, picture.height), preview.size)
        headers = {"X-Photo-Width": str(picture.width), "X-Photo-Height": str(picture.height)}
        return Response(as_jpeg(image), headers=headers, media_type="image/jpeg")

    return await run_if_connected(request, server.cropping, render)
