"""What every detector takes and offers."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from indexer.pictures import Picture
from indexer.vocabulary import read_vocabulary
from store import FeatureSpace, Regions
from store.errors import InvalidInputError

if TYPE_CHECKING:
    from torch import Tensor

PRECISIONS = ("auto", "float32")
DEFAULT_REGIONS = 64


@dataclass(frozen=True)
class DetectorOptions:
    """What a collection remembers, so that later photos are treated like the first.

    The vocabulary is kept as words, since its file may be gone by then. None means the detector's default.
    """

    detector: str = "owlvit"
    weights: str | None = None
    vocabulary: list[str] | None = None
    regions: int = DEFAULT_REGIONS
    precision: str = "auto"

    def __post_init__(self) -> None:
        if self.precision not in PRECISIONS:
            raise InvalidInputError(f"The precision must be one of: {', '.join(PRECISIONS)}.")
        if not 1 <= self.regions <= 300:
            raise InvalidInputError("A photo can have from 1 to 300 regions.")

    @classmethod
    def choose(
        cls,
        remembered: dict[str, Any],
        detector: str | None = None,
        weights: str | None = None,
        vocabulary: Path | None = None,
        regions: int | None = None,
        precision: str | None = None,
    ) -> "DetectorOptions":
        """What is given now, over what the collection remembers, over the defaults."""
        given: dict[str, Any] = {
            "detector": detector,
            "weights": str(Path(weights).resolve()) if weights and Path(weights).exists() else weights,
            "vocabulary": read_vocabulary(vocabulary) if vocabulary else None,
            "regions": regions,
            "precision": precision,
        }
        if detector not in (None, remembered.get("detector")):
            remembered = {}
        known = {name: remembered[name] for name in given if name in remembered}
        return cls(**known | {name: value for name, value in given.items() if value is not None})

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True)
class Prepared:
    """A detector's input, and the size of the photo that its boxes must refer to."""

    pixels: "Tensor"
    width: int
    height: int


class Detector(Protocol):
    """Built as `Class(options, torch_device)`.

    On a CPU, one that is safe to share between threads may set `in_lanes = True`. Each core then takes its own photo.
    """

    space: FeatureSpace
    batch_size: int
    longest_input_side: int

    def prepare(self, picture: Picture) -> Prepared:
        """Resize and the like. Runs in a decoding thread while the batch before is being detected."""

    def detect(self, batch: Sequence[Prepared]) -> list[Regions]: ...
