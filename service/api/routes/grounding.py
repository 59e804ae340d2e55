"""Routes that ground a caption in one photo."""

from contextlib import suppress
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Form, Request, UploadFile
from pydantic import field_validator

from service.api.errors import documented
from service.api.scheduling.answers import Pause
from service.api.scheduling.clients import client_of, run_if_connected, while_connected
from service.api.state import Server
from service.grounding.locating import ground_picture, ground_stored, named_photo
from service.grounding.schemas import Grounding, GroundQuery, GroundRequest
from store import Regions

router = APIRouter(tags=["grounding"])


class GroundUpload(GroundQuery):
    photo: UploadFile

    @field_validator("context", "min_probability", mode="before")
    @classmethod
    def _as_number(cls, value: object) -> object:
        """A form's numbers arrive as text."""
        with suppress(ValueError):
            return float(value) if isinstance(value, str) else value
        return value


@router.post("/v1/ground", responses=documented(404))
async def ground(query: GroundRequest, request: Request, server: Server) -> Grounding:
    """The box for each thing that the caption names in a stored photo."""

    def work(pause: Pause) -> Grounding:
        collection = server.engine.collection
        if query.patch_id is None:
            return ground_stored(server.engine, query, named_photo(collection, query.image or "", query.root), pause)
        return ground_stored(server.engine, query, collection.patch(query.patch_id).photo, pause)

    return await while_connected(request, server.scheduler.run(client_of(request), work))


@router.post("/v1/ground/photo")
async def ground_in_photo(
    upload: Annotated[GroundUpload, Form(media_type="multipart/form-data")], request: Request, server: Server
) -> Grounding:
    """The same for an uploaded photo, which is not kept."""

    def detect() -> tuple[tuple[int, int], Regions]:
        server.engine.searcher()  # If nothing can be searched yet, say so before a detector is loaded.
        with server.metrics.timed("detect"):
            picture = server.extractor.decode(upload.photo.file.read(), upload.photo.filename)
            return (picture.width, picture.height), server.extractor.extract(picture)

    size, regions = await run_if_connected(request, server.uploading, detect)
    work = partial(ground_picture, server.engine, upload, size, regions)
    return await while_connected(request, server.scheduler.run(client_of(request), work))
