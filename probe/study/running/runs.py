"""One probe: trained on one split under one condition, tested, and remembered."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
import torch

from probe.data.pairs import Pair
from probe.evaluation.recall import Ranks, rank
from probe.study.design.conditions import Condition
from probe.study.design.config import StudyConfig
from probe.study.design.splits import TESTS, Split
from probe.study.design.trials import Trials
from probe.study.running.encodings import EncodedMentions
from probe.training.fitting import Schedule
from probe.training.lstm import PAPER_SCHEDULE, LstmProbe, TokenSequences, fit_lstm
from store.files import write_atomically
from store.records import Floats

FORMAT = 1
_STEPS_PER_EPOCH = 10
_SMALLEST_BATCH = 32
_TOP = 5


@dataclass(frozen=True)
class Run:
    """For each test, the place of each pair's own region and of its category's first.

    `top` has each unseen pair's best regions, and `picks` the answers to the trials, as rows of that gallery.
    """

    instance: dict[str, list[int]]
    category: dict[str, list[int]]
    top: list[list[int]]
    picks: list[int]
    validation: float
    steps: int
    best_step: int
    converged: bool
    batch_size: int
    grounded: bool
    coverage: float
    format: int = FORMAT

    def save(self, path: Path) -> None:
        path.parent.mkdir(exist_ok=True)
        write_atomically(path, json.dumps(asdict(self)).encode())

    @classmethod
    def load(cls, path: Path) -> "Run | None":
        """None where it is missing or damaged, since it can be computed again."""
        try:
            return cls(**json.loads(path.read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            return None


def schedule_for(condition: Condition, split: Split, config: StudyConfig) -> Schedule:
    fixed = replace(PAPER_SCHEDULE, optimizer="fused-adam", seed=split.seed)
    if condition.kind == "schedule":
        return fixed
    scaled = max(_SMALLEST_BATCH, -(-len(split.rows["train"]) // _STEPS_PER_EPOCH))
    return replace(
        fixed,
        batch_size=config.batch_size or min(fixed.batch_size, scaled),
        learning_rate=config.learning_rate,
        weight_decay=config.weight_decay,
        epochs=config.max_epochs,
        patience=config.patience,
    )


def train_and_test(
    condition: Condition,
    pairs: Sequence[Pair],
    encoding: EncodedMentions,
    split: Split,
    schedule: Schedule,
    device: str,
    half: bool,
) -> Run:
    """Validation is by mean reciprocal rank of the own region, which moves more smoothly than IR@1."""
    sequences = {part: [encoding.sequences[row] for row in rows] for part, rows in split.rows.items()}
    words = {part: TokenSequences(sequences[part], device) for part in ("validation", *TESTS)}
    features = {part: np.stack([pairs[row].feature for row in rows]) for part, rows in split.rows.items()}

    @torch.no_grad()
    def vectors(model: LstmProbe, part: str) -> tuple[Floats, Floats]:
        return words[part].predict(model).cpu().numpy(), features[part].astype(np.float32)

    def ranks(model: LstmProbe, part: str) -> Ranks:
        rows = split.rows[part]
        return rank(*vectors(model, part), range(len(rows)), [pairs[row].category for row in rows])

    def validate(model: LstmProbe) -> float:
        return float(np.mean(1 / ranks(model, "validation").instance))

    fixed = condition.kind == "schedule"
    model, fitted = fit_lstm(
        sequences["train"], features["train"], schedule, condition.loss, None if fixed else validate, device, half=half
    )
    limit = schedule.epochs * -(-len(split.rows["train"]) // schedule.batch_size)
    tested = {part: ranks(model, part) for part in TESTS}
    queries, gallery = vectors(model, "unseen")
    return Run(
        instance={part: found.instance.tolist() for part, found in tested.items()},
        category={part: found.category.tolist() for part, found in tested.items()},
        top=np.argsort(-queries @ gallery.T, kind="stable")[:, :_TOP].tolist(),
        picks=Trials.draw(len(gallery), split.seed).picks(queries, gallery).tolist(),
        validation=validate(model),
        steps=fitted.steps,
        best_step=fitted.best_step,
        converged=fitted.steps < limit,
        batch_size=schedule.batch_size,
        grounded=encoding.grounded,
        coverage=encoding.coverage,
    )
