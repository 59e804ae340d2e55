"""manifest.json: what a collection is, and which probe and index are in use."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from store.errors import DamagedError, NewerFormatError
from store.files import parse_versioned, write_atomically
from store.records import EmbeddingSpace, FeatureSpace

FORMAT = 3
MANIFEST = "manifest.json"
_CURE = "Restore it from a backup."


@dataclass(frozen=True)
class Part:
    """A folder under published/ that never changes, with each file's size and SHA-256."""

    name: str
    files: dict[str, tuple[int, str]]

    @classmethod
    def parse(cls, fields: dict[str, Any]) -> "Part":
        return cls(fields["name"], {name: (size, digest) for name, (size, digest) in fields["files"].items()})


@dataclass(frozen=True)
class IndexState:
    """An index of the patches with ids below `stop`. `details` belongs to the back end.

    It may still hold patches that were removed, so readers replay the change log from entry `removals` on.
    """

    backend: str
    space: FeatureSpace
    stop: int
    removals: int
    parts: tuple[Part, ...] = ()
    details: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Publication:
    """A probe and the index made with it. They only ever change together."""

    probe: Part
    index: IndexState

    @property
    def parts(self) -> tuple[Part, ...]:
        return (self.probe, *self.index.parts)


@dataclass(frozen=True)
class Manifest:
    """An older `format` stays until the collection is first written to."""

    id: str
    space: FeatureSpace
    options: dict[str, Any] = field(default_factory=dict)
    roots: dict[str, str | None] = field(default_factory=dict)
    publication: Publication | None = None
    embeddings: dict[str, EmbeddingSpace] = field(default_factory=dict)
    format: int = FORMAT

    def save(self, directory: Path) -> None:
        fields = {"format": self.format, **asdict(self)}
        write_atomically(directory / MANIFEST, json.dumps(fields, indent=1).encode())

    @classmethod
    def parse(cls, content: bytes, path: Path) -> "Manifest":
        fields = parse_versioned(content, path, FORMAT, _CURE)
        try:
            published = fields["publication"]
            publication = _parse_publication(published) if published else None
            return cls(
                fields["id"],
                FeatureSpace(**fields["space"]),
                fields["options"],
                fields["roots"],
                publication,
                {name: EmbeddingSpace(**space) for name, space in fields.get("embeddings", {}).items()},
                int(fields["format"]),
            )
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise DamagedError(f"{path} is damaged ({error!r}). {_CURE}") from error


def _parse_publication(fields: dict[str, Any]) -> Publication:
    index = fields["index"]
    if index.keys() > IndexState.__dataclass_fields__.keys():
        raise NewerFormatError("A newer wordpatch made this collection's index. Upgrade wordpatch to open it.")
    parsed = {"space": FeatureSpace(**index["space"]), "parts": tuple(map(Part.parse, index["parts"]))}
    return Publication(Part.parse(fields["probe"]), IndexState(**index | parsed))
