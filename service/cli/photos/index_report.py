"""What `index` and `demo` print about a run."""

import json
import shlex
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from service.cli import common

if TYPE_CHECKING:
    from indexer.library.report import IndexReport
    from service.operations.indexing import Indexed

_SUFFIXES_SHOWN = 5


def report(indexed: "Indexed", collection: Path, as_json: bool = False) -> None:
    for skipped in _skipped(indexed.photos):
        common.note(skipped)
    if as_json:
        common.print_json(asdict(indexed))
    else:
        _say_results(indexed)
    for remark in _remarks(indexed, collection):
        (common.note if as_json else common.say)(remark)
    for advice in _advice(indexed, collection):
        common.note(advice)


class WatchLog:
    """Prints the first round, and after that only what is new. With `as_json`, a round is one line."""

    def __init__(self, collection: Path, as_json: bool) -> None:
        self._collection, self._as_json = collection, as_json
        self._said: list[str] | None = None

    def add(self, indexed: "Indexed") -> None:
        notes = [*_skipped(indexed.photos), *_remarks(indexed, self._collection), *_advice(indexed, self._collection)]
        said = set(self._said or ())
        news = [note for note in notes if note not in said]
        changed = self._said is None or indexed.photos.has_changes or (indexed.captions and indexed.captions.added)
        if self._as_json and (changed or news):
            print(json.dumps(asdict(indexed)), flush=True)
        elif changed:
            _say_results(indexed)
        for note in news:
            common.note(note)
        self._said = notes


def _say_results(indexed: "Indexed") -> None:
    photos = indexed.photos
    rarer = {"moved": photos.moved, "removed": photos.removed, "dated": photos.dated}
    common.say(
        f"Root '{photos.root}': {photos.added} added, {photos.replaced} replaced, {photos.unchanged} unchanged, "
        f"{len(photos.skipped)} skipped{''.join(f', {count} {what}' for what, count in rarer.items() if count)}."
    )
    if photos.frames:
        common.say(f"Stored {_count(photos.frames, 'frame')} of video.")
    if indexed.captions:
        common.say(indexed.captions.summary())


def _skipped(photos: "IndexReport") -> Iterator[str]:
    return (f"Skipped {skipped.path}: {skipped.reason}" for skipped in photos.skipped)


def _remarks(indexed: "Indexed", collection: Path) -> Iterator[str]:
    """What the run has left alone, and why."""
    photos = indexed.photos
    for away in photos.away:
        yield (
            f"Kept {_count(away.photos, 'photo')} of {away.path}, which seems to be away: {away.reason}. "
            f"If that is for good, run: {_command('remove', collection, away.path)}"
        )
    if photos.missing:
        yield f"Missing from the folder: {_count(photos.missing, 'photo')}. --prune removes such photos."
    if photos.excluded:
        yield (
            f"Kept out: {_count(photos.excluded, 'excluded photo')}. `{_command('excluded', collection)}` lists such "
            f"photos, and `{_command('readmit', collection, 'NAME')}` asks one back."
        )
    if photos.videos_left_out:
        yield f"Left out: {_count(photos.videos_left_out, 'video')}. To index videos too, add --videos once."
    for unread in photos.unread:
        more = ["..."] if len(unread.suffixes) > _SUFFIXES_SHOWN else []
        suffixes = " ".join(unread.suffixes[:_SUFFIXES_SHOWN] + more) or "no ending"
        yield f"Not read, {unread.kind}: {_count(unread.files, 'file')} ({suffixes})."


def _advice(indexed: "Indexed", collection: Path) -> Iterator[str]:
    if indexed.warning:
        yield indexed.warning
    elif not indexed.searchable:
        yield (
            "No probe is shipped for this collection's features, so search needs one that is trained on captions, "
            f"best of several hundred photos. Add them with `{_command('captions', collection, 'FILE')}`, "
            f"then run `{_command('train', collection)}`."
        )


def _command(name: str, collection: Path, *arguments: str) -> str:
    return shlex.join(["wordpatch", name, *arguments, "-c", str(collection)])


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
