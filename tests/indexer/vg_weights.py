"""Stand-ins for the Visual Genome weights."""

import csv
import zlib

import numpy as np
import torch

from indexer.detectors.vg_network import Network

CLASS_NAMES = [f"thing {number}x" for number in range(1600)]


def hollow_state():
    """The right names and shapes in a file of a few megabytes. A feature's largest column is its class."""
    with torch.device("meta"):
        shapes = {key: value.shape for key, value in Network().state_dict().items()}
    state = {key: torch.zeros(1).expand(shape) for key, shape in shapes.items()}
    return state | {"roi_heads.box_predictor.cls_score.weight": torch.eye(1601, 2048).half()}


def synthetic_state(keys_file):
    """The weights with which the reference implementation made vg-check/expected.npz."""
    extras = {"cell_anchors.0": (..., (-40, -40, 40, 40)), "cls_score.bias": (-1, 8), "attr_score.bias": (-1, 6)}
    state = {}
    for row in csv.DictReader(keys_file.read_text().splitlines(), delimiter="\t"):
        key, shape = row["key"], tuple(map(int, row["shape"].split(",")))
        values = np.random.RandomState(zlib.crc32(key.encode())).uniform(-1, 1, shape)
        if key.endswith("weight") and len(shape) > 1:
            values -= values.mean(axis=tuple(range(1, len(shape))), keepdims=True)
        values = float(row["offset"]) + float(row["scale"]) * values
        for ending, (where, extra) in extras.items():
            if key.endswith(ending):
                values[where] += extra
        state[key] = torch.from_numpy(values.astype("i8" if key.endswith("tracked") else "f4"))
        assert np.isclose(state[key].flatten()[-1], float(row["last"]))
    return state


def synthetic_picture():
    rng = np.random.RandomState(55)
    tiles, noise = rng.randint(0, 224, (5, 7, 3)), rng.randint(0, 32, (160, 224, 3))
    pixels = (tiles.repeat(32, axis=0).repeat(32, axis=1) + noise).astype(np.uint8)
    assert zlib.crc32(pixels.tobytes()) == 1852448061
    return pixels
