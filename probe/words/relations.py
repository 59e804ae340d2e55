"""BLESS's profile: which kind of related word lies nearest to a concept."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from probe.words.benchmarks import RELATIONS
from probe.words.scores import Doubles, mean
from store.outputs import writing_file


@dataclass(frozen=True, eq=False)
class Profile:
    """`z_scores` has a row for each concept that has all relations. `covered` and `total` count pairs."""

    vectors: str
    benchmark: str
    z_scores: Doubles
    covered: int
    total: int

    def summary(self, resamples: int = 1000, seed: int = 0) -> dict[str, Any]:
        relations = {}
        for relation, values in zip(RELATIONS, self.z_scores.T, strict=True):
            if len(values):
                estimate = mean(values, resamples, seed)
                quartiles = np.quantile(values, [0.25, 0.5, 0.75]).tolist()
                relations[relation] = {"mean": estimate.value, "interval": estimate.interval, "quartiles": quartiles}
        counts = {"covered": self.covered, "total": self.total, "concepts": len(self.z_scores)}
        return {"vectors": self.vectors, "benchmark": self.benchmark, **counts, "relations": relations}


def z_scores(concepts: Sequence[str], relations: Sequence[object], cosines: Doubles) -> Doubles:
    """Each relation's nearest word, standardised within the concept by the sample standard deviation."""
    row_of = {concept: row for row, concept in enumerate(dict.fromkeys(concepts))}
    nearest = np.full((len(row_of), len(RELATIONS)), -np.inf)
    for concept, relation, cosine in zip(concepts, relations, cosines, strict=True):
        place = row_of[concept], RELATIONS.index(relation)
        nearest[place] = max(nearest[place], cosine)
    whole = nearest[np.isfinite(nearest).all(axis=1)]
    spread = np.maximum(whole.std(axis=1, ddof=1, keepdims=True), 1e-9)
    scores: Doubles = (whole - whole.mean(axis=1, keepdims=True)) / spread
    return scores


def plot_profiles(profiles: Sequence[Profile], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 4.5), layout="constrained")
    axes, width = figure.subplots(), 0.8 / len(profiles)
    for place, profile in enumerate(profiles):
        axes.boxplot(
            profile.z_scores,
            positions=np.arange(len(RELATIONS)) - 0.4 + (place + 0.5) * width,
            widths=0.8 * width,
            patch_artist=True,
            boxprops={"facecolor": f"C{place}", "alpha": 0.7},
            medianprops={"color": "black"},
            flierprops={"markersize": 3},
            label=f"{Path(profile.vectors).name} ({len(profile.z_scores)} concepts)".replace("$", r"\$"),
        )
    axes.axhline(0, color="grey", linewidth=0.5)
    axes.set_xticks(range(len(RELATIONS)), RELATIONS)
    axes.set(title="BLESS: the nearest word of each relation", ylabel="cosine, z-scored within the concept")
    axes.legend(frameon=False)
    with writing_file(path) as draft:
        figure.savefig(draft, dpi=120)
