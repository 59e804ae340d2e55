import time
from types import SimpleNamespace

import pytest

from store.index.milvus.server import library
from tests.backends.milvus_process import MilvusProcess
from tests.backends.world import World


@pytest.fixture(scope="session")
def milvus_process(tmp_path_factory):
    program = MilvusProcess.program()
    if not program:
        pytest.skip("WORDPATCH_TEST_MILVUS does not name the milvus-lite program")
    with MilvusProcess(program, tmp_path_factory.mktemp("milvus")) as process, pytest.MonkeyPatch.context() as patch:
        # The client sleeps for half a second before it first asks whether an index is built.
        hasty = SimpleNamespace(time=time.time, sleep=lambda seconds: time.sleep(seconds / 25))
        patch.setattr(library().client.grpc_handler, "time", hasty)
        yield process


@pytest.fixture
def milvus(milvus_process):
    milvus_process.start()  # The test before may have left it down.
    return milvus_process


@pytest.fixture(params=["faiss", "milvus"])
def world(request, tmp_path):
    """A published collection, once on each back end."""
    uri = request.getfixturevalue("milvus").uri if request.param == "milvus" else None
    with World.make(tmp_path / "collection", uri) as made:
        yield made


@pytest.fixture
def remote(milvus, tmp_path):
    """The same, on Milvus only."""
    with World.make(tmp_path / "collection", milvus.uri) as made:
        yield made
