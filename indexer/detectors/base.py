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
DETAILS = ("auto", "low", "high")
MOST_REGIONS = 1000
_MOST_IN_A_PASS = 300
_FORMER_DEFAULT = 64  # What a collection remembers as its `regions` if it was made before there was a `detail`.


@dataclass(frozen=True)
class DetectorOptions:
    """What a collection remembers, so that later photos are treated like the first.

    The vocabulary is kept as words, since its file may be gone by then. None means the detector's default.
    """

    detector: str = "owlvit"
    weights: str | None = None
    vocabulary: list[str] | None = None
    regions: int = MOST_REGIONS
    precision: str = "auto"
    detail: str = "auto"

    def __post_init__(self) -> None:
        if self.precision not in PRECISIONS:
            raise InvalidInputError(f"The precision must be one of: {', '.join(PRECISIONS)}.")
        if self.detail not in DETAILS:
            raise InvalidInputError(f"The detail must be one of: {', '.join(DETAILS)}.")
        if not 1 <= self.regions <= MOST_REGIONS:
            raise InvalidInputError(f"A photo can have from 1 to {MOST_REGIONS:,} regions.")

    @classmethod
    def choose(
        cls,
        remembered: dict[str, Any],
        detector: str | None = None,
        weights: str | None = None,
        vocabulary: Path | None = None,
        regions: int | None = None,
        precision: str | None = None,
        detail: str | None = None,
    ) -> "DetectorOptions":
        """What is given now, over what the collection remembers, over the defaults."""
        given: dict[str, Any] = {
            "detector": detector,
            "weights": str(Path(weights).resolve()) if weights and Path(weights).exists() else weights,
            "vocabulary": read_vocabulary(vocabulary) if vocabulary else None,
            "regions": regions,
            "precision": precision,
            "detail": detail,
        }
        if detector not in (None, remembered.get("detector")):
            remembered = {}
        known = {name: remembered[name] for name in given if name in remembered}
        if "detail" not in known and known.get("regions") == _FORMER_DEFAULT:
            del known["regions"]
        return cls(**known | {name: value for name, value in given.items() if value is not None})

    @property
    def regions_in_a_pass(self) -> int | None:
        """A limit that one pass can reach is filled. Under a higher one, the detector keeps what a picture needs."""
        return self.regions if self.regions <= _MOST_IN_A_PASS else None

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True)
class Prepared:
    """A detector's input, and the size of the photo that its boxes must refer to.

    A `tile` is searched for small things, so no part of it may be passed over as background.
    """

    pixels: "Tensor"
    width: int
    height: int
    tile: bool = False


class Detector(Protocol):
    """Built as `Class(options, torch_device)`.

    On a CPU, one that is safe to share between threads may set `in_lanes = True`. Each core then takes its own photo.
    """

    space: FeatureSpace
    batch_size: int
    longest_input_side: int

    def prepare(self, picture: Picture) -> Prepared:
        """Resize and the like. Runs in a decoding thread while the batch before is being detected."""

    def detect(self, batch: Sequence[Prepared]) -> list[Regions]:
        """The most confident first, and no more than `options.regions`. A picture may be a tile of a photo."""
