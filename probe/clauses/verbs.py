"""Whether a subject does something with another thing: by how their boxes lie, and by how the two look."""

from dataclasses import dataclass

import numpy as np

from probe.clauses.layout import Instances, Layout, Pairs
from probe.clauses.relations import taken_by_peer
from probe.clauses.weights import ClauseWeights
from probe.recipes.context.perceptron import Features
from probe.recipes.context.text.lexicon import Lexicon
from probe.retrieval.calibration import softmax
from store.records import Floats
from store.vectors import unit

# V-COCO's verbs, in the groups that each have a network. Any other verb takes after those that it is most like.
GROUPS = {
    "astride": ("riding", "sitting"),
    "atop": ("surfing", "skating", "skiing", "snowboarding", "jumping"),
    "lying": ("lying", "laying"),
    "in_hand": ("holding", "carrying", "eating", "drinking", "talking", "reading", "cutting"),
    "in_play": ("throwing", "catching", "kicking", "hitting"),
    "regarding": ("looking", "working"),
}
_UNLIKE, _SHARPNESS = 0.25, 20.0  # A verb with a smaller cosine than this to all of those is of no group.


@dataclass(frozen=True, eq=False)
class Verb:
    """`shares` are those of the groups. `direction` is the verb's vector in the embedder, and `deed` the part of the
    whole clause's vector that is neither of its things'."""

    shares: dict[str, float]
    direction: Floats
    deed: Floats
    passive: bool = False


def group_shares(verb: Floats, lexicon: Lexicon) -> dict[str, float]:
    rows = {word: lexicon.rows[word] for words in GROUPS.values() for word in words if word in lexicon.rows}
    likeness = dict(zip(rows, (lexicon.directions[list(rows.values())] @ unit(verb)).tolist(), strict=True))
    best = [max(likeness.get(word, -1) for word in words) for words in GROUPS.values()]
    return dict(zip(GROUPS, softmax(_SHARPNESS * np.array([*best, _UNLIKE])).tolist(), strict=False))


def verb_features(layout: Layout, things: Instances, verb: Verb) -> Features:
    """Each is (subjects x instances,)."""
    pairs, peers = things.pairs, layout.peers
    does = Pairs(pairs.other, pairs.own) if verb.passive else pairs
    own, other = does.own, does.other
    vectors = np.array([verb.direction, verb.deed])
    in_region, in_photo = layout.region_fits(vectors), (vectors @ layout.block.vectors.T)[:, layout.owners, None]
    in_subject, in_thing = in_region[:, layout.rows, None], in_region[:, things.rows]
    if verb.passive:
        in_subject, in_thing = in_thing, in_subject
    rivals = np.where(peers.pairs.nested < 0.7, peers.chances, 0)
    larger = (rivals * (peers.pairs.other.area > pairs.own.area)).max(axis=1, keepdims=True)
    better = (rivals * (in_region[1, peers.rows] > in_region[1, layout.rows, None])).max(axis=1, keepdims=True)
    features = {
        "doer_covered": does.own_covered,
        "thing_covered": does.other_covered,
        "iou": does.iou,
        "gap": np.tanh(does.gap / np.sqrt(own.area)),
        "off_axis": np.tanh(np.abs(other.x - own.x) / (own.width + other.width) * 2),
        "thing_lower": np.tanh((other.y - own.y) / own.height),
        "thing_reaches_lower": np.tanh(2 * (other.y2 - own.y2) / own.height),
        "doer_reaches_higher": np.tanh(2 * (other.y1 - own.y1) / own.height),
        "size_ratio": np.tanh(np.log(other.area / own.area) / 4),
        "doer_upright": np.tanh(np.log(own.height / own.width)),
        "doer_size": np.log(own.area).clip(-6, 0),
        "taken_by_peer": taken_by_peer(layout, things),
        "larger_peer": larger,
        "likelier_peer": better,
        "verb_in_doer": in_subject[0],
        "verb_in_thing": in_thing[0],
        "verb_in_photo": in_photo[0],
        "deed_in_doer": in_subject[1],
        "deed_in_thing": in_thing[1],
        "deed_in_photo": in_photo[1],
    }
    return {name: np.broadcast_to(values, things.logits.shape).ravel() for name, values in features.items()}


def verb_logits(features: Features, verb: Verb, weights: ClauseWeights) -> Floats:
    """One network for all verbs, and a correction for each group."""
    logits = weights.networks["verb"](features)
    for group, share in verb.shares.items():
        if share > 0.01:
            logits += np.float32(share) * weights.networks[f"verb.{group}"](features)
    return logits
