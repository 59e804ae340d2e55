"""Files that were sent to the server, for readers that take a path."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from service.datasets.formats.parts import safe_name
from store.errors import InvalidInputError


@contextmanager
def sent_file(content: bytes, name: str) -> Iterator[Path]:
    """Alone in a folder, under a name like its own. Messages call it by `name`."""
    with TemporaryDirectory() as folder:
        own = PurePosixPath(name)
        path = Path(folder, f"{safe_name(own.stem)}.{safe_name(own.suffix[1:])}")
        path.write_bytes(content)
        try:
            yield path
        except InvalidInputError as error:
            raise type(error)(str(error).replace(str(path), name)) from None
