"""What `evaluate --boxes` prints."""

from typing import TYPE_CHECKING

from service.cli import common
from service.cli.queries.search import box_text

if TYPE_CHECKING:
    from service.evaluation.boxes.schemas import BoxEvaluation, BoxFigures

_MISSES_LISTED = 5


def print_box_report(result: "BoxEvaluation") -> None:
    """Two tables, since one would be too wide for a terminal."""
    from service.evaluation.boxes.schemas import MISSED_HEADING, WRONG_HEADING

    rows: list[tuple[str, BoxFigures]] = [(each.name, each) for each in result.classes]
    rows += [("(all classes)", result.mean)] * (len(rows) > 1)
    ks = list(result.mean.recall_at)
    common.say("How well the hits are ordered:")
    common.print_table(
        ("class", "boxes", "AP", "AP50", *(f"R@{k}" for k in ks), "stored", "reached"),
        (
            (name, f"{row.boxes:,}", *_shares(row.ap, row.ap50, *map(row.recall_at.get, ks), row.stored, row.reached))
            for name, row in rows
        ),
    )
    common.say("\nWhat find would export:")
    common.print_table(
        ("class", "hits", "precision", "recall", "F1", "best cut", "its F1"),
        ((name, f"{row.hits:,}", *_shares(row.precision, row.recall, row.f1), *_best(row)) for name, row in rows),
    )
    missed = [
        (each.name, each.explanation, each.image, box_text(each.annotated_box or each.box)) for each in result.missed
    ]
    wrong = [(each.name, each.explanation, each.image, each.checked_id) for each in result.wrong]
    for heading, last, misses in ((MISSED_HEADING, "box", missed), (WRONG_HEADING, "patch", wrong)):
        if misses:
            common.say(f"\n{heading}:")
            common.print_table(("class", "why", "photo", last), misses[:_MISSES_LISTED])
    common.say(f"\n{result.summary()}")
    for note in result.notes:
        common.say(note)


def _shares(*shares: float | None) -> list[str]:
    return ["-" if share is None else f"{share:.1%}" for share in shares]


def _best(row: "BoxFigures") -> list[str]:
    return [f"{row.best.min_probability:g}", *_shares(row.best.f1)] if row.best else ["-", "-"]
