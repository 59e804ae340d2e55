"""Fitting the networks to people's boxes. Each step reads the weights of those before."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from probe.evaluation.box_precision import TrueBoxes
from probe.recipes.context.features import Evidence
from probe.recipes.context.model import Model
from probe.recipes.context.perceptron import FeatureNetwork, stacked
from probe.recipes.context.query import FirstStage, Query, Sense
from probe.recipes.context.scoring import Scoring
from probe.recipes.context.text.encoder import EncodedMention, MentionEncoder
from probe.recipes.context.visual.photos import Photos
from probe.retrieval.galleries import MemoryGallery
from store.records import Floats
from tools.fitting import ranking
from tools.fitting.networks import train_classifier
from tools.fitting.ranking import Aims, HitList
from tools.fitting.tasks import Task
from tools.fitting.verdicts import Judge, distinct_rows, highest_rows

AIMS = {
    "brief": Aims(precision=2.0, likelihood=0.3),
    "natural": Aims(precision=16.0, own_first=2.0, likelihood=0.3),
    "swapped": Aims(precision=3.0, own_first=0.05, likelihood=0.1),
    "described": Aims(precision=0.5, right_above=45.0, likelihood=0.1),
    "loosely described": Aims(precision=0.5, right_above=10.0),
    # Only the likelihood makes scores mean the same in every query, which a cut by probability needs.
    "pair": Aims(precision=1.5, likelihood=10.0),
    "touching": Aims(precision=2.0, likelihood=20.0),
}
CAPTIONED = 0.5  # The captions of a photo leave out much of what it shows.
_PHOTOS_PER_TASK = 48


class Supervision:
    def __init__(self, model: Model, reader: MentionEncoder, gallery: MemoryGallery, truth: TrueBoxes) -> None:
        self.model, self._reader, self._gallery = model, reader, gallery
        self._truth, self._judge, self._all = truth, Judge(gallery, truth), Photos(gallery.block)

    def first_stage(self, tasks: Sequence[Task]) -> FirstStage:
        named = list({task.name: task for task in tasks}.values())
        features, labels = [], []
        for task in named:
            fits = np.vstack(self._all.fits(self.model.parts.coder.prompts(self._reader.word(task.name))))
            rough = fits[0] / fits[0].std() + 0.3 * fits[1] / fits[1].std() + 0.1 * self._all.priors.strength
            rows = distinct_rows(self._all, rough, highest_rows(rough, 1500))
            features.append(np.vstack([fits[:, rows], self._all.scalars.priors[:, rows]]).T)
            labels.append(self._judge.verdicts(task, self._all, rows).kind)
        weights = np.concatenate([np.full(len(each), 1 / np.sqrt(each.sum() + 10)) for each in labels])
        fitted = train_classifier(np.concatenate(features), np.concatenate(labels), weights, 0, 400)
        return FirstStage(fitted.linear[:2], fitted.linear[2:], fitted.bias)

    def kind(self, tasks: Sequence[Task], queries: Sequence[Query]) -> FeatureNetwork:
        features, labels, weights = [], [], []
        per_group = Counter(task.group for task in tasks)
        for task, query in zip(tasks, queries, strict=True):
            photos = self._photos_for(task, query, 6 if task.group == "alone" else 1)
            evidence = Evidence(query, photos, self.model.parts.first_stage)
            logits = evidence.sense.logit
            rows = distinct_rows(photos, logits, highest_rows(logits, 600 if task.group == "alone" else 150))
            named = evidence.kind_features()
            features.append(stacked(named, list(named))[:, rows].T)
            labels.append(self._judge.verdicts(task, photos, rows).kind)
            weights.append(np.full(len(rows), (2 if task.group == "alone" else 1) / per_group[task.group] / len(rows)))
        classes = np.unique([task.name for task in tasks], return_inverse=True)[1].repeat(list(map(len, labels)))
        examples, right, shares = map(np.concatenate, (features, labels, weights))
        return FeatureNetwork(list(named), train_classifier(examples, right, shares, 16, 1200, classes))

    def scene(self, readings: Sequence[EncodedMention], mentioned_in: Sequence[set[int]]) -> FeatureNetwork:
        """Of words that name no thing. A photo has such a word if one of its captions does."""
        features, labels = [], []
        for reading, photo_ids in zip(readings, mentioned_in, strict=True):
            photos = Photos(self._gallery.gather(self._gallery.search_photos(reading.word.embedder, 100)[0].ids))
            named = Evidence(self.model.parts.query(reading, 0), photos, self.model.parts.first_stage).scene_features()
            features.append(stacked(named, list(named)).T)
            labels.append(np.isin(photos.block.photos, list(photo_ids)))
        labelled = np.concatenate(labels)
        captioned = train_classifier(np.concatenate(features), labelled, np.ones(len(labelled)), 0, 300)
        return FeatureNetwork(list(named), replace(captioned, bias=captioned.bias - math.log(CAPTIONED)))

    def hit_lists(self, tasks: Sequence[Task], queries: Sequence[Query], scoring: Scoring) -> Iterator[HitList]:
        for task, query in zip(tasks, queries, strict=True):
            if task.group not in AIMS:
                continue
            photos = self._photos_for(task, query, 1)
            evidence = Evidence(query, photos, scoring.first_stage)
            features = scoring.context_features(evidence, scoring.kind_logits(evidence))
            rows, scores = ranking.contenders(features)
            rows = distinct_rows(photos, scores, rows)[: ranking.LIST_LENGTH]
            found = self._judge.verdicts(task, photos, rows)
            wanted = found.right if task.group in ("pair", "touching") else found.kind
            yield HitList(
                stacked(features, ranking.FEATURES)[:, rows].T,
                wanted,
                found.right,
                found.kind,
                found.own,
                AIMS[task.group],
            )

    def judged_hits(self, task: Task, query: Query, scoring: Scoring, count: int) -> tuple[Floats, np.ndarray]:
        """The scores of the task's first hits, and which are right."""
        photos = self._all if task.group == "alone" else self._photos_for(task, query, 4)
        scores = scoring(query, photos)
        rows = distinct_rows(photos, scores, highest_rows(scores, 3 * count))[:count]
        return scores[rows], self._judge.verdicts(task, photos, rows).right

    @cached_property
    def _presence(self) -> dict[str, Floats]:
        """Each class's best first-stage logit in each photo."""
        words = [self._reader.word(name) for name in self._truth]
        fits = self._all.fits(self.model.parts.coder.prompts(type(words[0]).join(words)))
        return dict(zip(self._truth, self._all.highest(self.model.parts.first_stage(self._all, *fits)), strict=True))

    def _photos_for(self, task: Task, query: Query, breadth: int) -> Photos:
        """Those that could reach the top, rightly or wrongly. Scoring all photos for every task would take an hour."""
        sense, caption = (self._all.photo_fits(each.photo[0]) for each in (query.prompts.sense, query.prompts.caption))
        named = np.minimum(self._presence[task.name], 2)
        company = sum(np.minimum(self._presence[name], 0) for name in task.company)
        orders = (self._presence[task.name], named + 40 * caption + company, caption + 0.3 * sense)
        chosen = np.concatenate([highest_rows(order, breadth * _PHOTOS_PER_TASK) for order in orders])
        return Photos(self._gallery.gather(self._gallery.block.photos[chosen]))


def word_alone(query: Query) -> Query:
    prompts = query.prompts._replace(sense=query.prompts.word, others=query.prompts.others[:0])
    return replace(query, prompts=prompts, sense=Sense(query.word), others=query.others[:0], context=0.0)
