"""Fits probe/clauses/weights.json on COCO's training photos.

python -m tools.fitting.clauses COLLECTION instances.json vcoco.jsonl expressions.jsonl
"""

import argparse
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from probe.clauses.weights import SHIPPED, ClauseWeights
from probe.data.splits import split_of
from probe.evaluation.box_precision import TrueBoxes, true_boxes
from probe.published import shipped_for
from probe.query_encoder import QueryEncoder
from probe.recipes.context.model import Model
from probe.recipes.context.perceptron import FeatureNetwork
from probe.retrieval.calibration import Calibration
from probe.retrieval.galleries import MemoryGallery
from probe.retrieval.scope import Scope
from probe.retrieval.stages import CloseUps
from service.labels import read_instances
from service.search import close_ups
from store import Collection
from store.progress import silent
from tools.fitting import clause_networks as networks
from tools.fitting.clause_examples import Examples, balanced, examples_of, natural
from tools.fitting.close_looks import close_look
from tools.fitting.expressions import Expression, read_expressions, unchecked_curve
from tools.fitting.meaning import Deed, carried_queries, company_queries, described_queries, meaning_queries, read_deeds
from tools.fitting.suites import Captions, suite_queries

# The subject's probability is cautious already, so a product of several fitted chances is too low. These slopes and
# intercepts were chosen on the training photos, to keep the most right hits within a calibration error of 0.06.
CURVES = {
    "company": Calibration(1.5, 0.8),
    "side": Calibration(2, 0),
    "denial": Calibration(5, -2.1),
    "number": Calibration(2, 1.1),
    "verb": Calibration(1, 0),
    "place": Calibration(1, 0),
}
_HANDLED, _STANCE, _ROLE, _DEED = Calibration(2, 1.0), Calibration(2, 0.5), Calibration(1.5, 2), Calibration(2.3, -0.1)


def fit_weights(
    encoder: QueryEncoder,
    gallery: MemoryGallery,
    truth: TrueBoxes,
    captions: Captions,
    deeds: Sequence[Deed],
    expressions: Sequence[Expression],
    looks: CloseUps,
) -> ClauseWeights:
    assert isinstance(encoder.probe, Model)
    planner, scope = encoder.probe.planner(encoder.reader), Scope(gallery)
    described = described_queries(truth, suite_queries(truth, captions))
    queries = [each for each in meaning_queries(truth, deeds) if each.suite != "side"]
    of: dict[str, list[Examples]] = defaultdict(list)
    for each in examples_of(
        [*queries, *company_queries(truth), *carried_queries(truth), *described], planner, encoder, gallery, truth
    ):
        of[each.query.suite].append(each)
    denials = [*of["without"], *of["carried"]]
    stances = networks.stances(deeds, truth)
    fitted = stances | {
        "present": networks.thing(of["company"], natural(of["company"]), ("logit",)),
        "denied": networks.thing(denials, balanced(denials), ("logit", "in_photo", "behind_best", "in_subject")),
        "counted": networks.counted(of["number"]),
        "described": networks.described(of["colour"], scope),
    }
    weights = ClauseWeights(dict(CURVES), fitted)
    fitted |= {
        "role": _sharpened(networks.role(of["who"], weights), _ROLE),
        "deed": _sharpened(networks.deed(of["verb"]), _DEED),
        "handled": _sharpened(fitted["present"], _HANDLED),
        **{name: _sharpened(network, _STANCE) for name, network in stances.items()},
    }
    planner = replace(planner, weights=weights)
    weights.curves["unchecked"] = unchecked_curve(expressions, planner, encoder, gallery)
    fitted["close_look"] = close_look([*of["verb"], *of["who"], *of["colour"]], planner, encoder, scope, looks)
    return weights


def _sharpened(network: FeatureNetwork, curve: Calibration) -> FeatureNetwork:
    own = network.perceptron
    scaled = replace(own, linear=curve.slope * own.linear, second=curve.slope * own.second, bias=curve.logits(own.bias))
    return FeatureNetwork(network.names, scaled)


def fit_on(collection: Collection, instances: Path, vcoco: Path, expressions: Path) -> ClauseWeights:
    photos = [photo for photo in collection.photos() if split_of(photo.identity) == "train"]
    probe, ids = shipped_for(collection), {photo.id for photo in photos}
    boxes = true_boxes(read_instances(instances, collection))
    truth = {name: {photo: own for photo, own in by_photo.items() if photo in ids} for name, by_photo in boxes.items()}
    return fit_weights(
        QueryEncoder(probe),
        MemoryGallery(probe, ((photo, collection.regions(photo)) for photo in photos)),
        truth,
        [(photo.id, text) for photo in photos for text in collection.captions(photo)],
        read_deeds(vcoco, photos),
        read_expressions(expressions, photos),
        close_ups.CloseUps(collection, "auto", silent),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for argument in ("collection", "instances", "vcoco", "expressions"):
        parser.add_argument(argument, type=Path)
    given = parser.parse_args()
    with Collection(given.collection) as opened:
        fit_on(opened, given.instances, given.vcoco, given.expressions).save(SHIPPED)
