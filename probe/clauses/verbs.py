"""Whether a subject does something with another thing: by how their boxes lie, and by how the two look."""

from dataclasses import dataclass

import numpy as np

from probe.clauses.layout import Instances, Layout, Pairs
from probe.clauses.relations import SAME_SUBJECT, taken_by_peer
from probe.clauses.weights import ClauseWeights
from probe.recipes.context.perceptron import Features
from probe.recipes.context.text.lexicon import Lexicon
from probe.recipes.context.visual.products import Factors
from probe.retrieval.calibration import sigmoid, softmax
from store.records import Floats
from store.vectors import unit

# V-COCO's verbs, in groups whose boxes lie alike. Any other verb takes after those that it is most like.
STANCES = {
    "astride": ("riding",),
    "seated": ("sitting",),
    "atop": ("surfing", "skating", "skiing", "snowboarding", "jumping"),
    "lying": ("lying", "laying"),
    "holding": ("holding",),
    "in_hand": ("carrying", "eating", "drinking", "talking", "reading", "cutting"),
    "in_play": ("throwing", "catching", "kicking", "hitting"),
    "regarding": ("looking", "working"),
}
_BORNE = ("astride", "seated", "atop", "lying")
_EITHER = {"astride": ["astride", "atop"]}  # People also "ride" what V-COCO has them skate or surf on.
_LIKE_BORNE = 0.44  # Those need this cosine in English, where all verbs are alike: "flying" a kite is no "jumping".
_SAME_VERB = 0.72  # The other stances need this cosine: "feeding" is like "eating", but its thing is not in hand.
_PLAINLY_ASTRIDE = 1.5  # In logits of that stance.
_UNLIKE, _SHARPNESS = 0.25, 20.0  # A verb with a smaller cosine than this to all of those has no known stance.
_CLEAR_LEAD = 0.05
_LEAST_SHARE = 0.01
_MOST_FOR, _MOST_AGAINST = 1.5, 3.0  # In logits, so that a look cannot overturn what the boxes contradict.


@dataclass(frozen=True, eq=False)
class Verb:
    """`shares` are those of the stances. `looks` are two directions in the embedder: that of the thing's name, and
    the part of the whole clause's vector that is neither of its names'. `dismounted` says that people ride the thing,
    and that who does this with it, as in leading a horse, does not."""

    shares: dict[str, float]
    looks: Factors
    dismounted: bool
    passive: bool

    def pairs(self, things: Instances) -> Pairs:
        """With the doer's box first."""
        return Pairs(things.pairs.other, things.pairs.own) if self.passive else things.pairs


def stance_likeness(verb: Floats, lexicon: Lexicon) -> Floats:
    """The verb's highest cosine to each stance's words."""
    rows = {word: lexicon.rows[word] for words in STANCES.values() for word in words if word in lexicon.rows}
    likeness = dict(zip(rows, (lexicon.directions[list(rows.values())] @ unit(verb)).tolist(), strict=True))
    return np.array([max(likeness.get(word, -1) for word in words) for words in STANCES.values()], np.float32)


def stance_shares(likeness: Floats, language: str) -> dict[str, float]:
    least = np.where(np.isin(list(STANCES), _BORNE), _LIKE_BORNE if language == "en" else 0, _SAME_VERB)
    shares = softmax(_SHARPNESS * np.append(likeness, _UNLIKE))[:-1] * sigmoid(2 * _SHARPNESS * (likeness - least))
    return dict(zip(STANCES, shares.tolist(), strict=True))


def may_ride(likeness: Floats) -> bool:
    """Whether a rider could be doing this with what they ride."""
    of = dict(zip(STANCES, likeness.tolist(), strict=True))
    is_unclear = max(of.values()) < max(_UNLIKE, _CLEAR_LEAD + max(of[stance] for stance in _BORNE))
    return is_unclear or of["holding"] > _SAME_VERB


def verb_fit(layout: Layout, things: Instances, verb: Verb, weights: ClauseWeights) -> Floats:
    """That the boxes lie as the verb needs, and that the subject is no bystander."""
    features = verb_features(layout, things, verb)
    fit = stance_fit(features, verb, weights) * sigmoid(weights.networks["role"](features))
    fits: Floats = fit.reshape(things.logits.shape)
    if verb.dismounted:
        astride = sigmoid(weights.networks["astride"](features) - _PLAINLY_ASTRIDE).reshape(fits.shape)
        riding = (np.minimum(2 * things.chances, 1) * astride).max(axis=1, keepdims=True)
        fits *= 1 - riding
    return fits


def deed_features(layout: Layout, verb: Verb) -> Features:
    return {"deed_in_subject": layout.region_fits(verb.looks)[1, layout.rows]}


def deed_logits(layout: Layout, verb: Verb, chances: Floats, weights: ClauseWeights) -> Floats:
    """How far each subject looks like this deed. That speaks for it only as far as its boxes have a chance to."""
    logits: Floats = weights.networks["deed"](deed_features(layout, verb)).clip(-_MOST_AGAINST, _MOST_FOR * chances)
    return logits


def stance_fit(features: Features, verb: Verb, weights: ClauseWeights) -> Floats:
    """In the shape of the features."""
    flat, fit = {name: np.ravel(values) for name, values in features.items()}, np.ones_like(features["gap"])
    for stance, share in verb.shares.items():
        if share > _LEAST_SHARE:
            logits = np.max([weights.networks[each](flat) for each in _EITHER.get(stance, [stance])], axis=0)
            fit -= np.float32(share) * sigmoid(-logits).reshape(fit.shape)
    return fit


def stance_features(pairs: Pairs) -> dict[str, Floats]:
    """Of a doer's box and a thing's."""
    doer, thing = pairs.own, pairs.other
    return {
        "doer_covered": pairs.own_covered,
        "thing_covered": pairs.other_covered,
        "gap": np.tanh(pairs.gap / np.sqrt(doer.area)),
        "off_axis": np.tanh(np.abs(thing.x - doer.x) / (doer.width + thing.width) * 2),
        "thing_lower": np.tanh((thing.y - doer.y) / doer.height),
        "thing_reaches_lower": np.tanh(2 * (thing.y2 - doer.y2) / doer.height),
        "doer_reaches_higher": np.tanh(2 * (thing.y1 - doer.y1) / doer.height),
        "size_ratio": np.tanh(np.log(thing.area / doer.area) / 4),
    }


def verb_features(layout: Layout, things: Instances, verb: Verb) -> Features:
    """Each is (subjects x instances,)."""
    pairs, peers = things.pairs, layout.peers
    does = verb.pairs(things)
    in_region = layout.region_fits(verb.looks)[0]
    in_doer = in_region[things.rows] if verb.passive else in_region[layout.rows, None]
    larger = (peers.pairs.nested < SAME_SUBJECT) & (peers.pairs.other.area > pairs.own.area)
    features = stance_features(does) | {
        "doer_size": np.log(does.own.area).clip(-4, -2),
        "taken_by_peer": taken_by_peer(layout, things),
        "larger_peer": (peers.chances * larger).max(axis=1, keepdims=True),
        "thing_in_doer": in_doer,
    }
    return {name: np.broadcast_to(values, things.logits.shape).ravel() for name, values in features.items()}
