"""`make install` with the real pip and uv. The packages are empty, and their indexes are on loopback."""

import json
import os
import shutil
import subprocess
import sys
import threading
import tomllib
import venv
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from importlib import metadata
from pathlib import Path
from zipfile import ZipFile

import pip
import pytest
from uv import find_uv_bin

from tools import install

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
NEEDED = [each for each in PROJECT["dependencies"] if each.startswith(("torch", "faiss"))]
BACKEND = "import shutil\ndef build_editable(folder, *_, **__): return shutil.copy({0!r}, folder) and {0!r}"
CPU_BUILDS = {"torch": "99+cpu", "torchvision": "99+cpu", "faiss-cpu": "99"}
GPU_BUILDS = {"torch": "99", "torchvision": "99", "faiss-gpu": "99"}

pytestmark = pytest.mark.skipif(
    (sys.platform, os.uname().machine) != ("linux", "x86_64"), reason="only Linux on x86-64 has both kinds of build"
)


def wheel(folder, name, version="99", needs=(), files=()):
    stem = f"{name.replace('-', '_')}-{version}"
    folder.mkdir(parents=True, exist_ok=True)
    with ZipFile(folder / f"{stem}-py3-none-any.whl", "w") as archive:
        lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}", "Provides-Extra: demo"]
        archive.writestr(f"{stem}.dist-info/METADATA", "\n".join(lines + [f"Requires-Dist: {each}" for each in needs]))
        archive.writestr(f"{stem}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any")
        archive.writestr(f"{stem}.dist-info/RECORD", "")
        for path, text in files:
            archive.writestr(path, text)
    return Path(archive.filename).name


class Indexes(SimpleHTTPRequestHandler):
    """Also the proxy for every other address, which it refuses."""

    def do_CONNECT(self):
        self.server.refused.append(self.path)
        self.send_error(503)

    def log_message(self, *_):
        pass


@pytest.fixture
def indexes(tmp_path):
    for index, packages in {"ordinary": GPU_BUILDS | {"faiss-cpu": "99"}, "cpu": CPU_BUILDS}.items():
        for name, version in packages.items():
            wheel(tmp_path / index / name, name, version)
    real_uv = f"import os, sys; os.execv({find_uv_bin()!r}, sys.argv)"
    wheel(tmp_path / "ordinary/uv", "uv", files=[("uv/__main__.py", real_uv)])
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Indexes, directory=tmp_path)) as server:
        server.refused, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def make(tmp_path, indexes):
    """Returns the versions of PyTorch and FAISS that are then installed."""
    project, programs, site = tmp_path / "project", tmp_path / "bin", tmp_path / "site"
    built = wheel(project, "wordpatch", needs=NEEDED)
    (project / "backend.py").write_text(BACKEND.format(built))
    (project / "pyproject.toml").write_text(
        f'build-system = {{requires = [], build-backend = "backend", backend-path = ["."]}}\n[project]\n'
        f'name = "wordpatch"\nversion = "99"\ndependencies = {json.dumps(NEEDED)}\noptional-dependencies.demo = []'
    )
    venv.create(project / ".venv", symlinks=True)
    (project / ".venv/bin/pip").touch()  # This environment's pip is lent instead, which saves seconds.
    links = {site / "pip": pip.__path__[0], project / "tools": ROOT / "tools", project / "Makefile": ROOT / "Makefile"}
    for link, target in (links | {programs / name: shutil.which(name) for name in ("make", "touch", "rm")}).items():
        link.parent.mkdir(exist_ok=True)
        link.symlink_to(target)
    environment = {"PATH": str(programs), "HOME": tmp_path, "PYTHONPATH": site, "PIP_CONFIG_FILE": os.devnull}
    environment |= {"PIP_INDEX_URL": f"{indexes.url}/ordinary", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
    environment |= {"UV_NO_CONFIG": "1", "HTTPS_PROXY": indexes.url}

    def run(*settings):
        subprocess.run(["make", "install", *settings], cwd=project, env=environment, check=True)
        found = metadata.distributions(path=[*map(str, project.glob(".venv/lib/*/site-packages"))])
        versions = {each.name: each.version for each in found if each.name != "uv"}
        assert versions.pop("wordpatch")
        return versions

    return run


def test_without_a_card_the_cpu_builds_are_taken_until_the_others_are_asked_for(make, indexes):
    assert make(f"TORCH_INDEX={indexes.url}/cpu") == CPU_BUILDS
    assert make("BUILDS=gpu") == GPU_BUILDS
    assert indexes.refused == []


def test_out_of_reach_of_pytorchs_index_the_ordinary_torch_is_taken(make, indexes, capfd):
    assert make() == CPU_BUILDS | {"torch": "99", "torchvision": "99"}
    assert "the ordinary one is installed" in capfd.readouterr().out
    assert 1 <= len(indexes.refused) <= 2  # At most once for each package: nothing is tried again.
    assert all("pytorch" in address for address in indexes.refused)


@pytest.mark.parametrize(("card", "installed", "cpu"), [(True, "", False), (False, "1.15", False), (False, "", True)])
def test_a_card_or_an_installed_faiss_gpu_keeps_the_ordinary_builds(monkeypatch, card, installed, cpu):
    monkeypatch.setattr(shutil, "which", lambda name: card and name)
    monkeypatch.setattr(install, "_version", {"faiss-gpu": installed}.get)
    assert [install._wants_cpu_builds(builds) for builds in ("auto", "cpu", "gpu")] == [cpu, True, False]


def test_an_extra_brings_the_extras_that_it_names():
    everything = {each for extra in PROJECT["optional-dependencies"].values() for each in extra}
    expected = {each for each in everything if not each.startswith("wordpatch")} | set(PROJECT["dependencies"])
    assert set(install._requirements(PROJECT, "dev")) == expected
