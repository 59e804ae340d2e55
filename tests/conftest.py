import gc
import json
import os
import shutil
import sys
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from tests import tiny
from tests.serving import serving

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
os.environ["WORDPATCH_EMBEDDER"] = "none"  # Tests that want one name a tiny model.
os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
# A full collection visits every object of PyTorch, transformers and Ray, and takes half a second.
gc.set_threshold(20_000, 10, 100)

# Otherwise one worker would still be at such a file when the other had finished.
LONGEST_FIRST = ("ray_indexing/", "shipped/test_real", "service/test_openapi", "shipped/", "test_crashes", "page/")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    def turn(item):
        return [not item.nodeid.startswith(f"tests/{start}") for start in LONGEST_FIRST]

    items.sort(key=turn)
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """The workers of a run share it, so that each model is converted once."""
    own = tmp_path_factory.getbasetemp()
    os.environ["WORDPATCH_CACHE"] = str((own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "cache")


@pytest.fixture(scope="session")
def data():
    """The folder of real data: coco/, flickr8k/, features/, vg-check/ and words/."""
    folder = os.environ.get("WORDPATCH_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("WORDPATCH_TEST_DATA does not name the folder of real data")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    return tiny.save_bert(tmp_path_factory.mktemp("bert"))


@pytest.fixture(scope="session")
def tiny_owlvit(tmp_path_factory):
    return tiny.save_owlvit(tmp_path_factory.mktemp("owlvit"))


@pytest.fixture(scope="session")
def toy_template(tmp_path_factory):
    """Captioned, not trained. Read it only; `toy` is a copy to change."""
    return tiny.make_toy_collection(tmp_path_factory.mktemp("toy") / "collection", tmp_path_factory.mktemp("photos"))


@pytest.fixture
def toy(toy_template, tmp_path):
    return shutil.copytree(toy_template, tmp_path / "toy")


@pytest.fixture(scope="session")
def trained_template(toy_template, tiny_bert, tmp_path_factory):
    """The toy collection with a published default probe. Read it only; `trained` is a copy to change."""
    from wordpatch import train

    directory = shutil.copytree(toy_template, tmp_path_factory.mktemp("trained") / "collection")
    train(directory, encoder=tiny_bert)
    return directory


@pytest.fixture(scope="session")
def siglip(tmp_path_factory):
    from tests import tiny_siglip

    return tiny_siglip.save_siglip(tmp_path_factory.mktemp("siglip"))


@pytest.fixture(scope="session")
def context_template(toy_template, siglip, tmp_path_factory):
    """The toy collection with embeddings, and a probe of the recipe that reads them. Its four boxes lie in a row."""
    from tests import tiny_siglip
    from wordpatch import train

    directory = tiny_siglip.embedded_copy(toy_template, siglip, tmp_path_factory.mktemp("context") / "collection")
    trained = train(directory)
    assert (trained.recipe, trained.published) == ("context", True)
    assert "not calibrated" in trained.message
    return directory


@pytest.fixture
def trained(trained_template, tmp_path):
    return shutil.copytree(trained_template, tmp_path / "trained")


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(monkeypatch, capsys):
    """Runs the command in this process, which spares a start of torch for each call."""
    from service.cli import main

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["wordpatch", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main()
        return Outcome(stopped.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def server():
    """`server(directory, **settings)` starts a real server on loopback and returns a client for it."""
    with ExitStack() as running:
        yield lambda directory, **options: running.enter_context(serving(directory, **options))
