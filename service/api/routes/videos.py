"""Routes about the video that a patch is in."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from service.api.errors import documented
from service.api.guards.keys import ticket_for
from service.api.routes.originals import require_originals
from service.api.state import Server
from service.schemas import PatchRecord
from store.errors import NotFoundError
from store.events import event_of

router = APIRouter(tags=["patches"], responses=documented(404))


class Moment(BaseModel):
    time: float
    step: int = Field(description="The one that was asked for, unless the video ends before.")
    first: bool
    last: bool
    frame: int | None = Field(description="The id of a patch whose photo is this frame. Null if it has none.")
    patch: PatchRecord | None = Field(description="The same object in this frame, if it is in view.")


class Playback(BaseModel):
    url: str = Field(description="Of the original. It needs no key for some hours, so a <video> can play it.")


@router.get("/v1/patches/{id}/moment")
def get_moment(
    id: int, server: Server, step: Annotated[int, Query(description="Frames later, or earlier if negative.")] = 0
) -> Moment:
    """A stored frame near the patch's own."""
    collection = server.engine.collection
    own = collection.patch(id).photo
    event, last = event_of(own, id), collection.find_last(own.root, own.path)
    photo = collection.find(own.root, own.path, min(max(own.number + step, 0), last.number)) if last else None
    if not (event and last and photo and photo.frame):
        raise NotFoundError(f"Patch {id} is in no video.")
    same = (each for each, track in zip(photo.patch_ids, photo.frame.tracks, strict=True) if track == event.track)
    patch_id = id if photo.id == own.id else next(same, None)
    return Moment(
        time=photo.frame.time,
        step=photo.number - own.number,
        first=not photo.number,
        last=photo.number == last.number,
        frame=photo.id if photo.labels else None,
        patch=None if patch_id is None else PatchRecord(**PatchRecord.fields_of(collection.patch(patch_id))),
    )


@router.get("/v1/patches/{id}/playback")
def get_playback(id: int, server: Server) -> Playback:
    """Where to play its video from. Off unless the server has WORDPATCH_ORIGINALS set."""
    require_originals(server)
    path = f"/v1/patches/{server.engine.collection.patch(id).id}/original"
    ticket = ticket_for(path, server.settings)
    return Playback(url=f"{path}?ticket={ticket}" if ticket else path)
