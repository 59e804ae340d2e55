"""Which vectors and captions each language of a grounding has, and where its result goes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from store.errors import InvalidInputError
from store.outputs import require_free_file

_ANY = "default"
_LABELLED = re.compile(r"([\w-]+)=(.+)", re.DOTALL)


@dataclass(frozen=True)
class LanguagePlan:
    """`captions` is None for the collection's own. Languages that share their vectors share `out` too."""

    name: str
    vectors: str
    captions: str | None
    out: Path


def plan_languages(vectors: Sequence[str], captions: Sequence[str], out: Path) -> list[LanguagePlan]:
    """Each value is NAME or LANGUAGE=NAME. Vectors without a language serve all, and so do a lone one's captions."""
    vectors_of, files = _by_language(vectors, "VECTORS"), _by_language(captions, "--captions")
    outputs = _outputs(out, list(vectors_of), [*vectors_of.values(), *files.values()])
    if _ANY in vectors_of:
        return [LanguagePlan(name, vectors_of[_ANY], files.get(name), out) for name in files or [_ANY]]
    if _ANY in files and len(vectors_of) == 1:
        files = dict.fromkeys(vectors_of, files[_ANY])
    if unused := sorted(files.keys() - vectors_of.keys()):
        raise InvalidInputError(f"--captions {files[unused[0]]} needs one of the languages {', '.join(vectors_of)}.")
    if len(lacking := sorted(vectors_of.keys() - files.keys())) > 1:
        raise InvalidInputError(
            f"Only one language can use the collection's own captions. Add --captions {lacking[0]}=FILE."
        )
    return [LanguagePlan(name, source, files.get(name), outputs[name]) for name, source in vectors_of.items()]


def _by_language(values: Sequence[str], what: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for value in values:
        match = None if Path(value).exists() else _LABELLED.fullmatch(value)
        language, name = (match[1].lower(), match[2]) if match else (_ANY, value)
        if language in found or (language == _ANY and len(values) > 1):
            raise InvalidInputError(f"Give each of several {what} its own language, as in en=FILE and de=FILE.")
        found[language] = str(Path(name).expanduser()) if name.startswith("~/") else name
    return found


def _outputs(out: Path, languages: list[str], inputs: list[str]) -> dict[str, Path]:
    if out.is_dir() or not out.parent.is_dir():
        raise InvalidInputError(f"--out needs a file's name in a folder that exists, not {out}.")
    stem, dot, suffixes = out.name.partition(".")
    paths = {key: out.with_name(f"{stem}.{key}{dot}{suffixes}") if len(languages) > 1 else out for key in languages}
    if clash := {path.resolve() for path in paths.values()} & {Path(name).resolve() for name in inputs}:
        raise InvalidInputError(f"--out would overwrite the input {clash.pop()}. Choose another name.")
    for path in paths.values():
        require_free_file(path)
    return paths
