"""The recipe for collections without embeddings. docs/probe.md gives the score and the reasons for it."""

from probe.model import Probe
from probe.recipes.base import TrainingOptions
from probe.recipes.linear.model import Model
from store import Collection
from store.progress import Progress

__all__ = ["Model", "fit"]


def fit(collection: Collection, options: TrainingOptions, progress: Progress) -> Probe:
    from probe.recipes.linear import learning  # Searching needs no torch.

    return learning.fit(collection, options, progress)
