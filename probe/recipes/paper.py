"""The method's recipe, to the letter: its pairs, its LSTM, its loss and its fixed schedule."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import torch

from probe.card import ProbeCard
from probe.data.pairs import find_pairs
from probe.data.splits import split_of
from probe.encoders.text_features import TextEncoders, TextFeatures
from probe.encoders.torch_network import torch_device
from probe.model import DotProductProbe
from probe.recipes.base import TrainingOptions, require_pairs, search_aids
from probe.training.linear import low_rank_projection
from probe.training.lstm import PAPER_SCHEDULE, LstmProbe, fit_lstm
from store import Collection, Regions
from store.machine.cpu_fallback import run_with_cpu_fallback
from store.progress import Progress
from store.records import Floats

_SAMPLE = 20_000


class Model(DotProductProbe):
    """The last layer is folded into the index: (Wh + b).v = h.(W'v) + b.v, in 257 numbers whatever v's width."""

    @cached_property
    def _network(self) -> LstmProbe:
        weights = {
            name[5:]: torch.as_tensor(tensor) for name, tensor in self.tensors.items() if name.startswith("lstm.")
        }
        network = LstmProbe(weights["weight_ih_l0"].shape[1], 1, units=weights["weight_hh_l0"].shape[1])
        network.lstm.load_state_dict(weights)
        return network

    def queries(self, text: TextFeatures, context: Floats | float = 1.0) -> Floats:
        vectors: Floats = _hidden(self._network, [e.sequence for e in text.encoded]) @ self.tensors["query_basis"]
        return vectors

    def project(self, regions: Regions) -> Floats:
        vectors: Floats = regions.features.astype(np.float32) @ self.tensors["region_map"]
        return vectors


def fit(collection: Collection, options: TrainingOptions, progress: Progress) -> Model:
    pairs = find_pairs(collection, lambda photo: split_of(photo.identity, options.seed) == "train")
    pairs = [pair for pair in pairs if pair.category not in options.withheld]
    require_pairs(collection, len(pairs))
    reader = TextEncoders.load(options.encoder, None, None, options.device, "training")
    sequences = [encoded.sequence for encoded in reader.read([pair.mention for pair in pairs], progress).encoded]
    features = np.stack([pair.feature for pair in pairs])
    schedule = replace(PAPER_SCHEDULE, seed=options.seed)
    network, fitted = run_with_cpu_fallback(
        options.device, lambda at: fit_lstm(sequences, features, schedule, device=torch_device(at), progress=progress)
    )
    network.cpu().requires_grad_(False)

    step = max(len(pairs) // _SAMPLE, 1)
    hidden, sample = _hidden(network, sequences[::step]), features[::step].astype(np.float32)
    last_layer = np.column_stack([network.linear.weight.numpy(), network.linear.bias.numpy()])
    query_basis, region_basis = low_rank_projection(hidden, sample @ last_layer)
    tensors = {name: tensor.numpy() for name, tensor in network.state_dict().items() if name.startswith("lstm.")}
    tensors |= {"query_basis": query_basis, "region_map": last_layer @ region_basis}
    tensors |= search_aids(hidden @ query_basis, sample, sample @ tensors["region_map"], options.seed)
    card = ProbeCard(
        "paper",
        collection.space,
        reader.encoder.name,
        seed=options.seed,
        metrics={"training_pairs": len(pairs), "steps": fitted.steps},
        trained_on=sorted({pair.photo.identity for pair in pairs}),
    )
    return Model(card, tensors)


@torch.inference_mode()
def _hidden(network: LstmProbe, sequences: list[Floats]) -> Floats:
    """With a 1 appended, for the bias."""
    return np.pad(network.hidden(sequences).numpy(), ((0, 0), (0, 1)), constant_values=1)
