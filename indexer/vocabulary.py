"""The names that a detector may give to regions."""

from pathlib import Path

from indexer.text import read_text
from store.errors import InvalidInputError, TooLargeError

DEFAULT_VOCABULARY = Path(__file__).parent / "data" / "vocabulary.txt"
MAX_NAMES = 50_000
MAX_NAME_LENGTH = 100


def read_vocabulary(path: Path) -> list[str]:
    """One name a line, in order. Of synonyms separated by commas, the first is the name."""
    names = [" ".join(line.split(",")[0].split()).strip('"') for line in read_text(path).splitlines()]
    names = [name for name in names if name]
    if not names:
        raise InvalidInputError(f"{path} holds no names. Write one a line.")
    if len(names) > MAX_NAMES or max(map(len, names)) > MAX_NAME_LENGTH:
        raise TooLargeError(
            f"{path} must hold one name a line: at most {MAX_NAMES:,}, each up to {MAX_NAME_LENGTH} characters."
        )
    return names
