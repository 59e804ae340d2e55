"""Whole studies of the toy world, in which a region's feature is its thing plus its colour."""

import csv
import json
import shutil

import numpy as np
import pytest

from probe.study.design.config import read_config
from probe.study.runner import run_study
from probe.study.running import encodings, measuring
from service.pictures.crops import crop
from store import Collection
from tests import tiny
from tests.page.conftest import launch_chromium

MARKUP = "</script><b>x</b>"
SETTINGS = """
collection = "toy"
encoders = ["{bert}", "static:=vectors.txt"]
losses = ["MSE"]
masking = [1]
splits = 3
unseen_share = 0.25
learning_rate = 0.01
batch_size = 128
max_epochs = 12
trials = 4
"""


@pytest.fixture(scope="module")
def finished(toy_template, tiny_bert, tmp_path_factory):
    """The folder of study.toml, which has been run into out/."""
    folder = tmp_path_factory.mktemp("study")
    with (
        Collection(toy_template) as toy,
        Collection.create(folder / "toy", tiny.SPACE) as own,
        own.writer("t") as writer,
    ):
        writer.add_root(toy.root_folder("photos"), "photos")
        writer.put(list(toy.scan()))
        writer.add_captions([(p, [f"{c} {p.id} {MARKUP}" for c in toy.captions(p)]) for p in toy.photos()])
    rng = np.random.default_rng(0)
    lines = (" ".join([word, *map(str, rng.normal(size=8))]) for word in ("cat", "dog", "bus", "kite"))
    (folder / "=vectors.txt").write_text("\n".join(lines))
    (folder / "study.toml").write_text(SETTINGS.format(bert=tiny_bert))
    run_study(read_config(folder / "study.toml"), folder / "out", crop)
    return folder


@pytest.fixture(autouse=True)
def plots_drawn_once(finished, monkeypatch):
    """Drawing is much of a small study's time, so later runs reuse the first one's plots."""
    plots = {file.stem: file.read_bytes() for file in (finished / "out").glob("*.png")}
    monkeypatch.setattr("probe.study.runner.draw_plots", lambda section: plots)


def read(path):
    return json.loads(path.read_text())


def test_the_probe_learns_the_world_and_the_control_only_its_permutation(finished):
    (section,) = read(finished / "out/results.json")["collections"]
    rows = {row["kind"]: row for row in reversed(section["rows"])}
    means = {kind: {key: score["mean"] for key, score in row["scores"].items()} for kind, row in rows.items()}
    assert means["encoder"]["seen CR@1"] > 80 and means["control"]["seen CR@1"] > 80
    assert means["encoder"]["unseen CR@1"] > means["control"]["unseen CR@1"]
    assert rows["random"]["scores"]["seen IR@1"]["splits"] == pytest.approx([100 / n for n in section["sizes"]["seen"]])
    assert [run["steps"] for run in rows["schedule"]["training"]] == [5, 5, 5]
    # With fewer than 100 regions, a trial shows the whole gallery.
    assert means["encoder"]["unseen pick"] == pytest.approx(means["encoder"]["unseen IR@1"])
    assert 0.3 < section["rows"][-1]["coverage"] < 0.7


def test_the_csv_has_the_jsons_figures_with_their_galleries_and_no_formula(finished):
    (section,) = read(finished / "out/results.json")["collections"]
    lines = csv.DictReader((finished / "out/results.csv").read_text().splitlines())
    found = [
        line for line in lines if (line["row"], line["test"], line["measure"]) == ("'=vectors.txt", "seen", "CR@5")
    ]
    assert [float(line["percent"]) for line in found] == section["rows"][-1]["scores"]["seen CR@5"]["splits"]
    assert [int(line["gallery"]) for line in found] == section["sizes"]["seen"]


def test_a_second_call_repeats_only_what_is_lost_or_stale(finished, tmp_path, cli, monkeypatch):
    out = shutil.copytree(finished / "out", tmp_path / "out")
    trained, train = [], measuring.train_and_test
    monkeypatch.setattr(measuring, "train_and_test", lambda *given: trained.append(given[0]) or train(*given))
    monkeypatch.setattr(encodings, "load_spec", lambda *_: pytest.fail("the encodings are cached"))
    lost, damaged, *_ = sorted((out / "runs").iterdir())
    lost.unlink()
    damaged.write_text("{")
    assert cli("study", finished / "study.toml", "-o", out, "--json").json() == read(finished / "out/results.json")
    assert len(trained) == 2
    outcome = cli("study", finished / "study.toml", "-o", out, "--splits", 1, "--loss", "cosine", "--no-masking")
    assert [condition.loss for condition in trained[2:]] == ["cosine"]
    assert "Gallery: " in outcome.out and "scaled down" in outcome.out and "is 5 steps here" in outcome.out


def test_vectors_computed_elsewhere_and_a_second_collection(finished, toy, tmp_path, cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "s.toml").write_text('encoders = ["precomputed:v.npz"]\nlosses = []\nsplits = 1\nlearning_rate = 0.01')
    arguments = ("study", "s.toml", "-c", finished / "toy", "--also", toy)
    listed = [json.loads(line) for line in cli(*arguments, "--mentions").out.splitlines()]
    arrays = {"captions": [m["caption"] for m in listed], "spans": [m["span"] for m in listed]}
    things = [[m["word"] == thing for thing in tiny.THINGS] for m in listed]
    colours = [[m["caption"][: m["span"][0]].split()[-1] == colour for colour in tiny.COLOURS] for m in listed]
    recalls = []
    for vectors in (things, np.hstack([things, colours])):
        np.savez("v.npz", **arrays, lengths=[1] * len(listed), vectors=vectors)
        sections = cli(*arguments, "--json").json()["collections"]
        recalls.append(np.array([section["rows"][1]["scores"]["seen IR@1"]["mean"] for section in sections]))
    # Four colours tell four times as many regions apart, so the changed file was read again.
    assert (recalls[1] > 3 * recalls[0]).all()
    assert "toy (2): unseen categories" in (tmp_path / "study/report.html").read_text()


def test_masking_without_a_mask_token_stops_a_study_only_if_it_was_asked_for(finished, tiny_bert, tmp_path, cli):
    folder = shutil.copytree(tiny_bert, tmp_path / "unmasked")
    (folder / "tokenizer_config.json").write_text(
        json.dumps(read(folder / "tokenizer_config.json") | {"mask_token": None})
    )
    (tmp_path / "s.toml").write_text('encoders = ["unmasked"]\nlosses = []\nsplits = 2\nmax_epochs = 1')
    arguments = ("study", tmp_path / "s.toml", "-c", finished / "toy", "-o", tmp_path / "out")
    assert cli(*arguments, "--json").json()["findings"][1]["verdicts"]["unseen"] == "not run"
    assert "no mask token" in cli(*arguments, "--mask", 0.5).err


def test_without_pictures_there_is_a_report_but_no_page_of_trials(finished, tmp_path):
    out = shutil.copytree(finished / "out", tmp_path / "out")
    run_study(read_config(finished / "study.toml"), out)
    assert "own region: rank" in (out / "report.html").read_text() and not (out / "trials.html").exists()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ('encoder = ["x"]', "encoder: there is no such key"),
        ('losses = ["hinge"]', "no loss 'hinge'"),
        ("masking = [50]", "less than or equal to 1"),
        ("splits = ", "cannot be read"),
        ('encoders = ["static:gone.txt"]', "no file at"),
        ('encoders = ["glove:v.txt"]', "kinds of encoder"),
        ('other_collections = ["gone"]', "no collection at"),
        ("unseen_share = 0.99", "leaves 0"),
    ],
)
def test_a_mistake_is_named_before_any_work(toy_template, tmp_path, cli, settings, message):
    (tmp_path / "s.toml").write_text(settings, encoding="utf-8-sig")
    outcome = cli("study", tmp_path / "s.toml", "-c", toy_template, "-o", tmp_path / "out")
    assert outcome.code == 1 and message in outcome.err and not (tmp_path / "out").exists()


def test_people_and_models_are_scored_on_the_same_answered_trials(tmp_path, cli):
    key = {"format": 1, "id": "k", "targets": [0, 1, 2], "candidates": [[0, 1, 2]] * 3, "models": {"m": [0, 0, 0]}}
    (tmp_path / "trials-key.json").write_text(json.dumps(key))

    def score(*sheets):
        for number, sheet in enumerate(sheets):
            (tmp_path / f"{number}.json").write_text(json.dumps({"format": 1, "trials": "k"} | sheet))
        return cli("score-trials", *(tmp_path / f"{n}.json" for n in range(len(sheets))), "-o", tmp_path, "--json")

    scored = score({"picks": [0, 1, 1]}, {"picks": [0, None, None]}).json()
    assert (scored["together"], scored["models"]) == (75, {"m": 50})
    assert scored["people"][1]["interval"] == pytest.approx([100 / (1 + 1.96**2), 100], abs=0.01)
    assert "another study" in score({"picks": [0, 1, 1], "trials": "old"}).err
    assert "2 picks for 3" in score({"picks": [0, 1]}).err
    assert "not among" in score({"picks": [0, 1, 7]}).err
    assert "none of the trials" in score({"picks": [None] * 3}).err


@pytest.fixture
def page():
    api = pytest.importorskip("playwright.sync_api")
    with api.sync_playwright() as playwright, launch_chromium(playwright).new_context(offline=True) as context:
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("requestfailed", lambda request: faults.append(request.url))
        yield page
    assert not faults


def test_the_report_stands_alone_and_keeps_captions_as_text(finished, page, tmp_path):
    shutil.copy(finished / "out/report.html", tmp_path)
    page.goto((tmp_path / "report.html").as_uri())
    widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert len(widths) == 3 + 8 * 6 and all(widths)
    assert page.get_by_text(MARKUP).count() == 8


def test_answers_saved_from_the_page_are_scored(finished, page, tmp_path, cli):
    key = read(finished / "out/trials-key.json")
    page.goto((finished / "out/trials.html").as_uri())
    assert MARKUP in page.inner_text("#caption")
    for trial, mistake in enumerate((0, 1, 0)):
        page.locator("#candidates button").nth(key["candidates"][trial].index(key["targets"][trial]) - mistake).click()
    page.reload()
    assert page.inner_text("#status") == "Trial 4 of 4. 3 answered."
    page.fill("#name", "tester")
    with page.expect_download() as saved:
        page.click("#save")
    saved.value.save_as(tmp_path / "answers.json")
    lines = cli("score-trials", tmp_path / "answers.json", "-o", finished / "out").out.splitlines()
    assert lines[2].split()[:3] == ["tester", "3", "66.7"]
