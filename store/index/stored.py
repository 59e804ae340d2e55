"""How an index is described in the manifest.

Beside what its back end returned, an IndexState holds the folders of codes, and a stamp of the records.
"""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields, replace
from typing import Any, TypeVar

from store.collection import Collection
from store.errors import DamagedError, NewerFormatError
from store.files import parse_versioned
from store.manifest import IndexState, Part
from store.parts import REPAIR, verified_folder

CODES = "codes"
_STAMP = "stamp"
_STAMP_FORMAT = 1
_STORED_KEYS = {"nprobe": "probes", "nlist": "lists"}

Details = TypeVar("Details")


@dataclass(frozen=True)
class Stamp:
    """The records that an index was built from: their `lineage` when their change log had `changes` entries.

    Readers replay the log's removals on the codes from entry `codes_replay_from` on.
    """

    changes: int
    lineage: str | None = None
    codes_replay_from: int = 0


def with_codes_and_stamp(state: IndexState, codes: Sequence[Part], stamp: Stamp) -> IndexState:
    stored = {"format": _STAMP_FORMAT, **asdict(stamp)}
    return replace(state, parts=(*state.parts, *codes), details=state.details | {_STAMP: stored})


def stamp_of(collection: Collection, state: IndexState) -> Stamp:
    """An index without one has no known lineage."""
    if parts := _parts_of_kind(state, _STAMP):  # Where format 2 has it for Milvus.
        path = verified_folder(collection, parts[0]) / "stamp.json"
        content = path.read_bytes()
    elif _STAMP in state.details:
        path, content = collection.directory / "manifest.json", json.dumps(state.details[_STAMP]).encode()
    else:
        return Stamp(state.removals)
    stored = parse_versioned(content, path, _STAMP_FORMAT, REPAIR)
    del stored["format"]
    return from_stored(Stamp, stored, "The index's stamp")


def code_parts(state: IndexState) -> list[Part]:
    return _parts_of_kind(state, CODES)


def backend_state(state: IndexState) -> IndexState:
    """The state as its back end returned it."""
    added = code_parts(state) + _parts_of_kind(state, _STAMP)
    details = {name: value for name, value in state.details.items() if name != _STAMP}
    return replace(state, parts=tuple(part for part in state.parts if part not in added), details=details)


def _parts_of_kind(state: IndexState, kind: str) -> list[Part]:
    return [part for part in state.parts if part.name.startswith(f"{kind}-")]


def to_stored(details: Any) -> dict[str, Any]:
    return {_STORED_KEYS.get(name, name): value for name, value in asdict(details).items()}


def from_stored(kind: type[Details], stored: dict[str, Any], what: str) -> Details:
    """`kind` is a dataclass. A key that it lacks can only come from a later release."""
    names = {_STORED_KEYS.get(field.name, field.name): field.name for field in fields(kind)}  # type: ignore[arg-type]
    if unknown := sorted(stored.keys() - names.keys()):
        raise NewerFormatError(
            f"{what} has the field '{unknown[0]}', which this wordpatch lacks. Upgrade wordpatch to open it."
        )
    try:
        return kind(**{names[key]: value for key, value in stored.items()})
    except TypeError as error:
        raise DamagedError(f"{what} is damaged ({error}). {REPAIR}") from error
