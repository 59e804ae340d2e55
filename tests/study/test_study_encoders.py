import argparse
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer

from probe.encoders.branches import mapped
from probe.encoders.specs import load_spec
from probe.study.design.conditions import Condition
from probe.study.running.encodings import EncodedMentions, EncodingCache
from probe.text.mentions import Mention, unbracket
from store.errors import InvalidInputError, WordpatchError
from store.machine import hub
from store.progress import silent
from tests import tiny
from tests.tiny_siglip import save_siglip

MENTIONS = [unbracket("a red [hot dog] near a blue boat"), unbracket("a [Cat]")]
SIZES = {"hidden_size": 32, "intermediate_size": 48, "num_attention_heads": 2}


def vectors(spec, mentions=MENTIONS):
    return [one.sequence for one in load_spec(str(spec)).encode(mentions)]


def same(found, expected):
    np.testing.assert_allclose(np.concatenate(found), np.concatenate(expected), atol=1e-5)


def test_static_vectors_ignore_the_caption_and_count_what_they_lack(tmp_path):
    (tmp_path / "v.vec").write_text("4 2\nhot 1 2\ndog 3 4\ncat 5 6\nDog 7 8\n")
    found = vectors(f"static:{tmp_path / 'v.vec'}", [*MENTIONS, Mention.alone("Dog"), Mention.alone("hot yak")])
    assert [one.tolist() for one in found] == [[[1, 2], [3, 4]], [[5, 6]], [[7, 8]], [[1, 2], [0, 0]]]
    assert EncodedMentions(found, False).coverage == 0.75


def save_precomputed(path, **changes):
    arrays = {"captions": [m.caption for m in MENTIONS], "spans": [m.span for m in MENTIONS], "lengths": [2, 1]}
    np.savez(path, **arrays | {"vectors": np.arange(6).reshape(3, 2), "grounded": True} | changes)
    return f"precomputed:{path}"


def test_precomputed_vectors_are_found_by_caption_and_span(tmp_path):
    spec = save_precomputed(tmp_path / "v.npz")
    assert [one.tolist() for one in vectors(spec, MENTIONS[::-1])] == [[[4, 5]], [[0, 1], [2, 3]]]
    assert load_spec(spec).grounded
    with pytest.raises(InvalidInputError, match=r"lacks 1 mention.*'boat'"):
        vectors(spec, [unbracket("a red hot dog near a blue [boat]")])


@pytest.mark.parametrize(
    "change",
    [{"lengths": [2, 2]}, {"lengths": [3, 0]}, {"vectors": np.full((3, 2), np.nan)}, {"captions": [{}, {}]}],
)
def test_unfit_precomputed_vectors_are_refused(tmp_path, change):
    with pytest.raises(InvalidInputError, match=r"v\.npz"):
        load_spec(save_precomputed(tmp_path / "v.npz", **change))


def test_lxmerts_branch_is_what_the_whole_model_has_before_it_sees_the_picture(tmp_path):
    layers = {"l_layers": 3, "x_layers": 1, "r_layers": 1, "visual_feat_dim": 8, "initializer_range": 0.2}
    config = transformers.LxmertConfig(vocab_size=tiny.save_tokenizer(tmp_path, 48), **layers, **SIZES)
    whole = transformers.LxmertForPreTraining(config).eval()
    whole.save_pretrained(tmp_path)
    encoder = load_spec(f"lxmert:{tmp_path}")
    expected = []
    for window in map(encoder.windows.around, MENTIONS):
        picture = {"visual_feats": torch.rand(1, 2, 8), "visual_pos": torch.rand(1, 2, 4)}
        states = whole.lxmert(torch.tensor([window.ids]), **picture, output_hidden_states=True).language_hidden_states
        expected.append(states[2][0, list(window.word)].detach().numpy())
    same([one.sequence for one in encoder.encode(MENTIONS)], expected)
    assert encoder.grounded


def test_clips_text_tower_loads_its_own_weights(tmp_path):
    text = SIZES | {"vocab_size": tiny.save_tokenizer(tmp_path, 16), "num_hidden_layers": 2}
    vision = SIZES | {"num_hidden_layers": 1, "image_size": 32}
    whole = transformers.CLIPModel(transformers.CLIPConfig(text_config=text, vision_config=vision)).eval()
    whole.save_pretrained(tmp_path)
    encoder = load_spec(str(tmp_path))
    window = encoder.windows.around(MENTIONS[0])
    expected = whole.text_model(torch.tensor([window.ids])).last_hidden_state[0, list(window.word)]
    same([encoder.encode(MENTIONS)[0].sequence], [expected.detach().numpy()])
    assert encoder.grounded
    with pytest.raises(InvalidInputError, match="without 'lxmert:'"):
        load_spec(f"lxmert:{tmp_path}")


def test_siglips_text_tower_reads_lower_case_padded_to_its_full_length_without_a_mask(tmp_path):
    whole = transformers.SiglipModel.from_pretrained(save_siglip(tmp_path))
    tokenizer = Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
    tokenizer.normalizer = None  # As the published one, it keeps the case.
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    expected = []
    for mention, word in zip(MENTIONS, ([3, 4], [2]), strict=True):
        ids = tokenizer.encode(mention.caption.lower()).ids
        states = whole.text_model(torch.tensor([ids + [0] * (16 - len(ids))])).last_hidden_state
        expected.append(states[0, word].detach().numpy())
    encoder = load_spec(str(tmp_path))
    same([one.sequence for one in encoder.encode(MENTIONS)], expected)
    assert encoder.grounded and not any("vision" in name for name in encoder.network.module.state_dict())
    assert encoder.encode([unbracket("a dog " * 20 + "and a [Cat]")])[0].tokens == ("cat",)


@pytest.fixture
def weights(tiny_bert, monkeypatch):
    monkeypatch.setattr(mapped, "DEFAULT_ENCODER", tiny_bert)
    return load_file(f"{tiny_bert}/model.safetensors")


def test_a_vilbert_checkpoint_gives_its_text_layers(weights, tiny_bert, tmp_path):
    named = {f"bert.{key}".replace("Norm.weight", "Norm.gamma"): value for key, value in weights.items()}
    torch.save(named | {"bert.encoder.v_layer.0.output.dense.weight": torch.ones(3)}, tmp_path / "model.bin")
    same(vectors(f"vilbert:{tmp_path / 'model.bin'}"), vectors(tiny_bert))


def test_branches_find_a_cached_model_without_asking_the_hub(weights, tiny_bert, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr(hub, "_cached_folder", lambda name, revision: Path(tiny_bert))
    monkeypatch.setattr(mapped, "DEFAULT_ENCODER", "someone/bert")
    torch.save({f"bert.{key}": value for key, value in weights.items()}, tmp_path / "model.bin")
    same(vectors(f"vilbert:{tmp_path / 'model.bin'}"), vectors(tiny_bert))
    with pytest.raises(InvalidInputError, match="is a bert model"):
        load_spec("lxmert:someone/bert")


def test_a_vl_bert_checkpoint_gives_its_text_layers(weights, tiny_bert, tmp_path):
    named = {
        "module.vlbert." + key.replace("embeddings.Layer", "embedding_Layer").removeprefix("embeddings."): value
        for key, value in weights.items()
    }
    types = "module.vlbert.token_type_embeddings.weight"
    named[types] = torch.cat([named[types], torch.ones(1, 64)])  # A third type marks regions.
    torch.save({"state_dict": named, "epoch": 9}, tmp_path / "vl.model")
    same(vectors(f"vl-bert:{tmp_path / 'vl.model'}"), vectors(tiny_bert))


def test_a_mapping_file_must_account_for_every_weight(weights, tiny_bert, tmp_path):
    (tmp_path / "m.toml").write_text(f'checkpoint = "m.safetensors"\nbase = "{tiny_bert}"\nkeys = {{ "text." = "" }}')
    named = {f"text.{key}": value for key, value in weights.items()}
    save_file(named, tmp_path / "m.safetensors")
    same(vectors(f"mapped:{tmp_path / 'm.toml'}"), vectors(tiny_bert))
    del named["text.encoder.layer.1.output.dense.bias"]
    save_file(named, tmp_path / "m.safetensors")
    with pytest.raises(InvalidInputError, match=r"encoder\.layer\.1\.output\.dense\.bias"):
        load_spec(f"mapped:{tmp_path / 'm.toml'}")


def test_a_checkpoint_with_other_objects_is_not_unpickled(weights, tmp_path):
    torch.save({"state_dict": weights, "arguments": argparse.Namespace()}, tmp_path / "model.bin")
    with pytest.raises(InvalidInputError, match="can run code"):
        load_spec(f"vilbert:{tmp_path / 'model.bin'}")


@pytest.mark.parametrize("kind", ["static", "precomputed", "vilbert", "mapped"])
@pytest.mark.parametrize("content", [b"", b"hello there", b"PK\x03\x04 cut short"])
def test_a_file_of_another_kind_gets_a_message(tmp_path, kind, content):
    (tmp_path / "wrong").write_bytes(content)
    with pytest.raises(WordpatchError, match="wrong"):
        load_spec(f"{kind}:{tmp_path / 'wrong'}")


@pytest.mark.parametrize(
    ("kind", "masking", "alike"), [("encoder", 0, False), ("alone", 0, True), ("masking", 1, True)]
)
def test_the_word_alone_and_full_masking_hide_the_context(tiny_bert, tmp_path, kind, masking, alike):
    cats, encodings = [unbracket("a red [cat]"), unbracket("the blue [cat]")], EncodingCache(tmp_path, "cpu", False, 0)
    encodings.get(Condition("", "encoder", tiny_bert), cats, silent)
    found = encodings.get(Condition("", kind, tiny_bert, masking=masking), cats, silent)
    assert np.allclose(*found.sequences) is alike
