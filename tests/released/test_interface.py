"""A program that follows a release's manual keeps working: its imports, its arguments, its flags and its routes."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from typer.main import get_command

from service.api import create_app
from service.cli import app
from tests.released.surface import describe, flags, resolve

ROOT = Path(__file__).parents[2]
# Each has its upgrade step in the changelog.
WITHDRAWN = {"wordpatch:Engine.similar_to_feature"}


@pytest.fixture(params=sorted(ROOT.glob("tests/fixtures/interface-*")), ids=lambda folder: folder.name)
def released(request):
    return lambda part: json.loads((request.param / f"{part}.json").read_bytes())


def still_accepts(old, new):
    old, new = ([each.split() for each in side] for side in (old, new))
    positional = [name for name, kind, _ in old if kind.startswith("POSITIONAL")]
    named = {name for name, kind, _ in old if not kind.startswith("VAR")}
    required = [{name for name, kind, need in side if need == "required" and "VAR" not in kind} for side in (old, new)]
    return (
        [name for name, *_ in new[: len(positional)]] == positional
        and named <= {name for name, *_ in new}
        and required[1] <= required[0]
    )


def test_every_name_is_where_it_was_with_its_members_and_parameters(released):
    broken = []
    for address, members in released("python").items():
        now = describe(resolve(address))
        for member, old in members.items():
            if member not in now or (old and not still_accepts(old, now[member] or [])):
                broken.append(f"{address}.{member}")
    assert set(broken) <= WITHDRAWN


def test_every_command_keeps_its_flags(released):
    now = flags(get_command(app))
    for command, old in released("flags").items():
        assert set(old["names"]) <= set(now[command]["names"]), command
        assert set(now[command]["required"]) <= set(old["required"]), command


def test_every_route_keeps_its_parameters_and_fields(released):
    old, now = released("openapi"), create_app().openapi()
    for path, methods in old["paths"].items():
        for method, before in methods.items():
            after = now["paths"][path][method]
            names = [{each["name"] for each in side.get("parameters", ())} for side in (before, after)]
            assert after["operationId"] == before["operationId"]
            assert names[0] <= names[1], path
            assert before["responses"].keys() <= after["responses"].keys(), path
    for name, before in old["components"]["schemas"].items():
        after = now["components"]["schemas"][name]
        assert before.get("properties", {}).keys() <= after.get("properties", {}).keys(), name
        if before.get("additionalProperties") is False:  # A request.
            assert set(after.get("required", ())) <= set(before.get("required", ())), name


def test_the_entry_package_offers_all_that_it_lists():
    import wordpatch

    assert [getattr(wordpatch, name).__name__ for name in wordpatch.__all__] == wordpatch.__all__


@pytest.mark.parametrize("name", ["store", "service"])
def test_a_file_that_hides_one_of_our_packages_is_named(tmp_path, name):
    (tmp_path / f"{name}.py").write_text("")
    (tmp_path / "program.py").write_text(f"import sys; sys.path.insert(1, {str(ROOT)!r}); import wordpatch")
    run = subprocess.run([sys.executable, tmp_path / "program.py"], capture_output=True, text=True)
    assert f"{tmp_path / name}.py hides wordpatch's own '{name}' package" in run.stderr
