"""Against a stand-in for the hub's two calls, over a real cache folder."""

from types import SimpleNamespace

import huggingface_hub
import numpy as np
import pytest
from safetensors.numpy import save

from store.errors import UnavailableError
from store.machine.hub import PINNED, model_folder, revision_of

NAME, COMMIT = next(iter(PINNED.items()))
NEEDED = {"config.json": b"{}", "tokenizer.json": b"{}", "model.safetensors": save({"weight": np.ones(99)})}


@pytest.fixture
def hub(tmp_path, monkeypatch):
    hub = SimpleNamespace(calls=[], online=True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))

    def model_info(name, revision, timeout):
        hub.calls.append("listing")
        if not hub.online:
            raise ConnectionError("no route to the hub")
        files = [*NEEDED, "pytorch_model.bin", "tf_model.h5", "README.md", "onnx/config.json"]
        return SimpleNamespace(siblings=[SimpleNamespace(rfilename=file) for file in files])

    def download(name, file, revision, force_download):
        path = tmp_path / f"models--{name.replace('/', '--')}" / "snapshots" / revision / file
        if force_download or not path.exists():
            hub.calls.append(file)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(NEEDED[file])
        return str(path)

    monkeypatch.setattr(huggingface_hub, "model_info", model_info)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    return hub


def test_only_needed_files_are_fetched_at_the_pinned_revision_and_only_once(hub):
    folder = model_folder(NAME)
    assert (revision_of(NAME, folder), hub.calls) == (COMMIT, ["listing", *NEEDED])
    hub.online = False
    assert model_folder(NAME) == model_folder(str(folder)) == folder
    assert hub.calls.count("listing") == 1


@pytest.mark.parametrize("name", NEEDED)
@pytest.mark.parametrize("lost", [True, False])
def test_a_lost_or_truncated_file_is_fetched_again(hub, name, lost):
    file = model_folder(NAME) / name
    file.unlink() if lost else file.write_bytes(NEEDED[name][:-1])
    hub.calls.clear()
    assert (model_folder(NAME) / name).read_bytes() == NEEDED[name]
    assert hub.calls == ["listing", name]


def test_a_model_that_reads_no_text_is_complete_without_a_tokenizer(hub):
    (model_folder(NAME) / "tokenizer.json").unlink()
    hub.online = False
    assert model_folder(NAME, reads_text=False).name == COMMIT


def test_offline_and_uncached_fails_after_one_try(hub, tmp_path):
    hub.online = False
    with pytest.raises(UnavailableError, match=r"not in the cache.*no route to the hub"):
        model_folder(NAME)
    with pytest.raises(UnavailableError, match="no such folder"):
        model_folder(str(tmp_path / "gone"))
    assert hub.calls == ["listing"]
