"""What a study runs."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator

from probe.encoders import DEFAULT_ENCODER
from probe.encoders.specs import anchored
from probe.training.losses import LOSSES
from store.inputs.documents import checked, read_document

METHOD_LOSS = "infonce"


class StudyConfig(BaseModel):
    """The first encoder is the one on which the control, the losses, masking and the other collections are tried."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    collection: Path = Path("collection")
    other_collections: list[Path] = []
    encoders: list[Annotated[str, Field(min_length=1)]] = Field([DEFAULT_ENCODER], min_length=1)
    losses: list[str] = list(LOSSES)
    masking: list[Annotated[float, Field(ge=0, le=1)]] = [0.25, 0.5, 0.75, 1.0]
    adjectives: bool | None = None  # None: if the extra is installed.
    splits: int = Field(5, ge=1, le=100)
    seed: int = Field(0, ge=0, lt=2**31)
    unseen_share: float = Field(200 / 1600, gt=0, lt=1)
    batch_size: int | None = Field(None, ge=2)
    learning_rate: float = Field(5e-4, gt=0)
    weight_decay: float = Field(5e-4, ge=0)
    max_epochs: int = Field(200, ge=1)
    patience: int = Field(5, ge=1)
    trials: int = Field(50, ge=1, le=1000)
    half: bool = False

    @field_validator("losses")
    @classmethod
    def _known_losses(cls, losses: list[str]) -> list[str]:
        if unknown := [loss for loss in losses if loss.lower() not in LOSSES]:
            raise ValueError(f"there is no loss '{unknown[0]}' (the losses are {', '.join(LOSSES)})")
        return [loss.lower() for loss in losses]

    def anchored_at(self, folder: Path) -> Self:
        collections = [(folder / path.expanduser()).resolve() for path in (self.collection, *self.other_collections)]
        paths = {
            "collection": collections[0],
            "other_collections": list(dict.fromkeys(collections))[1:],
            "encoders": list(dict.fromkeys(anchored(spec, folder) for spec in self.encoders)),
        }
        return self.model_copy(update=paths)


def read_config(
    path: Path | None = None, overrides: dict[str, Any] | None = None, defaults: dict[str, Any] | None = None
) -> StudyConfig:
    """Paths in the file start from its folder, and all others from the current one."""
    fields = dict(defaults or {})
    if path:
        written = read_document(StudyConfig, path)
        fields |= written.anchored_at(path.parent).model_dump(include=written.model_fields_set)
    return checked(StudyConfig, fields | (overrides or {}), "The options").anchored_at(Path.cwd())
