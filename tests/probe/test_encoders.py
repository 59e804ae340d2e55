import json
import shutil

import numpy as np
import pytest
import torch
from transformers import AutoModel, AutoTokenizer, OwlViTForObjectDetection

from probe.encoders import TransformerEncoder
from probe.encoders.onnx import sessions
from probe.encoders.onnx.network import OnnxNetwork
from probe.encoders.owlvit_tower import OwlVitTextTower
from probe.encoders.runtimes import load_text_network
from probe.encoders.specs import load_model
from probe.encoders.torch_network import TorchNetwork
from probe.text.mentions import locate
from store.errors import InvalidInputError, UnavailableError
from store.vectors import unit

MENTIONS = [
    locate("a red cat", "cat"),
    locate("the hot dog near a yellow kite, on a boat", "hot dog"),
    locate("cats", "cats"),
]


@torch.inference_mode()
def test_a_words_vectors_are_the_last_layers_for_its_tokens(tiny_bert):
    encoded = load_model(tiny_bert).encode(MENTIONS)
    inputs = AutoTokenizer.from_pretrained(tiny_bert)(MENTIONS[1].caption, return_tensors="pt")
    stock = AutoModel.from_pretrained(tiny_bert)(**inputs, output_hidden_states=True)
    assert [entry.tokens for entry in encoded] == [("cat",), ("hot", "dog"), ("cat", "##s")]
    assert np.allclose(encoded[1].sequence, stock.last_hidden_state[0, 2:4], atol=1e-4)
    assert np.allclose(encoded[1].early, stock.hidden_states[2][0, 2:4].mean(dim=0), atol=1e-4)
    assert np.allclose(encoded[1].caption, stock.last_hidden_state[0, 1:-1].mean(dim=0), atol=1e-4)


@pytest.mark.parametrize(("before", "after"), [(0, 300), (300, 0), (300, 300)])
def test_a_long_caption_never_loses_the_word(tiny_bert, before, after):
    encoder = load_model(tiny_bert)
    window = encoder.windows.around(locate("a " * before + "kite" + " the" * after, "kite"))
    assert len(window.ids) == 48
    assert [encoder.windows.tokenizer.id_to_token(window.ids[place]) for place in window.word] == ["kite"]
    assert encoder.encode_windows([window])[0].sequence.shape == (1, 64)


def test_special_tokens_in_a_caption_are_text(tiny_bert):
    windows = load_model(tiny_bert).windows
    assert windows.around(locate("a [SEP] cat", "cat")).ids.count(windows.tokenizer.token_to_id("[SEP]")) == 1


def test_words_that_cannot_be_read(tiny_bert, tmp_path):
    encoder = load_model(tiny_bert)
    with pytest.raises(InvalidInputError, match="no token"):
        encoder.encode([locate("a \u200b cat", span=(2, 3))])
    with pytest.raises(InvalidInputError, match="at most 46"):
        encoder.encode([locate("cat " * 60, span=(0, 239))])
    with pytest.raises(UnavailableError, match="cannot be loaded"):
        load_model(str(tmp_path))


def test_onnx_agrees_with_torch_and_does_not_depend_on_the_batch(tiny_bert):
    network = load_text_network(tiny_bert, None, "cpu", "auto")
    fast = TransformerEncoder(tiny_bert, network)
    assert isinstance(network, OnnxNetwork)
    for mention, batched, reference in zip(
        MENTIONS, fast.encode(MENTIONS), load_model(tiny_bert).encode(MENTIONS), strict=True
    ):
        assert np.allclose(fast.encode([mention])[0].sequence, batched.sequence, atol=1e-4)
        assert (unit(batched.sequence) * unit(reference.sequence)).sum(axis=1).min() > 0.995


def load_afresh(name):
    """As a new process would."""
    return load_text_network.__wrapped__(name, None, "cpu", "auto")


def test_a_failed_export_falls_back_on_torch_and_is_tried_again(tiny_bert, tmp_path, monkeypatch):
    monkeypatch.setenv("WORDPATCH_CACHE", str(tmp_path))
    with monkeypatch.context() as newer_torch:
        newer_torch.setattr(torch.onnx, "export", None)
        assert isinstance(load_afresh(tiny_bert), TorchNetwork)
    assert isinstance(load_afresh(tiny_bert), OnnxNetwork)


def test_a_converted_model_is_kept_for_one_version_of_the_libraries(tiny_bert, tmp_path, monkeypatch):
    monkeypatch.setenv("WORDPATCH_CACHE", str(tmp_path))
    for version in ("2.10", "2.10", "2.16"):
        monkeypatch.setattr(sessions, "version", lambda library, version=version: version)
        load_afresh(tiny_bert)
    assert len(list(tmp_path.glob("encoders/*/model.onnx"))) == 2


def test_an_encoder_loads_where_the_cache_cannot_be_written(tiny_bert, tmp_path, monkeypatch):
    (tmp_path / "cache").write_text("Permissions would not stop root.")
    monkeypatch.setenv("WORDPATCH_CACHE", str(tmp_path / "cache"))
    assert isinstance(load_afresh(tiny_bert), OnnxNetwork)


@torch.inference_mode()
@pytest.mark.parametrize(("runtime", "least"), [("torch", 0.99999), ("onnx", 0.995)])
def test_the_text_tower_is_the_detectors_own(tiny_owlvit, runtime, least):
    inputs = AutoTokenizer.from_pretrained(tiny_owlvit)(
        ["a photo of a cat", "a red cat", "a photo of a red cat"], padding=True, return_tensors="pt"
    )
    model = OwlViTForObjectDetection.from_pretrained(tiny_owlvit).owlvit.text_model
    stock = model(inputs.input_ids, inputs.attention_mask).pooler_output.numpy()
    read = OwlVitTextTower(load_text_network(tiny_owlvit, None, "cpu", runtime)).read(MENTIONS)
    assert (unit(read[0]) * unit(stock)).sum(axis=1).min() > least


def test_an_encoder_with_missing_weights_is_refused(tiny_bert, tmp_path):
    config = shutil.copytree(tiny_bert, tmp_path / "deeper") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"num_hidden_layers": 4}))
    with pytest.raises(UnavailableError, match=r"no weights for encoder\.layer\.3"):
        load_model(str(config.parent))
