"""What answers offer to Python programs beyond their JSON: pictures, paths and data frames."""

import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

from pydantic import BaseModel, PrivateAttr

from store import Collection, Patch
from store.errors import MissingExtraError, NotFoundError

if TYPE_CHECKING:
    from pandas import DataFrame
    from PIL.Image import Image

Value = TypeVar("Value")
_SHOWN_SIDE = 320
_CORNERS = ("x1", "y1", "x2", "y2")


@dataclass(frozen=True)
class Unlisted(Generic[Value]):
    """A model's private value. It takes no part in comparisons, so the model equals the one parsed from its JSON."""

    value: Value | None = field(default=None, compare=False)


class Pictured(BaseModel):
    """A patch's record that remembers its collection's folder. It holds nothing open, so it outlives its engine."""

    _directory: Unlisted[Path] = PrivateAttr(default_factory=Unlisted)

    if TYPE_CHECKING:
        id: int
        box: tuple[float, float, float, float]
        width: int
        height: int

    def stored_in(self, collection: str | Path) -> Self:
        """Say which collection this record is from. The engine does so; one that is parsed from JSON needs it."""
        self._directory = Unlisted(Path(collection).absolute())
        return self

    @property
    def photo_path(self) -> Path | None:
        """The photo's file, or None if it is missing or was never linked."""
        try:
            with self._stored() as (collection, patch):
                file = collection.local_file(patch.photo)
                return file.resolve() if file else None
        except NotFoundError:
            return None

    def crop(self, size: int | None = None) -> "Image":
        """The pixels of the box, upright, and shrunk if need be so that no side is over `size`."""
        from service.pictures import crops

        with self._stored() as (collection, patch):
            if self._is_drawn():
                return crops.area(collection, patch.photo, self.box, size or crops.LARGEST_JPEG)
            render = crops.whole_photo if self._is_whole_photo() else crops.crop
            return render(collection, patch, size)

    def photo(self, size: int | None = None) -> "Image":
        """The whole photo, upright. The box refers to it at its full size."""
        from service.pictures import crops

        with self._stored() as (collection, patch):
            return crops.whole_photo(collection, patch, size)

    def _repr_png_(self) -> bytes | None:
        return _as_png(partial(self.crop, _SHOWN_SIDE))

    def _is_whole_photo(self) -> bool:
        return self.box == (0, 0, self.width, self.height)

    def _is_drawn(self) -> bool:
        return False

    @contextmanager
    def _stored(self) -> Iterator[tuple[Collection, Patch]]:
        directory = self._directory.value
        if directory is None:
            raise NotFoundError("This record does not know its collection. Call its stored_in(FOLDER) first.")
        if not Collection.exists(directory):
            raise NotFoundError(f"There is no longer a collection at {directory}.")
        with Collection(directory) as collection:
            patch = collection.patch(self.id)
            # A collection that was deleted and made again gives the same ids to other patches.
            box = (0, 0, patch.photo.width, patch.photo.height)
            if not self._is_drawn() and self.box not in (box, tuple(round(side, 2) for side in patch.box)):
                raise NotFoundError(f"Patch {self.id} is no longer in the collection at {directory}.")
            yield collection, patch


class Illustrated:
    """Jupyter shows the object as its sheet."""

    def sheet(self) -> "Image":
        raise NotImplementedError

    def _repr_png_(self) -> bytes | None:
        return _as_png(self.sheet)


def data_frame(records: Iterable[BaseModel], model: type[BaseModel]) -> "DataFrame":
    """One column for each field of `model`, and four for its box. A patch's record also gives `photo_path`."""
    try:
        import pandas
    except ImportError:
        raise MissingExtraError("A data frame", "pandas") from None

    def row(record: BaseModel) -> dict[str, Any]:
        fields = record.model_dump()
        fields |= zip(_CORNERS, fields.get("box") or (), strict=False)
        path = record.photo_path if isinstance(record, Pictured) else None
        return fields | {"photo_path": path and str(path)}

    columns = [column for name in model.model_fields for column in (_CORNERS if name == "box" else [name])]
    return pandas.DataFrame(map(row, records), columns=columns + ["photo_path"] * issubclass(model, Pictured))


def _as_png(draw: Callable[[], "Image"]) -> bytes | None:
    """Given None, Jupyter shows the object as text."""
    buffer = io.BytesIO()
    try:
        draw().save(buffer, "PNG")
    except NotFoundError:
        return None
    return buffer.getvalue()
