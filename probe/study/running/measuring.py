"""Every condition on every split. What an earlier call finished is read back instead."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from probe.encoders.torch_network import torch_device
from probe.study.design.conditions import Condition
from probe.study.design.config import StudyConfig
from probe.study.design.control import permuted_pairs
from probe.study.design.splits import Dataset, digest
from probe.study.running import runs
from probe.study.running.encodings import EncodingCache, NoMaskTokenError
from probe.study.running.runs import Run, schedule_for, train_and_test
from store.machine.cpu_fallback import run_with_cpu_fallback
from store.progress import Progress

RunsByCondition = dict[Condition, list[Run]]


def run_conditions(
    dataset: Dataset, conditions: Sequence[Condition], config: StudyConfig, out: Path, device: str, progress: Progress
) -> RunsByCondition:
    encodings = EncodingCache(out / "encodings", device, config.half, config.seed)
    mentions = [pair.mention for pair in dataset.pairs]

    def run_on_device(train: Callable[[str, bool], Run]) -> Run:
        return run_with_cpu_fallback(device, lambda at: train(torch_device(at), config.half))

    def runs_of(condition: Condition) -> Iterator[Run]:
        encoding = None
        for split in dataset.splits:
            schedule = schedule_for(condition, split, config)
            task = (condition.kind == "control", condition.loss, schedule, split.rows)
            path = out / "runs" / f"{digest(runs.FORMAT, dataset.fingerprint, encodings.key(condition), task)}.json"
            if (run := Run.load(path)) is None:
                encoding = encoding or encodings.get(condition, mentions, progress)
                pairs = permuted_pairs(dataset, split) if condition.kind == "control" else dataset.pairs
                run = run_on_device(partial(train_and_test, condition, pairs, encoding, split, schedule))
                run.save(path)
            yield run

    measured: RunsByCondition = {}
    for number, condition in enumerate(conditions):
        try:
            for done, run in enumerate(runs_of(condition), start=number * config.splits + 1):
                measured.setdefault(condition, []).append(run)
                progress(f"Probes for {dataset.name}", done, len(conditions) * config.splits)
        except NoMaskTokenError:
            # Masking that nobody asked for is left out, and its finding reads "not run".
            if "masking" in config.model_fields_set:
                raise
    return measured
