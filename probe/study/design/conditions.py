"""The rows of a study: one encoder, with at most one departure from the method."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from probe.encoders.specs import parse_spec
from probe.study.design.config import METHOD_LOSS, StudyConfig


@dataclass(frozen=True)
class Condition:
    """`kind` is encoder, alone, control, schedule, loss or masking."""

    name: str
    kind: str
    encoder: str
    loss: str = METHOD_LOSS
    masking: float = 0.0


def plan(config: StudyConfig, main: bool) -> list[Condition]:
    """The first encoder's rows come first. The other collections get only it, its word alone and its control."""
    names = short_names([parse_spec(spec)[1] for spec in config.encoders])
    name, spec = names[0], config.encoders[0]
    # Vectors from a file cannot be computed again for a changed caption.
    reads_text = parse_spec(spec)[0] not in ("static", "precomputed")
    conditions = [Condition(name, "encoder", spec), Condition("Control", "control", spec)]
    if reads_text:
        conditions.append(Condition(f"{name}, word alone", "alone", spec))
    if not main:
        return conditions
    losses = [loss for loss in dict.fromkeys(config.losses) if loss != METHOD_LOSS]
    levels = sorted(set(config.masking) - {0}) if reads_text else []
    return [
        *conditions,
        Condition(f"{name}, fixed schedule", "schedule", spec),
        *(Condition(f"{name}, {loss} loss", "loss", spec, loss=loss) for loss in losses),
        *(Condition(f"{name}, {100 * level:g}% masked", "masking", spec, masking=level) for level in levels),
        *(Condition(name, "encoder", spec) for name, spec in zip(names[1:], config.encoders[1:], strict=True)),
    ]


def short_names(paths: Sequence[str | Path]) -> list[str]:
    """The last part of each, numbered where two would be the same."""
    counts = Counter(["Random", "Control"])
    names = []
    for name in (Path(path).name for path in paths):
        counts[name] += 1
        names.append(name if counts[name] == 1 else f"{name} ({counts[name]})")
    return names
