"""A whole study, from collections to the files in its folder."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, suppress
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
from probe.study.report.plots import PLOTS, draw_plots
from probe.study.report.spreadsheet import as_csv
from probe.study.results.answers import KEY, make_key
from probe.study.results.findings import Finding, judge_findings
from probe.study.results.summary import CollectionScores, summarise
from probe.study.running.measuring import RunsByCondition, run_conditions
from probe.text.mentions import Mention
from store import Collection
from store.outputs import Replace, is_ours, require_free_file, write_file
from store.progress import Progress, silent

FORMAT = 1
REPORT, TRIALS = "report.html", "trials.html"
_RESULTS, _TABLE = "results.json", "results.csv"
_FILES = (_RESULTS, _TABLE, REPORT, TRIALS, KEY, *(f"{name}.png" for name in PLOTS))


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
    replace = _require_free(out)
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
    _write(results, gallery, measured[0], out, replace)
    return results


def list_mentions(config: StudyConfig) -> Iterator[Mention]:
    """What a file of precomputed vectors must hold."""
    for path in (config.collection, *config.other_collections):
        with Collection(path) as collection:
            yield from dict.fromkeys(pair.mention for pair in study_pairs(collection))


def _require_free(out: Path) -> Replace:
    """A study replaces the one before it, also in a folder that has come from another machine."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        if json.loads((out / _RESULTS).read_bytes())["versions"]["wordpatch"] and not is_ours(out / _RESULTS):
            return "anything"
    for name in _FILES:
        require_free_file(out / name)
    return "ours"


def _write(results: Results, gallery: Gallery, measured: RunsByCondition, out: Path, replace: Replace) -> None:
    plots = draw_plots(results.collections[0])
    picks = {
        condition.name: runs[0].picks for condition, runs in measured.items() if condition.kind in ("encoder", "alone")
    }
    key = make_key(gallery.pairs, gallery.trials, picks, results.config["trials"])
    texts = {
        _RESULTS: json.dumps(asdict(results), indent=1),
        _TABLE: as_csv(results.collections),
        REPORT: report_page(results.collections, results.findings, plots, gallery, next(iter(measured.values()))[0]),
    }
    if all(gallery.pictures):
        texts |= {KEY: json.dumps(key), TRIALS: trials_page(gallery, key)}
    files = {name: text.encode() for name, text in texts.items()} | {f"{name}.png": png for name, png in plots.items()}
    for name, content in files.items():
        write_file(out / name, [content], replace)
    for stale in {TRIALS, "masking.png"} - files.keys():
        require_free_file(out / stale, replace)
        (out / stale).unlink(missing_ok=True)
