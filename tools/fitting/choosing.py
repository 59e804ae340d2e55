"""Fits what OWL-ViT keeps of a photo, on some of COCO's training photos. It needs a CPU with 8-bit products.

    python -m tools.fitting.choosing coco/images coco/instances.json

It prints the weights for indexer/detectors/owlvit_choice.py, and saves the networks of owlvit_merging.py.
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from safetensors.torch import save_file
from sklearn.linear_model import LogisticRegression
from torch import Tensor, nn

from indexer.detectors import DetectorOptions
from indexer.detectors.owlvit import DEFAULT_WEIGHTS, OwlVit
from indexer.detectors.owlvit_choice import FEWEST, LEAST_WORTH, MOST, WEIGHTS, BoxEvidence, Candidates, distinct
from indexer.detectors.owlvit_merging import LEAST_LOGITS, file_of
from indexer.extractor.views import whole_view
from indexer.pictures import Picture, open_picture
from probe.data.splits import split_of
from store.boxes import overlaps
from store.machine.hub import model_folder
from store.records import Box, coco_id

_PHOTOS, _MERGING_PHOTOS = 175, 190
_USUAL_REGIONS = 86  # With the tiles of crowded photos, this stays within one and a half times 64.
_UNITS, _STEPS, _BATCH = 32, 1200, 768


def fit_choice(detector: OwlVit, files: Sequence[Path], instances: Path) -> tuple[dict[str, float], float]:
    """A box is wanted if it is the most confident one on a true box."""
    coco = json.loads(instances.read_bytes())
    truth: dict[int, list[Box]] = defaultdict(list)
    for note in coco["annotations"]:
        x, y, width, height = note["bbox"]
        truth[note["image_id"]].append((x, y, x + width, y + height))
    ids, evidence, wanted = {each["file_name"]: each["id"] for each in coco["images"]}, [], []
    for file in files:
        picture = open_picture(file)
        if whole_view(picture.width, picture.height) != (0, 0, picture.width, picture.height):
            continue
        (found,) = detector.candidates([detector.prepare(picture)])
        rows, own = distinct(found)
        fitting = overlaps(truth[ids.get(file.name, -1)], found.boxes[rows].numpy() * (picture.image.size * 2)) >= 0.5
        evidence.append(own.numpy())
        wanted.append(np.isin(np.arange(len(rows)), fitting.argmax(axis=1)[fitting.any(axis=1)]))
    weights = LogisticRegression().fit(np.concatenate(evidence), np.concatenate(wanted)).coef_[0].astype(float).round(2)
    cuts = np.arange(-1000, 0) / 100
    counts = np.mean([((each @ weights)[:, None] >= cuts).sum(axis=0).clip(FEWEST, MOST) for each in evidence], axis=0)
    return dict(zip(BoxEvidence._fields, weights.tolist(), strict=True)), float(cuts[counts <= _USUAL_REGIONS][0])


def fit_merging(states: Sequence[dict[int, Tensor]], found: Sequence[Candidates]) -> dict[str, Tensor]:
    """From each picture's states before some layers, and what the tower went on to find in it."""
    targets, saved = torch.cat(list(map(_stored, found))), {}
    for layer in LEAST_LOGITS:
        inputs = torch.cat([F.layer_norm(each[layer][1:].float(), each[layer].shape[1:]) for each in states])
        torch.manual_seed(0)
        first, second = nn.Linear(inputs.shape[1], _UNITS), nn.Linear(_UNITS, 1)
        network = nn.Sequential(first, nn.ReLU(), second)
        optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.3)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-3, total_steps=_STEPS)
        for rows in torch.randint(len(inputs), (_STEPS, _BATCH)):
            optimiser.zero_grad()
            F.binary_cross_entropy_with_logits(network(inputs[rows])[:, 0], targets[rows]).backward()
            optimiser.step()
            schedule.step()
        tensors = {"first": first.weight, "first_bias": first.bias, "second": second.weight[0], "bias": second.bias}
        saved |= {f"{layer}.{name}": tensor.detach() for name, tensor in tensors.items()}
    return saved


def _stored(found: Candidates) -> Tensor:
    """For each token, how surely its box is stored, from 0 to 1."""
    (rows, evidence), stored = distinct(found), torch.zeros(len(found.cells))
    stored[rows] = (evidence @ torch.stack(WEIGHTS) - LEAST_WORTH).sigmoid()
    return stored


@torch.no_grad()
def _states(detector: OwlVit, picture: Picture) -> dict[int, Tensor]:
    states, before = detector.tower.entering(detector.prepare(picture).pixels[None]), {}
    for number, layer in enumerate(detector.tower.encoder.layers):
        if number in LEAST_LOGITS:
            before[number] = states[0].half()
        layer.update(states)
    return before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("images", type=Path)
    parser.add_argument("instances", type=Path)
    given, detector = parser.parse_args(), OwlVit(DetectorOptions(), torch.device("cpu"))
    detector.tower.mergers = {}
    training = [file for file in sorted(given.images.iterdir()) if split_of(f"coco:{coco_id(file.name)}") == "train"]
    print(*fit_choice(detector, training[::5][:_PHOTOS], given.instances))
    pictures = list(map(open_picture, training[2::7][:_MERGING_PHOTOS]))
    found = [detector.candidates([detector.prepare(picture)])[0] for picture in pictures]
    networks = fit_merging([_states(detector, picture) for picture in pictures], found)
    save_file(networks, file_of(model_folder(DEFAULT_WEIGHTS).name))


if __name__ == "__main__":
    main()
