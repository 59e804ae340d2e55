"""What `index` and `demo` print about a run."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from service.cli import common
from store.wording import command_line, counted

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
        common.say(f"Stored {counted(photos.frames, 'frame')} of video.")
    if indexed.captions:
        common.say(indexed.captions.summary())


def _skipped(photos: "IndexReport") -> Iterator[str]:
    return (f"Skipped {skipped.path}: {skipped.reason}" for skipped in photos.skipped)


def _remarks(indexed: "Indexed", collection: Path) -> Iterator[str]:
    """What the run has left alone, and why."""
    photos = indexed.photos
    for away in photos.away:
        yield (
            f"Kept {counted(away.photos, 'photo')} of {away.path}, which seems to be away: {away.reason}. "
            f"If that is for good, run: {command_line('remove', away.path, '-c', collection)}"
        )
    if photos.missing:
        yield f"Missing from the folder: {counted(photos.missing, 'photo')}. --prune removes such photos."
    if photos.excluded:
        yield (
            f"Kept out: {counted(photos.excluded, 'excluded photo')}. `{command_line('excluded', '-c', collection)}` "
            f"lists such photos, and `{command_line('readmit', 'NAME', '-c', collection)}` asks one back."
        )
    if photos.videos_left_out:
        yield f"Left out: {counted(photos.videos_left_out, 'video')}. To index videos too, add --videos once."
    for unread in photos.unread:
        more = ["..."] if len(unread.suffixes) > _SUFFIXES_SHOWN else []
        suffixes = " ".join(unread.suffixes[:_SUFFIXES_SHOWN] + more) or "no ending"
        yield f"Not read, {unread.kind}: {counted(unread.files, 'file')} ({suffixes})."


def _advice(indexed: "Indexed", collection: Path) -> Iterator[str]:
    if indexed.warning:
        yield indexed.warning
    elif not indexed.searchable:
        yield (
            "No probe is shipped for this collection's features, so search needs one that is trained on captions, "
            f"best of several hundred photos. Add them with `{command_line('captions', 'FILE', '-c', collection)}`, "
            f"then run `{command_line('train', '-c', collection)}`."
        )
