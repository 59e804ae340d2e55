"""Training the network that chooses a word's sense."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random

import numpy as np
import torch
from torch import Tensor

from probe.recipes.context.model import Model
from probe.recipes.context.perceptron import FeatureNetwork, stacked
from probe.recipes.context.text.encoder import EncodedMention, MentionEncoder
from probe.recipes.context.text.lexicon import Words
from probe.recipes.context.visual.codes import Prompts
from probe.retrieval.galleries import MemoryGallery
from probe.text.mentions import Mention
from probe.text.naming import plurals
from probe.training.fitting import Schedule
from store.vectors import unit
from tools.fitting.networks import train_network
from tools.fitting.tasks import Task, filled, with_word

_SYNONYM = 0.75  # The cosine, in the detector's space, from which a name counts as the class.
_ABSENT = 250
_USES_PER_COMPOUND = 5
_SPECIFYING = ("{} of {}", "the {} of a {}", "a {} for {}", "{} for the {}")
_UNRELATED = ("a {} stands far from the {}", "a big {} outside and some {} things")

Example = tuple[EncodedMention, Prompts, Words]
"""A mention, the region that its tokens predict, and what it stands for."""


def train_senses(
    model: Model,
    reader: MentionEncoder,
    gallery: MemoryGallery,
    tasks: Sequence[Task],
    read: Sequence[tuple[EncodedMention, Prompts]],
    captions: Sequence[str],
) -> FeatureNetwork:
    known = [(task, (*entry, reader.word(task.name))) for task, entry in zip(tasks, read, strict=True)]
    swapped, natural = ([example for task, example in known if task.group == group] for group in ("swapped", "natural"))
    rest = [example for task, example in known if task.group not in ("swapped", "natural", "brief")]
    examples = [*swapped, *natural, *rest[::2], *_homonyms(model, [*swapped[::5], *natural[1::5]])]
    asked = [*_absent(model, reader, [task for task in tasks if task.group == "natural"]), *_compounds(model, captions)]
    for reading, (_, name) in zip(reader.read([mention for mention, _ in asked]).mentions, asked, strict=True):
        examples.append((reading, model.parts.predicted_region(reading), reader.word(name)))
    words, features, targets = model.parts.coder.lexicon.words, [], []
    for reading, predicted, meant in examples:
        candidates = model.parts.sense_candidates(reading, predicted, gallery)
        vectors = np.vstack([reading.word.detector, words.detector[candidates.rows]])
        likeness = unit(vectors) @ unit(meant.detector[0])
        if likeness.max() >= _SYNONYM:
            features.append(stacked(candidates.features, list(candidates.features)).T)
            targets.append(likeness >= (0.999 if likeness.max() >= 0.999 else _SYNONYM))
    right = torch.tensor(np.array(targets))

    def loss(logits: Tensor, batch: Tensor) -> Tensor:
        return (logits.logsumexp(dim=1) - logits.masked_fill(~right[batch], -1e4).logsumexp(dim=1)).mean()

    schedule = Schedule(128, 0.03, steps=700, cosine_decay=True)
    return FeatureNetwork(list(candidates.features), train_network(np.array(features), loss, 24, schedule, decay=1e-3))


def _homonyms(model: Model, examples: Sequence[Example]) -> Iterator[Example]:
    """Made-up words with two senses, of which the caption means the rarer: each vector is a mixture of two names'."""
    lexicon, rng = model.parts.coder.lexicon, Random(0)
    for reading, predicted, meant in examples:
        row, share = rng.randrange(len(lexicon.name_words)), rng.uniform(0.1, 0.45)
        other = lexicon.words[row : row + 1]
        embedder = unit(share * meant.embedder + (1 - share) * other.embedder) * np.linalg.norm(other.embedder)
        mixed = Words(
            embedder, lexicon.rescaled(share * meant.detector + (1 - share) * other.detector), meant.thingness
        )
        in_context = unit(reading.in_context + rng.uniform(0.3, 1.5) * unit(embedder[0]))
        caption = reading.caption + rng.uniform(0.2, 0.8) * embedder[0]
        yield replace(reading, word=mixed, row=row, in_context=in_context, caption=caption), predicted, meant


def _absent(model: Model, reader: MentionEncoder, natural: Sequence[Task]) -> Iterator[tuple[Mention, str]]:
    """A specific thing that the photos lack must keep its meaning, though they show something like it."""
    lexicon, rng = model.parts.coder.lexicon, Random(0)
    names = list(lexicon.rows)[: len(lexicon.name_words)]
    yield from ((filled("a {}", name), name) for name in rng.sample(names, min(_ABSENT, len(names))))
    for task in rng.sample(natural, min(_ABSENT, len(natural))):
        alike = np.argsort(-lexicon.directions[: len(names)] @ reader.word(task.name).embedder[0])
        name = names[rng.choice(alike[8:60])]
        yield with_word(task.mention, name), name


def _compounds(model: Model, captions: Sequence[str]) -> Iterator[tuple[Mention, str]]:
    """Real words with several senses: the last word of each name that has two, standing for that name."""
    lexicon, rng, uses = model.parts.coder.lexicon, Random(0), Counter[str]()
    for caption in captions:
        for mention, name in lexicon.names.find(caption):
            uses[name] += 1
            if " " in mention.word and uses[name] <= _USES_PER_COMPOUND:
                yield with_word(mention, mention.word.split()[-1]), name
    for name in list(lexicon.rows)[: len(lexicon.name_words)]:
        modifier, _, head = name.rpartition(" ")
        if modifier and lexicon.row_of(head) is not None:
            yield filled(rng.choice(_SPECIFYING), rng.choice([head, plurals(head)[0]]), modifier), name
            if rng.random() < 0.4:
                yield filled(rng.choice(_UNRELATED), head, modifier), head
