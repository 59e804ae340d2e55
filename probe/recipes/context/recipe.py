"""What every recipe offers: its model, and a way to fit one."""

from probe.model import Probe
from probe.recipes.base import TrainingOptions
from probe.recipes.context.model import Model
from store import Collection
from store.progress import Progress

__all__ = ["Model", "fit"]


def fit(collection: Collection, options: TrainingOptions, progress: Progress) -> Probe:
    from probe.recipes.context.training.adapting import adapt  # Searching needs no torch.

    return adapt(collection, options, progress)
