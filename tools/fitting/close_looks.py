"""Fitting how far a close-up's likeness to the caption moves a hit."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from probe.clauses.close_look import directions, surroundings
from probe.clauses.joining import Join
from probe.clauses.planning import Planner
from probe.query_encoder import QueryEncoder
from probe.recipes.context.perceptron import FeatureNetwork
from probe.retrieval.scope import Scope
from probe.retrieval.stages import CloseUps
from probe.training.fitting import Schedule
from tools.fitting.clause_examples import LACKING, Examples
from tools.fitting.networks import train_network

_LOOKS = 12  # For each query.


def close_look(
    examples: Sequence[Examples], planner: Planner, encoder: QueryEncoder, scope: Scope, close_ups: CloseUps
) -> FeatureNetwork:
    """As a correction to the logits of each query's best hits. Only a hit's lead over the others counts."""
    features, logits, right = [], [], []
    for each in examples:
        reading, block = encoder.reading(each.query.mention.caption, each.query.mention.span), each.photos.block
        scores = Join(planner.joined(reading, 1), scope).scores(block)[each.layout.rows]
        best = [at for at in np.argsort(-scores) if each.verdicts[at] != LACKING][:_LOOKS]
        places = zip(block.photos[each.layout.owners[best]].tolist(), block.ids[each.layout.rows[best]], strict=True)
        areas = [(photo, surroundings(scope.gallery.boxes(photo)[patch - photo])) for photo, patch in places]
        if len(set(each.right[best])) == 2:
            named = directions(reading, planner)
            fits = np.array(close_ups(scope, areas)) @ np.array(list(named.values())).T
            features.append(fits - fits.mean(axis=0))
            logits.append(scores[best].clip(-3, 3))
            right.append(each.right[best])
    offsets, targets = (torch.tensor(np.concatenate(each), dtype=torch.float32) for each in (logits, right))

    def loss(changes: Tensor, batch: Tensor) -> Tensor:
        return F.binary_cross_entropy_with_logits(offsets[batch] + changes, targets[batch])

    schedule = Schedule(4096, 0.05, steps=300, cosine_decay=True)
    return FeatureNetwork(list(named), train_network(np.concatenate(features).astype(np.float32), loss, 0, schedule))
