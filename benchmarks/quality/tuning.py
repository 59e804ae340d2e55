"""What the tuning for speed costs in quality."""

from contextlib import nullcontext
from pathlib import Path

from benchmarks.quality import meaning
from benchmarks.quality.bench import Bench, held_out
from benchmarks.reporting import table
from store import Collection
from tools.fitting.suites import FIGURES


def cost_of_tuning(bench: Bench, float32: Path | None = None) -> None:
    """`float32` is a collection of the same held-out photos, indexed with `--precision float32`."""
    with (
        Collection(float32) if float32 else nullcontext(bench.source) as source,
        held_out(source, bench.instances, runtime="torch") as untuned,
    ):
        if untuned.engine.collection.counts().captions != bench.engine.collection.counts().captions:
            raise SystemExit(f"{float32} does not have the same held-out photos and captions.")
        before = _figures(untuned, exact=True)
    rows = [[name, before[name], figure] for name, figure in _figures(bench).items()]
    table(("Figure", "No tuning" if float32 else "Only the indexing tuned", "The defaults"), rows)


def _figures(bench: Bench, **options: bool) -> dict[str, str]:
    found, search = (
        dict(zip(FIGURES, bench.figures(bench.search(**options)), strict=True)),
        meaning.search_of(bench, **options),
    )
    for name, queries in meaning.suites_of(bench).items():
        found[f"Obeyed: {name}"] = " / ".join(meaning.figures(queries, bench.truth, search)[:3])
    return found
