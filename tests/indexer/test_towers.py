"""The 8-bit encoder against the stock one, on a stream with the outlier channels that trained models have."""

import pytest
import torch
from transformers import CLIPVisionConfig
from transformers.models.clip.modeling_clip import CLIPEncoderLayer

from indexer.detectors.hardware import compute_type
from indexer.towers import encoder, int8
from indexer.towers.encoder import Encoder
from indexer.towers.linear import Linear
from indexer.towers.precision import Precision

CPU = torch.device("cpu")
needs_int8 = pytest.mark.skipif(not int8.is_x86(), reason="8-bit products are used on x86 only")


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def error(found, expected):
    return float((found - expected).norm() / expected.norm())


@needs_int8
@pytest.mark.parametrize("activation", ["quick_gelu", "gelu", "gelu_pytorch_tanh"])
def test_outlier_channels_do_not_swamp_8_bits(activation):
    config = CLIPVisionConfig(hidden_size=256, intermediate_size=512, num_attention_heads=4, hidden_act=activation)
    config._attn_implementation = "eager"
    layer, states = CLIPEncoderLayer(config).eval(), torch.randn(2, 20, 256)
    for norm in (layer.layer_norm1, layer.layer_norm2):
        norm.weight.uniform_(1, 4)
        norm.bias.normal_(std=0.1)
    states[..., 7] += 40
    added = layer(states, None) - states
    exact, quick = (Encoder([layer], [Precision(torch.float32, in_8_bits)], 20) for in_8_bits in (False, True))
    assert error(exact(states) - states, added) < 1e-4
    assert error(quick(states) - states, added) < 0.04
    assert torch.allclose(quick(states[:1]), quick(states)[:1], atol=1e-3)


@needs_int8
def test_zeros_beside_a_huge_activation_stay_zero():
    weight, inputs = torch.rand(8, 1024) + 0.5, torch.zeros(3, 1024)
    inputs[:, 0], inputs[:, 1] = torch.tensor([3.0, 50, 900]), -0.17
    assert torch.allclose(int8.Int8Linear(weight, torch.zeros(8), 3)(inputs.clone()), inputs @ weight.T, rtol=0.03)


def test_without_the_private_operators_the_public_ones_serve(monkeypatch):
    assert Precision.choose(CPU, "auto").int8 == int8.is_x86() and not Precision.choose(CPU, "float32").int8
    monkeypatch.setattr(torch.ops.mkldnn, "_linear_pointwise", None, raising=False)
    monkeypatch.setattr(torch.ops.onednn, "qlinear_pointwise", None, raising=False)
    weight, bias, inputs = torch.randn(4, 8), torch.randn(4), torch.randn(3, 8)
    assert torch.allclose(Linear(weight, bias, torch.float32, 3)(inputs), inputs @ weight.T + bias, atol=1e-5)
    assert int8.weight_limit.__wrapped__() is None


def test_bfloat16_is_not_used_where_it_is_masked(monkeypatch):
    monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", "AVX512_CORE_VNNI")
    assert compute_type(CPU, "auto") == torch.float32


@pytest.mark.parametrize("amx", [False, True])
def test_attention_in_bfloat16_is_the_same_with_and_without_amx(monkeypatch, amx):
    monkeypatch.setattr(encoder, "cpu_has_amx", lambda: amx)
    query, key, value = torch.randn(3, 2, 4, 20, 16).bfloat16()
    for bias in (None, torch.arange(1.0, 21).log()):
        expected = (query.float() @ key.float().mT + (0 if bias is None else bias)).softmax(-1) @ value.float()
        assert error(encoder._attention(query, key, value, bias).float(), expected) < 0.03
