"""A whole study, from collections to the files in its folder."""

import json
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from probe.encoders.specs import require_source
from probe.study.design.adjectives import wants_adjectives
from probe.study.design.conditions import plan, short_names
from probe.study.design.config import StudyConfig
from probe.study.design.splits import Dataset, study_pairs
from probe.study.report.pages import Crop, Gallery, report_page, trials_page
from probe.study.report.plots import draw_plots
from probe.study.report.spreadsheet import as_csv
from probe.study.results.answers import KEY, make_key
from probe.study.results.findings import Finding, judge_findings
from probe.study.results.summary import CollectionScores, summarise
from probe.study.running.measuring import RunsByCondition, run_conditions
from probe.text.mentions import Mention
from store import Collection
from store.files import write_atomically
from store.progress import Progress, silent

FORMAT = 1
REPORT, TRIALS = "report.html", "trials.html"


@dataclass(frozen=True)
class Results:
    """The findings are about the first of the collections."""

    format: int
    config: dict[str, Any]
    versions: dict[str, str]
    collections: list[CollectionScores]
    findings: list[Finding]


def run_study(
    config: StudyConfig, out: Path, crop: Crop | None = None, device: str = "cpu", progress: Progress = silent
) -> Results:
    """Without `crop` the report has no pictures of patches, and there is no page of trials."""
    adjectives = wants_adjectives(config.adjectives)
    for spec in config.encoders:
        require_source(spec)
    paths, seeds = [config.collection, *config.other_collections], range(config.seed, config.seed + config.splits)
    with ExitStack() as opened:
        datasets = [
            Dataset.load(name, opened.enter_context(Collection(path)), seeds, config.unseen_share)
            for name, path in zip(short_names(paths), paths, strict=True)
        ]
        measured = [
            run_conditions(one, plan(config, one is datasets[0]), config, out, device, progress) for one in datasets
        ]
        sections = [
            summarise(one, runs, adjectives and one is datasets[0])
            for one, runs in zip(datasets, measured, strict=True)
        ]
        gallery = Gallery(datasets[0], crop)
    versions = {name: version(name) for name in ("wordpatch", "torch", "transformers")}
    results = Results(FORMAT, config.model_dump(mode="json"), versions, sections, judge_findings(sections[0]))
    _write(results, gallery, measured[0], out)
    return results


def list_mentions(config: StudyConfig) -> Iterator[Mention]:
    """What a file of precomputed vectors must hold."""
    for path in (config.collection, *config.other_collections):
        with Collection(path) as collection:
            yield from dict.fromkeys(pair.mention for pair in study_pairs(collection))


def _write(results: Results, gallery: Gallery, measured: RunsByCondition, out: Path) -> None:
    plots = draw_plots(results.collections[0])
    picks = {
        condition.name: runs[0].picks for condition, runs in measured.items() if condition.kind in ("encoder", "alone")
    }
    key = make_key(gallery.pairs, gallery.trials, picks, results.config["trials"])
    texts = {
        "results.json": json.dumps(asdict(results), indent=1),
        "results.csv": as_csv(results.collections),
        REPORT: report_page(results.collections, results.findings, plots, gallery, next(iter(measured.values()))[0]),
    }
    if all(gallery.pictures):
        texts |= {KEY: json.dumps(key), TRIALS: trials_page(gallery, key)}
    for stale in (TRIALS, "masking.png"):
        (out / stale).unlink(missing_ok=True)
    for name, text in texts.items():
        write_atomically(out / name, text.encode())
    for name, png in plots.items():
        write_atomically(out / f"{name}.png", png)
