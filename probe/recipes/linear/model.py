"""The probe for collections without embeddings at work, in NumPy."""

from dataclasses import dataclass

from probe.card import ProbeCard
from probe.encoders.text_features import TextFeatures
from probe.model import DotProductProbe
from probe.recipes.class_head import ClassHead
from probe.recipes.linear import terms
from probe.recipes.linear.visual_features import VisualSide
from probe.recipes.weights import Tensors, Weights
from store import Regions
from store.records import Floats


@dataclass(frozen=True, eq=False)
class IndexBasis(Weights):
    query_basis: Floats
    region_basis: Floats


class Model(DotProductProbe):
    def __init__(self, card: ProbeCard, tensors: Tensors) -> None:
        super().__init__(card, tensors)
        self._visual, self._head = VisualSide.load(tensors), ClassHead.load_if_saved(tensors)
        detector = terms.DetectorTerm.load(tensors)
        scene = terms.SceneTerm(
            terms.PhotoInputs.load(tensors), terms.SceneMaps.load(tensors), detector.context_weights[1]
        )
        self._terms = terms.Terms(detector, terms.WordTerm.load(tensors), scene, terms.PriorTerm.load(tensors))
        self._basis = IndexBasis.load(tensors)

    def queries(self, text: TextFeatures, context: Floats | float = 1.0) -> Floats:
        inputs = terms.TextInputs.of(text, self._terms.detector.text_projection)
        vectors: Floats = self._terms.queries(inputs, context) @ self._basis.query_basis
        return vectors

    def project(self, regions: Regions) -> Floats:
        if not len(regions):
            return self.sample_queries[:0]
        vectors: Floats = self._terms.regions(self._visual(regions, self._head)) @ self._basis.region_basis
        return vectors
