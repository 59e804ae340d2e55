"""Fitting the networks that clauses judge boxes by. Each step reads the weights of those before."""

from collections.abc import Callable, Sequence
from itertools import product

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from probe.clauses import counting
from probe.clauses.layout import Boxes, Pairs
from probe.clauses.verbs import STANCES, deed_features, stance_features, stance_fit, verb_features
from probe.clauses.weights import ClauseWeights
from probe.evaluation.box_precision import TrueBoxes
from probe.recipes.context.features import Evidence
from probe.recipes.context.perceptron import FeatureNetwork, Features, stacked
from probe.recipes.context.term import ContextTerm
from probe.retrieval.calibration import sigmoid
from probe.retrieval.scope import Scope
from probe.training.fitting import Schedule
from store.boxes import overlaps
from store.records import Box, Floats
from tools.fitting.clause_examples import Examples, balanced, natural
from tools.fitting.meaning import SAID, Deed
from tools.fitting.networks import train_classifier, train_network

_INSTANCES = 12
_SCHEDULE = Schedule(8192, 0.05, steps=300, cosine_decay=True)
_ROLE = ("gap", "off_axis", "doer_size", "taken_by_peer", "larger_peer", "thing_in_doer")
_DESCRIBED = ("context", "rest_region", "rest_photo")
_STANCE_KEPT, _STANCE_LOGIT = 0.9, 0.5  # This share of a stance's true pairs get at least this logit.
_APART_SHARE = 0.2  # Of the pairs that do not touch, which are easy to tell.
_VEHICLES = ("bus", "train", "truck", "boat")  # V-COCO has few who ride inside a thing.
_JITTER, _COPIES = 0.06, 8  # A detector's box is off by about this share of its side.

Join = Callable[[Tensor, Tensor], Tensor]
"""From a batch's (subjects, instances) chances and its subjects' numbers, to the chance of each subject's clause."""


def thing(examples: Sequence[Examples], weights: Floats, names: Sequence[str]) -> FeatureNetwork:
    """That a box is the clause's other thing."""
    parts = [(each.term.conditions[0], each.layout, each.things) for each in examples if each.things]
    every = [condition.thing_features(layout, things) for condition, layout, things in parts]
    features = [{name: named[name] for name in names} for named in every]
    fits = [
        c.is_other(layout, things) * (c.fit(layout, things) if c.clause.negated else 1) for c, layout, things in parts
    ]
    denied = float(parts[0][0].clause.negated)
    return _fitted(examples, features, fits, weights, lambda each, _: abs(denied - each.amax(dim=1)))


def counted(examples: Sequence[Examples]) -> FeatureNetwork:
    """That a box is one more of the subject's kind."""
    others = torch.tensor(
        np.concatenate([np.full(len(each.right), (each.term.conditions[0].clause.least or 1) - 1) for each in examples])
    )

    def just_that_many(chances: Tensor, subjects: Tensor) -> Tensor:
        exactly = F.one_hot(torch.zeros_like(subjects), int(others.max()) + 1).float()
        for chance in chances.T[:, :, None]:
            exactly = exactly * (1 - chance) + F.pad(exactly[:, :-1], (1, 0)) * chance
        return exactly.gather(1, others[subjects, None])[:, 0]

    features = [counting.peer_features(each.layout) for each in examples]
    fits = [counting.is_apart(each.layout) for each in examples]
    return _fitted(examples, features, fits, balanced(examples), just_that_many)


def stances(deeds: Sequence[Deed], truth: TrueBoxes) -> dict[str, FeatureNetwork]:
    """How the boxes of each stance lie, against those of every person with every other thing of their photo."""
    rng, networks = np.random.default_rng(0), {}
    things = [by_photo for name, by_photo in truth.items() if name != "person"]
    usual = [
        (person, box)
        for photo, people in truth["person"].items()
        for person in people
        for by_photo in things
        for box in by_photo.get(photo, ())
        if overlaps(person, box).any() or rng.random() < _APART_SHARE
    ]
    passengers = [
        (person, box)
        for name in _VEHICLES
        for photo, boxes in truth.get(name, {}).items()
        for box, person in product(boxes, truth["person"].get(photo, ()))
        if _is_aboard(person, box)
    ]
    for stance, verbs in STANCES.items():
        own = [(d.box, d.thing_box) for d in deeds if d.is_sayable and SAID[d.verb].split()[0] in verbs] or usual
        own = own + passengers[: len(own) // 3] if stance == "astride" else own
        others = [*usual, *(_standing(*pair, rng.random()) for pair in own * _COPIES if stance == "astride")]
        boxes = np.array([*own * _COPIES, *others], np.float32)
        boxes += _JITTER * np.tile(boxes[..., 2:] - boxes[..., :2], 2) * rng.normal(size=boxes.shape)
        named = stance_features(Pairs(Boxes(*boxes[:, 0].T), Boxes(*boxes[:, 1].T)))
        features, right = stacked(named, list(named)), np.arange(len(boxes)) < _COPIES * len(own)
        network = train_classifier(features.T, right, np.where(right, 1 / right.sum(), 1 / len(others)), 8, 300)
        network.bias[:] += _STANCE_LOGIT - np.quantile(network(features[:, right]), 1 - _STANCE_KEPT)
        networks[stance] = FeatureNetwork(list(named), network)
    return networks


def _standing(rider: Box, thing: Box, lowered: float) -> tuple[Box, Box]:
    """The rider as one who stands in front of the thing, and whose head has come some of the way down."""
    return (rider[0], rider[1] + lowered * max(thing[3] - rider[3], thing[1] - rider[1], 0), rider[2], thing[3]), thing


def _is_aboard(person: Box, vehicle: Box) -> bool:
    """Within it, and with their lower edge well off the ground."""
    (x1, y1, x2, y2), (left, top, right, bottom) = person, vehicle
    return left < x1 and x2 < right and top < y1 and y2 < bottom - max(y2 - y1, (bottom - top) / 3)


def deed(examples: Sequence[Examples]) -> FeatureNetwork:
    """Tells a doer from those who do something else with such a thing."""
    features = [deed_features(each.layout, verb) for each in examples if (verb := each.term.conditions[0].verb)]
    inputs = np.hstack([stacked(named, list(named)) for named in features]).T
    right = np.concatenate([each.right for each in examples])
    return FeatureNetwork(list(features[0]), train_classifier(inputs, right, balanced(examples), 0, 300))


def role(examples: Sequence[Examples], weights: ClauseWeights) -> FeatureNetwork:
    """Tells a doer from the bystanders."""
    features, fits = [], []
    for each in examples:
        (condition,), layout, things = each.term.conditions, each.layout, each.things
        assert things and condition.verb
        named = verb_features(layout, things, condition.verb)
        there = sigmoid(weights.networks["present"](condition.thing_features(layout, things)))
        fit = (there * stance_fit(named, condition.verb, weights)).reshape(things.logits.shape)
        fit *= condition.is_other(layout, things)
        features.append({key: named[key] for key in _ROLE})
        # Only the likeliest box counts, so that the network does not make up for a thing that the detector missed.
        fits.append(np.arange(fit.shape[1]) == fit.argmax(axis=1, keepdims=True))
    return _fitted(examples, features, fits, balanced(examples), lambda each, _: each.amax(dim=1))


def described(examples: Sequence[Examples], scope: Scope) -> FeatureNetwork:
    """That a thing fits its describing words."""
    features = []
    for each in examples:
        (term,) = each.term.subjects
        assert isinstance(term, ContextTerm)
        query, scoring = term.parts.query(term.mention, 1, scope.index), term.parts.scoring
        evidence = Evidence(query, each.photos, term.parts.first_stage)
        named = scoring.description_features(evidence, scoring.kind_logits(evidence))
        features.append(stacked(named, _DESCRIBED)[:, each.layout.rows].T)
    right = np.concatenate([each.right for each in examples])
    weights = natural(examples) * np.concatenate([np.full(len(each.right), each.right.sum()) for each in examples])
    return FeatureNetwork(_DESCRIBED, train_classifier(np.concatenate(features), right, weights, 0, 400))


def _fitted(
    examples: Sequence[Examples], features: Sequence[Features], fits: Sequence[Floats], weights: Floats, join: Join
) -> FeatureNetwork:
    """A logistic model of each instance, by the likelihood of the subjects' verdicts."""
    names = list(features[0])
    inputs = np.concatenate(
        [_first(stacked(named, names).T.reshape(*fit.shape, -1)) for named, fit in zip(features, fits, strict=True)]
    )
    used = np.flatnonzero(weights)
    fit, right, shares = (
        torch.tensor(each, dtype=torch.float32)
        for each in (
            np.concatenate(list(map(_first, fits))),
            np.concatenate([each.right for each in examples]),
            weights / weights[used].mean(),
        )
    )

    def loss(logits: Tensor, batch: Tensor) -> Tensor:
        subjects = torch.as_tensor(used)[batch]
        chances = join(logits.sigmoid() * fit[subjects], subjects)
        return F.binary_cross_entropy(0.001 + 0.998 * chances, right[subjects], shares[subjects])

    return FeatureNetwork(names, train_network(inputs[used], loss, 0, _SCHEDULE))


def _first(values: np.ndarray) -> np.ndarray:
    """The same number of instances for every subject."""
    missing = max(_INSTANCES - values.shape[1], 0)
    return np.pad(values[:, :_INSTANCES], [(0, 0), (0, missing), *[(0, 0)] * (values.ndim - 2)])
