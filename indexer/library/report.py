"""What a run of `index` has done, and what it has left alone."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from indexer.library.plan import Plan
from indexer.pictures import unread_kind
from indexer.sources.files import Skipped, printable


@dataclass(frozen=True)
class Away:
    """A drive, link or folder that cannot be seen now. Its photos are kept."""

    path: str
    reason: str
    photos: int


@dataclass(frozen=True)
class Unread:
    """Files of a kind that is not indexed, such as drawings."""

    kind: str
    files: int
    suffixes: list[str]


@dataclass
class IndexReport:
    """Counts of photos. The `missing` have lost their files and were not removed; the `excluded` were kept out.

    A video counts as one photo. `frames` is how many frames this run stored.
    """

    root: str
    added: int = 0
    replaced: int = 0
    unchanged: int = 0
    removed: int = 0
    skipped: list[Skipped] = field(default_factory=list)
    moved: int = 0
    missing: int = 0
    excluded: int = 0
    away: list[Away] = field(default_factory=list)
    unread: list[Unread] = field(default_factory=list)
    dated: int = 0
    frames: int = 0
    videos_left_out: int = 0

    @property
    def has_changes(self) -> bool:
        return bool(self.added or self.replaced or self.moved or self.removed or self.dated or self.frames)


def report_of(plan: Plan) -> IndexReport:
    """As it stands before anything is detected or removed."""
    return IndexReport(
        plan.root,
        unchanged=plan.unchanged,
        skipped=list(plan.skipped),
        moved=plan.moved,
        missing=len(plan.gone),
        excluded=plan.excluded,
        away=[Away(printable(place.path), place.reason, photos) for place, photos in plan.away.items()],
        videos_left_out=plan.videos_left_out,
        unread=by_kind(plan.other_files),
    )


def by_kind(suffixes: Counter[str]) -> list[Unread]:
    """Within a kind, the commonest suffix comes first. The kind "other" comes last."""
    kinds: dict[str | None, list[str]] = defaultdict(list)
    for suffix, _ in suffixes.most_common():
        kinds[unread_kind(Path(f"file{suffix}"))].append(suffix)
    return [
        Unread(kind or "other", sum(suffixes[each] for each in found), [printable(each) for each in found if each])
        for kind, found in sorted(kinds.items(), key=lambda item: (item[0] is None, item[0] or ""))
    ]
