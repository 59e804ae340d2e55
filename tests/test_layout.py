"""The shape of the source, and what is built from it."""

import shutil
import subprocess
import sys
import tomllib
from graphlib import TopologicalSorter
from importlib import import_module
from pathlib import Path
from pkgutil import walk_packages
from zipfile import ZipFile

import grimp
import typer
from packaging.requirements import Requirement
from typer.main import get_command

from service import cli
from tests.released.surface import PACKAGES

ROOT = Path(__file__).parents[1]


def test_no_modules_import_each_other_in_a_circle():
    """Imports inside functions and under TYPE_CHECKING count too."""
    graph = grimp.build_graph(*PACKAGES, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports)


def test_every_module_that_has_commands_is_registered():
    modules = [import_module(found.name) for found in walk_packages(cli.__path__, "service.cli.")]
    everything = typer.Typer()
    for module in modules:
        if hasattr(module, "register"):
            module.register(everything)
    assert get_command(everything).commands.keys() == get_command(cli.app).commands.keys()


def test_the_wheel_that_the_image_builds_has_every_file_and_the_notice(tmp_path):
    source = tmp_path / "source"
    source.mkdir()
    admitted = [line[1:] for line in (ROOT / ".dockerignore").read_text().splitlines() if line.startswith("!")]
    for path in (path for pattern in admitted for path in ROOT.glob(pattern)):
        (shutil.copytree if path.is_dir() else shutil.copy)(path, source / path.name)
    subprocess.run([sys.executable, "-m", "hatchling", "build", "--target", "wheel"], cwd=source, check=True)
    with ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        names = set(wheel.namelist())
        (notice,) = (wheel.read(name).decode() for name in names if name.endswith(".dist-info/licenses/NOTICE"))
    files = [file for package in PACKAGES for file in (ROOT / package).rglob("[!.]*.*") if file.suffix != ".pyc"]
    assert {file.relative_to(ROOT).as_posix() for file in files if file.is_file()} <= names
    weights = {f"{name.rpartition('/')[0]}/" for name in names if name.endswith(".safetensors")}
    assert weights
    assert [folder for folder in weights if folder not in notice] == []


def test_the_milvus_extra_admits_no_client_without_grpc_options():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    assert list(Requirement(extras["milvus"][0]).specifier.filter(["2.6.8", "2.6.9"])) == ["2.6.9"]
