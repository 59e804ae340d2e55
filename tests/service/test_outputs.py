"""No command replaces a file that wordpatch did not write."""

import json
import os

import pytest
from PIL import Image

from store.errors import InvalidInputError
from store.outputs import write_file, writing_file

COMMANDS = {
    "a.png": [
        ["search", "a [dog]", "--sheet"],
        ["similar", "0", "--sheet"],
        ["find", "a [dog]", "--sheet"],
        ["ground", "0", "a dog", "--sheet"],
        ["audit", "labels.json", "--sheet"],
    ],
    "a.json": [["find", "a [dog]", "--out"], ["audit", "labels.json", "--out"], ["evaluate", "--ranks"]],
    "a.parquet": [["export"]],
    "a.txt": [["words", "ground", "vectors.txt", "--out"]],
    "out/probe.json": [["train", "--export"]],
    "out/probe.safetensors": [["train", "--export"]],
    "out/results.csv": [["study", "--out"]],
    "out/masking.png": [["study", "--out"]],
}


@pytest.mark.parametrize(("name", "command"), [(name, each) for name in COMMANDS for each in COMMANDS[name]])
def test_a_users_file_is_refused_before_the_work(cli, trained_template, tmp_path, monkeypatch, name, command):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "out").mkdir()
    (tmp_path / name).write_text("mine")
    outcome = cli(*command, name.partition("/")[0], "-c", trained_template)
    assert outcome.code and f"{name} exists" in " ".join(outcome.err.split())
    assert (tmp_path / name).read_text() == "mine"


def test_ones_own_sheet_is_written_again_until_it_is_edited(cli, trained_template, tmp_path):
    sheet = tmp_path / "sheet.jpg"
    for word in ("dog", "cat"):
        before = sheet.read_bytes() if sheet.exists() else b""
        assert cli("search", f"a [{word}]", "--sheet", sheet, "-c", trained_template).code == 0
        assert sheet.read_bytes() != before
    Image.open(sheet).rotate(90).save(sheet)
    assert cli("search", "a [dog]", "--sheet", sheet, "-c", trained_template).code


def test_links_copies_and_late_arrivals_are_not_ours(tmp_path):
    write_file(ours := tmp_path / "ours.txt", [b"1"])
    (tmp_path / "kept.txt").write_bytes(ours.read_bytes())
    (tmp_path / "link.txt").symlink_to("kept.txt")
    for name in ("kept.txt", "link.txt"):
        with pytest.raises(InvalidInputError, match="exists"):
            write_file(tmp_path / name, [b"2"])
    with pytest.raises(InvalidInputError, match="exists"), writing_file(ours) as draft:
        draft.write_text("2")
        ours.write_text("saved meanwhile")
    assert ours.read_text() == "saved meanwhile"
    assert sorted(file.name for file in tmp_path.iterdir()) == ["kept.txt", "link.txt", "ours.txt"]


def test_an_empty_file_a_stream_and_an_earlier_study_are_free(tmp_path, cli):
    (tmp_path / "empty").touch()
    write_file(tmp_path / "empty", [b"1"])
    assert (tmp_path / "empty").read_bytes() == b"1"
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    write_file(pipe, [b"2"])
    assert os.read(reader, 9) == b"2"
    os.close(reader)
    (tmp_path / "results.json").write_text(json.dumps({"versions": {"wordpatch": "0.1.0"}}))
    assert "There is no collection" in cli("study", "--out", tmp_path, "-c", tmp_path / "none").err
