"""What the manual tells its readers to type or to open exists."""

import json
import re
import tomllib
from pathlib import Path
from pkgutil import resolve_name

from tools.references.command_line import commands

ROOT = Path(__file__).parents[2]


def found(pages, pattern):
    matches = {match for text in pages.values() for match in re.findall(pattern, text.replace("\\\n", " "), re.M)}
    assert matches
    return matches


def test_commands_take_the_options_that_are_shown(pages):
    options = {
        name: {"--help", *(flag for each in command.params for flag in (*each.opts, *each.secondary_opts))}
        for name, command in commands()
    }
    groups = {name.rpartition(" ")[0] for name in options}
    shell = {
        file: "\n".join([*re.findall(r"```(?:sh|console)\n(.*?)```", text, re.S), *re.findall(r"`(.+?)`", text)])
        for file, text in pages.items()
    }
    for line in found(shell, r"^(?:\$ )?(wordpatch [a-z][^\n#|&]*)"):
        flags = set(re.findall(r" (--?[a-z][\w-]*)", line))
        if name := max((name for name in options if f"{line} ".startswith(f"{name} ")), key=len, default=None):
            assert not (name in groups and re.match(" [a-z]", line.removeprefix(name))), line
            assert flags <= options[name], line
        else:
            assert any(name.startswith(f"{line} ") for name in options), line


def test_extras_exist_and_are_all_described(pages):
    extras = set(tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"])
    named = found(pages, r'pip install "\.\[([\w,]+)\]"') | found(pages, r"`(\w+)` \[?extra\b")
    assert {extra for names in named for extra in names.split(",")} <= extras
    assert [extra for extra in extras if f"`{extra}`" not in pages[ROOT / "docs/deploying.md"]] == []


def test_routes_exist(pages):
    routes = json.loads((ROOT / "docs/openapi.json").read_bytes())["paths"]
    known = "|".join(re.sub(r"\{\w+\}", "[^/]+", route.replace("{image}", ".+")) for route in routes)
    assert [route for route in found(pages, r"/v1/[\w/{}.-]*[\w}]") if not re.fullmatch(known, route)] == []


def test_source_files_exist(pages):
    paths = found(pages, r"`((?:store|indexer|probe|service|tests|tools|benchmarks)/[\w/.-]*)`")
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_examples_import_what_exists(pages):
    for module, names in found(pages, r"^from ((?:store|indexer|probe|service|wordpatch)\b[\w.]*) import (.+)"):
        assert all(resolve_name(f"{module}:{name}") for name in names.split(", "))
