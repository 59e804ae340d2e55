"""Routes that list, add, replace and remove photos."""

from itertools import islice
from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Form, Query, Response, UploadFile
from pydantic import BaseModel, Field

from service import limits
from service.api.errors import documented
from service.api.state import Server
from service.schemas import Name, Request
from store import StoredPhoto
from store.errors import InvalidInputError

router = APIRouter(tags=["photos"])


class Upload(Request):
    photo: UploadFile
    name: Name | None = Field(None, description="Its path under the root 'uploads'. Left out: the file's name.")
    caption: list[Annotated[str, Field(max_length=limits.CAPTION_CHARACTERS)]] = Field(
        [], max_length=limits.UPLOAD_CAPTIONS, description="May be repeated."
    )


class PhotoRecord(BaseModel):
    root: str
    image: str
    width: int
    height: int
    patch_ids: list[int]

    @classmethod
    def of(cls, photo: StoredPhoto) -> "PhotoRecord":
        ids = list(photo.patch_ids)
        return cls(root=photo.root, image=photo.path, width=photo.width, height=photo.height, patch_ids=ids)


class PhotoPage(BaseModel):
    photos: list[PhotoRecord]
    next_start: int | None


@router.get("/v1/photos")
def list_photos(
    server: Server,
    start: Annotated[int, Query(ge=0, le=1 << 53)] = 0,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> PhotoPage:
    """Oldest first. Pass `next_start` as `start` for the next page."""
    photos = list(islice(server.engine.collection.photos(start), limit + 1))
    following = photos[limit].id if len(photos) > limit else None
    return PhotoPage(photos=[PhotoRecord.of(photo) for photo in photos[:limit]], next_start=following)


@router.post(
    "/v1/photos",
    status_code=201,
    responses={200: {"model": PhotoRecord, "description": "Replaced"}, **documented(403, 409)},
)
async def upload_photo(
    upload: Annotated[Upload, Form(media_type="multipart/form-data")], response: Response, server: Server
) -> PhotoRecord:
    """Add a photo, or replace the upload of that name. It can be found at once. Needs the write key."""
    name = upload.name or upload.photo.filename or ""
    if not 0 < len(name) <= limits.NAME_CHARACTERS:
        raise InvalidInputError(f"The photo needs a name of 1 to {limits.NAME_CHARACTERS} characters.")

    def work() -> tuple[StoredPhoto, bool]:
        with server.metrics.timed("upload"):
            return server.uploads.put(name, upload.photo.file.read(), upload.caption)

    photo, replaced = await to_thread.run_sync(work, limiter=server.uploading)
    response.status_code = 200 if replaced else 201
    return PhotoRecord.of(photo)


@router.delete("/v1/photos/{root}/{image:path}", status_code=204, responses=documented(403, 404, 409))
async def remove_photo(root: str, image: str, server: Server) -> None:
    """Remove a photo of any root from the collection. Only an upload's file is deleted. Needs the write key."""
    await to_thread.run_sync(server.uploads.remove, root, image, limiter=server.uploading)
