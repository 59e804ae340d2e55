"""Token vectors computed elsewhere, for a model that does not run here."""

import zipfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from probe.encoders.base import Encoded
from probe.encoders.lookup.static import from_tokens
from probe.text.mentions import Mention
from store.errors import InvalidInputError, NotFoundError
from store.progress import Progress, silent

_FORM = (
    "It must be an .npz file of the arrays captions (n strings), spans (n x 2 integers), lengths (n token counts) "
    "and vectors (one row for each token), none of dtype object."
)


class PrecomputedEncoder:
    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise NotFoundError(f"There is no file of token vectors at {path}.")
        try:
            with np.load(path, allow_pickle=False) as arrays:
                captions, spans, lengths = arrays["captions"], arrays["spans"], arrays["lengths"]
                vectors, self.grounded = arrays["vectors"].astype(np.float32), bool(arrays.get("grounded", False))
        except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise InvalidInputError(f"{path} cannot be read. {_FORM}") from error
        kinds = captions.dtype.kind == "U" and spans.dtype.kind in "iu" and lengths.dtype.kind in "iu"
        shapes = captions.ndim == 1 and spans.shape == (len(captions), 2) and lengths.shape == captions.shape
        if not (kinds and shapes and vectors.ndim == 2 and vectors.size and lengths.sum() == len(vectors)):
            raise InvalidInputError(f"The arrays in {path} do not fit together. {_FORM}")
        if lengths.min() < 1 or not np.isfinite(vectors).all():
            raise InvalidInputError(f"{path} has a mention without tokens, or a number that is NaN or infinite.")
        self.name, self.width, self._path = f"precomputed:{path}", vectors.shape[1], path
        mentions = map(Mention, captions.tolist(), map(tuple, spans.tolist()))
        self._sequences = dict(zip(mentions, np.split(vectors, np.cumsum(lengths)[:-1]), strict=True))

    def encode(self, mentions: Sequence[Mention], progress: Progress = silent) -> list[Encoded]:
        if missing := [mention for mention in mentions if mention not in self._sequences]:
            raise InvalidInputError(
                f"{self._path} lacks {len(missing):,} mention(s), such as {missing[0].word!r} at "
                f"{list(missing[0].span)} in {missing[0].caption!r}. List them all with: wordpatch study --mentions"
            )
        return [from_tokens((mention.word,), self._sequences[mention]) for mention in mentions]


def load_precomputed(path: str, *_: object) -> PrecomputedEncoder:
    return PrecomputedEncoder(Path(path))
