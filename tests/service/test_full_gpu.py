"""A card without room. The models are real and run on the CPU; those that were asked onto the card fail as it would."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from PIL import Image

from indexer.detectors import hardware
from probe.encoders import runtimes, torch_network
from probe.encoders.image_text.tower import load_tower
from probe.text.mentions import Mention
from store import Collection
from store.errors import UnavailableError
from store.machine import cpu_fallback
from tests.tiny_siglip import save_siglip
from wordpatch import index

FULL = "CUDA out of memory. Tried to allocate 20.00 MiB."


@pytest.fixture(scope="module")
def siglip(tmp_path_factory):
    return str(save_siglip(tmp_path_factory.mktemp("siglip") / "model", 0))


@pytest.fixture
def card(monkeypatch):
    """`full` says what fails: "loading" a model, or "running" one."""
    card, move, call = SimpleNamespace(full=None, asked=False), torch.nn.Module.to, torch.nn.functional.layer_norm
    weights_on_card = {}

    def choose(name, _):
        card.asked = name != "cpu"
        return "cpu"

    def to(module, *arguments, **options):
        if card.asked:
            if card.full == "loading":
                raise torch.OutOfMemoryError(FULL)
            weights_on_card.update({id(weight): weight for weight in module.parameters()})
        return move(module, *arguments, **options)

    def layer_norm(values, shape, weight=None, *arguments, **options):
        if card.full == "running" and id(weight) in weights_on_card:
            raise torch.OutOfMemoryError(FULL)
        return call(values, shape, weight, *arguments, **options)

    monkeypatch.setattr(torch.nn.Module, "to", to)
    monkeypatch.setattr(torch.nn.functional, "layer_norm", layer_norm)
    for module in (hardware, torch_network):
        monkeypatch.setattr(module, "torch_device_name", choose)
    for module in (cpu_fallback, runtimes):
        monkeypatch.setattr(module, "has_nvidia_driver", lambda: True)
    monkeypatch.setattr(runtimes, "choose_device", lambda name, *_: choose(name, None))
    return card


@pytest.mark.parametrize("full", ["loading", "running"])
def test_indexing_goes_on_with_the_cpu(card, tiny_owlvit, siglip, tmp_path, caplog, full):
    (photos := tmp_path / "photos").mkdir()
    for seed in range(3):
        Image.fromarray(np.random.default_rng(seed).integers(0, 255, (48, 64, 3), np.uint8)).save(
            photos / f"{seed}.png"
        )
    models, features = {"weights": str(tiny_owlvit), "embedder": siglip, "precision": "float32"}, []
    for device, card.full in (("cpu", None), ("auto", full)):
        index(tmp_path / device, photos, device=device, **models)
        with Collection(tmp_path / device) as collection:
            features.append(np.vstack([collection.regions(photo).features for photo in collection.photos()]))
    np.testing.assert_array_equal(*features)
    assert caplog.text.count("The GPU has no room") >= 2  # The detector and the embedder.


@pytest.mark.parametrize("full", ["loading", "running"])
def test_a_caption_is_read_on_the_cpu_unless_the_gpu_was_asked_for(card, siglip, caplog, full):
    def read(device):
        tower = load_tower.__wrapped__(siglip, device, "torch")
        return [tower.read([tower.window(Mention.alone(word))])[0].vector for word in ("cat", "dog")]

    expected, card.full = read("cpu"), full
    np.testing.assert_array_equal(read("auto"), expected)
    assert caplog.text.count("The GPU has no room") == 1
    with pytest.raises(UnavailableError, match=r"--device cpu\. PyTorch says: CUDA out of memory"):
        read("cuda")


@pytest.mark.parametrize(
    ("message", "falls_back"),
    [
        ("CUDA error: out of memory", True),
        ("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`", True),
        ("cuDNN error: CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED", True),
        ("DefaultCPUAllocator: can't allocate memory", False),
        ("CUDA error: device-side assert triggered", False),
    ],
)
def test_only_a_lack_of_room_starts_work_again(message, falls_back):
    def work(device):
        if device != "cpu":
            raise RuntimeError(message)
        return "done"

    if falls_back:
        assert cpu_fallback.run_with_cpu_fallback("auto", work) == "done"
    else:
        with pytest.raises(RuntimeError, match=message):
            cpu_fallback.run_with_cpu_fallback("auto", work)
