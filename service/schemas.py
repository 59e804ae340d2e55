"""The records that answers are made of: a patch, a hit, and the word that was looked for."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from service.notebook import Pictured
from service.search.clauses import Reading
from service.search.fields import Corners, Span
from store import Patch
from store.checked_ids import checked_id


def clock(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{f'{minutes // 60}:{minutes % 60:02}' if minutes >= 60 else minutes}:{tenths / 10:04.1f}"


class PatchRecord(Pictured):
    id: int
    root: str
    image: str
    box: Corners
    label: str
    attribute: str
    confidence: float
    width: int = Field(description="The photo's, as a viewer shows it; 0 if unknown.")
    height: int
    url: str
    photo_url: str
    taken: str | None = Field(None, description="When the photo was taken, in the camera's local time.")
    checked_id: str = Field("", description="The id with check letters, which no other collection accepts.")
    time: float | None = Field(None, description="Seconds into the video `image`. Null for a photo.")

    @staticmethod
    def fields_of(patch: Patch) -> dict[str, Any]:
        return {
            "id": patch.id,
            "root": patch.photo.root,
            "image": patch.photo.path,
            "box": [round(side, 2) for side in patch.box],
            "label": patch.label,
            "attribute": patch.attribute,
            "confidence": patch.confidence,
            "width": patch.photo.width,
            "height": patch.photo.height,
            "url": f"/v1/patches/{patch.id}/image",
            "photo_url": f"/v1/patches/{patch.id}/photo",
            "taken": patch.photo.taken,
            "checked_id": checked_id(patch),
            "time": patch.photo.time,
        }


class _Timed(PatchRecord):
    start: float | None = Field(None, description="In a video, the second at which the object comes into view.")
    end: float | None = Field(None, description="The second at which it is gone.")

    def when(self) -> str:
        """Its event as a player shows times, such as 0:04.7-0:08.6. Empty for a photo."""
        return "-".join(map(clock, [each for each in (self.start, self.end) if each is not None]))


class PatchDetails(_Timed):
    key: str = Field("", description="Stands for its photo's bytes, in a review.")
    captions: list[str]
    changed: bool = Field(False, description="The photo's file has changed since it was indexed.")


class OtherThing(BaseModel):
    clause: int = Field(description="Its clause's position in the reading, from 0.")
    patch_id: int
    box: Corners
    probability: float = Field(description="That it is the clause's thing, and lies to the hit as is said or denied.")


class Hit(_Timed):
    score: float
    probability: float | None = Field(
        None, description="That the patch is what the word means in this caption. Null without a calibration."
    )
    others: list[OtherThing] = Field([], description="The things that a search's clauses found in the hit's photo.")


class PickedWord(BaseModel):
    word: str
    span: Span
    caption: str = Field("", description="As it was read, without the brackets. The span refers to it.")
    picked: Literal["given", "brackets", "guessed", "caption"] = Field(
        "given", description="How the word was chosen; caption is a search for whole photos."
    )
    reading: Reading | None = Field(None, description="How the caption was understood.")
    concepts: list[str] = Field([], description="The taught concepts that it names, and that were used.")


class ReadQuery(PickedWord):
    tokens: list[str]
