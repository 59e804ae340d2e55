"""The key to the page's trials, and scoring people's answers against it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any, Literal

from pydantic import BaseModel, StrictInt
from scipy import stats

from probe.data.pairs import Pair
from probe.study.design.splits import digest
from probe.study.design.trials import Trials
from store.errors import InvalidInputError, NotReadyError
from store.files import parse_versioned
from store.inputs.documents import read_document

FORMAT = 1
KEY = "trials-key.json"


class Answers(BaseModel):
    """As the page saves them: for each trial the chosen picture's number, or null."""

    format: Literal[1]
    trials: str
    name: str = ""
    picks: list[StrictInt | None]


@dataclass(frozen=True)
class Accuracy:
    """In percent, with Wilson's 95% interval."""

    name: str
    answered: int
    right: int
    accuracy: float
    interval: tuple[float, float]

    @classmethod
    def of(cls, name: str, outcomes: Sequence[bool]) -> "Accuracy":
        low, high = stats.binomtest(sum(outcomes), len(outcomes)).proportion_ci(method="wilson")
        return cls(name, len(outcomes), sum(outcomes), 100 * fmean(outcomes), (100 * float(low), 100 * float(high)))


@dataclass(frozen=True)
class TrialScores:
    """`together` and `models` are accuracies over all the answers, so a trial counts once for each who answered it."""

    people: list[Accuracy]
    together: float
    models: dict[str, float]
    candidates: int


def make_key(pairs: Sequence[Pair], trials: Trials, picks: dict[str, list[int]], count: int) -> dict[str, Any]:
    targets, candidates = trials.targets[:count].tolist(), trials.candidates[:count].tolist()
    shown = [(pair.photo.identity, pair.patch_id - pair.photo.id, pair.mention) for pair in pairs]
    models = {name: picked[:count] for name, picked in picks.items()}
    identity = digest(shown, targets, candidates)
    return {"format": FORMAT, "id": identity, "targets": targets, "candidates": candidates, "models": models}


def score_answers(out: Path, files: Sequence[Path]) -> TrialScores:
    if not (out / KEY).is_file():
        raise NotReadyError(f"{out} has no {KEY}. Name the folder of the study that made the page with --out DIR.")
    key = parse_versioned((out / KEY).read_bytes(), out / KEY, FORMAT, "Run the study again.")
    people, answered = [], list[int]()
    for path in dict.fromkeys(file.resolve() for file in files):
        name, picks = _read_answers(path, key)
        people.append(Accuracy.of(name, [pick == key["targets"][trial] for trial, pick in picks.items()]))
        answered += picks
    models = {
        name: 100 * fmean(picks[trial] == key["targets"][trial] for trial in answered)
        for name, picks in key["models"].items()
    }
    return TrialScores(
        people, 100 * sum(one.right for one in people) / len(answered), models, len(key["candidates"][0])
    )


def _read_answers(path: Path, key: dict[str, Any]) -> tuple[str, dict[int, int]]:
    answers = read_document(Answers, path, json.loads)
    if answers.trials != key["id"]:
        raise InvalidInputError(
            f"{path} answers the trials of another study. Name that study's folder with --out or, if its settings "
            "have changed since, run it again with the earlier ones."
        )
    if len(answers.picks) != len(key["targets"]):
        raise InvalidInputError(f"{path} has {len(answers.picks)} picks for {len(key['targets'])} trials.")
    picks = {trial: pick for trial, pick in enumerate(answers.picks) if pick is not None}
    if not picks:
        raise InvalidInputError(f"{path} answers none of the trials.")
    for trial, pick in picks.items():
        if pick not in key["candidates"][trial]:
            raise InvalidInputError(f"{path}: picture {pick} was not among those of trial {trial + 1}.")
    return answers.name.strip() or path.name, picks
