"""Routes that list, add, caption and remove photos."""

from typing import Annotated, Literal, Self

from anyio import to_thread
from fastapi import APIRouter, Form, Query, Response, UploadFile
from pydantic import BaseModel, Field

from service import limits
from service.api.errors import documented
from service.api.state import Server
from service.operations.uploads import IfExists
from service.search.fields import Name
from service.validation import Request
from store import Collection, StoredPhoto
from store.errors import InvalidInputError

router = APIRouter(tags=["photos"])
Caption = Annotated[str, Field(max_length=limits.CAPTION_CHARACTERS)]
SeenPatch = Annotated[
    int | None, Query(description="A patch of the photo that you mean. If another has its name by now: 409.")
]


class Upload(Request):
    photo: UploadFile
    name: Name | None = Field(None, description="Its path under the root 'uploads'. Left out: the file's name.")
    caption: list[Caption] = Field([], max_length=limits.UPLOAD_CAPTIONS, description="May be repeated.")
    if_exists: IfExists = Field(
        "replace", description="If an upload has that name: replace it, refuse with 409, or take a free name."
    )
    once: bool = Field(
        False, description="If this file is already stored with that name and these captions, only return it."
    )


class Captions(Request):
    captions: list[Caption] = Field(max_length=limits.UPLOAD_CAPTIONS, description="An empty list clears them.")
    previous: list[str] | None = Field(
        None, fail_fast=True, description="The captions that you edited. What others changed since is then kept too."
    )


class PhotoRecord(BaseModel):
    root: str
    image: str
    width: int
    height: int
    patch_ids: list[int]
    captions: list[str]
    taken: str | None = Field(description="When it was taken, in the camera's local time.")
    frames: int | None = Field(None, description="How many of a video's are stored. The patches are its first one's.")

    @classmethod
    def of(cls, collection: Collection, photo: StoredPhoto) -> Self:
        last = collection.find_last(photo.root, photo.path) if photo.frame else None
        return cls(
            frames=last.number + 1 if last else None,
            root=photo.root,
            image=photo.path,
            width=photo.width,
            height=photo.height,
            patch_ids=list(photo.patch_ids),
            captions=collection.captions(photo),
            taken=photo.taken,
        )


class PhotoPage(BaseModel):
    photos: list[PhotoRecord]
    next_start: int | None
    total: int = Field(description="On all pages together.")


class ExcludedPhoto(BaseModel):
    root: str
    image: str


class ExclusionList(BaseModel):
    exclusions: list[ExcludedPhoto]


@router.get("/v1/photos")
def list_photos(
    server: Server,
    start: Annotated[int | None, Query(ge=0, le=1 << 53, description="The previous page's `next_start`.")] = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    order: Annotated[Literal["oldest", "newest"], Query(description="By when they were added.")] = "oldest",
    name: Annotated[Name, Query(description="Only photos with this in their path, ignoring case.")] = "",
) -> PhotoPage:
    """The photos, in pages. Photos that come or go meanwhile do not shift the pages."""
    collection = server.engine.collection
    ids, total = server.catalogue.page(name, start, limit + 1, newest_first=order == "newest")
    photos = [PhotoRecord.of(collection, photo) for photo in map(collection.photo, ids[:limit]) if photo]
    return PhotoPage(photos=photos, next_start=ids[limit] if len(ids) > limit else None, total=total)


@router.post(
    "/v1/photos",
    status_code=201,
    responses={200: {"model": PhotoRecord, "description": "Replaced, or already stored"}, **documented(409)},
)
async def upload_photo(
    upload: Annotated[Upload, Form(media_type="multipart/form-data")], response: Response, server: Server
) -> PhotoRecord:
    """Add a photo, or replace the upload of that name. It can be found at once. Needs the write key."""
    name = upload.name or upload.photo.filename or ""
    if not 0 < len(name) <= limits.NAME_CHARACTERS:
        raise InvalidInputError(f"The photo needs a name of 1 to {limits.NAME_CHARACTERS} characters.")

    def store() -> PhotoRecord:
        with server.metrics.timed("upload"):
            content = upload.photo.file.read()
            photo, existed = server.uploads.put(name, content, upload.caption, upload.if_exists, upload.once)
        response.status_code = 200 if existed else 201
        return PhotoRecord.of(server.engine.collection, photo)

    return await to_thread.run_sync(store, limiter=server.uploading)


@router.delete("/v1/photos/{root}/{image:path}", status_code=204, responses=documented(404, 409))
async def remove_photo(
    root: str,
    image: str,
    server: Server,
    exclude: Annotated[bool, Query(description="Also keep it out of later `index` runs.")] = False,
    patch_id: SeenPatch = None,
) -> None:
    """Remove a photo of any root from the collection. Only an upload's file is deleted. Needs the write key."""
    await to_thread.run_sync(server.editor.remove, root, image, exclude, patch_id, limiter=server.editing)


@router.put("/v1/captions/{root}/{image:path}", responses=documented(404, 409))
async def set_captions(
    root: str, image: str, body: Captions, server: Server, patch_id: SeenPatch = None
) -> PhotoRecord:
    """Replace or clear the captions of a photo of any root. Needs the write key."""
    photo = await to_thread.run_sync(
        server.editor.set_captions, root, image, body.captions, body.previous, patch_id, limiter=server.editing
    )
    return PhotoRecord.of(server.engine.collection, photo)


@router.get("/v1/exclusions")
def list_exclusions(server: Server) -> ExclusionList:
    """The photos that `index` passes over."""
    excluded = server.engine.collection.excluded()
    return ExclusionList(exclusions=[ExcludedPhoto(root=photo.root, image=photo.path) for photo in excluded])


@router.delete("/v1/exclusions/{root}/{image:path}", status_code=204, responses=documented(404, 409))
async def readmit_photo(root: str, image: str, server: Server) -> None:
    """Ask an excluded photo back. The next `index` run adds it again. Needs the write key."""
    await to_thread.run_sync(server.editor.readmit, root, image, limiter=server.editing)
