"""wordpatch check, remove, excluded, readmit, relocate and info"""

import json
import shutil
import unicodedata
from dataclasses import replace

import pytest

from service.evaluation.recall import evaluate
from service.evaluation.schemas import EvaluationQuery, EvaluationRequest
from store import Collection, Photo, parts
from store.errors import UnavailableError
from store.lmdb import codec
from store.lmdb.editing import edit
from store.records import IMAGE_TEXT
from tests.store.plain import EMBEDDER, embedding
from tests.tiny import draw_photo, random_regions
from wordpatch import Engine


def stored_files(directory):
    files = (directory / "manifest.json", *directory.glob("published/*/*"))
    return {path: path.read_bytes() for path in files}


def rewrite(directory, file, fields):
    """As a later release would have written it: with the right checksums."""
    path = next(directory.glob(f"published/*/{file}"))
    path.write_text(json.dumps(json.loads(path.read_text()) | fields))
    sealed = parts.seal(path.parent)
    with Collection(directory) as collection, collection.writer("test") as writer:
        old = collection.manifest.publication
        probe, *rest = (sealed if part.name == sealed.name else part for part in old.parts)
        writer.update_manifest(publication=replace(old, probe=probe, index=replace(old.index, parts=tuple(rest))))


def change_index(directory, **fields):
    manifest = json.loads((directory / "manifest.json").read_text())
    manifest["publication"]["index"] |= fields
    (directory / "manifest.json").write_text(json.dumps(manifest))


@pytest.mark.parametrize(
    "make_newer",
    [
        lambda directory: rewrite(directory, "probe.json", {"format": 99}),
        lambda directory: rewrite(directory, "probe.json", {"recipe": "later"}),
        lambda directory: rewrite(directory, "probe.json", {"later_field": 1}),
        lambda directory: rewrite(directory, "shard.json", {"format": 99}),
        lambda directory: change_index(directory, backend="later"),
        lambda directory: change_index(directory, later_field=1),
        lambda directory: change_index(directory, backend="milvus", parts=[], details={"format": 99}),
    ],
    ids=["probe format", "recipe", "card field", "shard", "back end", "index field", "milvus"],
)
def test_what_is_only_newer_is_never_repaired(cli, trained, make_newer):
    make_newer(trained)
    before = stored_files(trained)
    for flags in ([], ["--repair"]):
        refused = cli("check", *flags, "-c", trained)
        said = refused.out + refused.err
        assert (refused.code, "Upgrade wordpatch" in said, "--repair" in said) == (1, True, False)
    assert stored_files(trained) == before


@pytest.mark.parametrize("file", ["shard.json", "rows.npy", "vectors.f16", "index.faiss"])
def test_repair_mends_any_scrambled_file_of_the_index(cli, trained, file):
    path = next(trained.glob(f"published/shard-*/{file}"))
    path.write_bytes(path.read_bytes()[::-1])
    failed = cli("check", "-c", trained)
    assert (failed.code, "check --repair" in failed.out) == (1, True)
    assert cli("check", "--repair", "-c", trained).out == "Rebuilt the index.\nThe collection is sound.\n"


def test_repair_keeps_a_damaged_probe_and_stray_uploads(cli, trained):
    weights = next(trained.glob("published/probe-*/probe.safetensors"))
    weights.write_bytes(damaged := weights.read_bytes()[:-1])
    stray = draw_photo(trained / "uploads/stray.png").read_bytes()
    assert "check --repair" in cli("check", "-c", trained).out
    repaired = cli("check", "--repair", "-c", trained)
    assert (repaired.code, "set-aside" in repaired.out, weights.exists()) == (0, True, False)
    assert (trained / "set-aside" / weights.parent.name / weights.name).read_bytes() == damaged
    assert (trained / "set-aside/uploads/stray.png").read_bytes() == stray


def test_nothing_is_repaired_over_a_damaged_embedding(cli, trained):
    with Collection(trained) as collection, collection.writer("test") as writer:
        writer.declare_embedding("clip", EMBEDDER)
        writer.attach("clip", [(collection.photo(4), embedding(0))])
        edit(collection.database, lambda editor: editor.put("embeddings", codec.embedding_key("clip", 4), bytes(88)))
    before, failed = stored_files(trained), cli("check", "--repair", "-c", trained)
    assert (failed.code, "'clip' embeddings of photos/day/1.png are damaged" in failed.out) == (1, True)
    assert stored_files(trained) == before
    assert cli("remove", "day/1.png", "-c", trained).code == cli("check", "-c", trained).code == 0


def test_a_removal_that_happened_is_not_reported_as_a_failure(cli, trained, monkeypatch):
    def fail(*_):
        raise UnavailableError("The disk is full.")

    monkeypatch.setattr("service.operations.publishing.refresh_index", fail)
    done = cli("remove", "day", "-c", trained)
    assert (done.code, done.out, "disk is full" in done.err) == (0, "Removed 120 photos.\n", True)
    found = cli("search", "[cat]", "-c", trained, "--json").json()["patches"]
    assert {patch["image"].partition("/")[0] for patch in found} == {"night"}


def test_excluded_photos_are_listed_and_asked_back(cli, toy, monkeypatch):
    monkeypatch.setenv("WORDPATCH_COLLECTION", str(toy))
    assert cli("excluded").out == "No photo is excluded.\n"
    assert cli("remove", "day/1.png", "nothing.png", "--exclude").code == 1
    assert cli("remove", "day/1.png", "day/10.png", "night", "--exclude", "--json").json() == {"removed": 42}
    assert cli("excluded").out.splitlines()[:3] == ["photos/day/1.png", "photos/day/10.png", "photos/night/"]
    assert [cli("readmit", *names).code for names in ([], ["day/2.png"], ["night", "--all"])] == [1, 1, 1]
    counts = [cli("readmit", name, "--json").json()["readmitted"] for name in ("photos/day/1.png", "night/", "--all")]
    assert (counts, cli("excluded", "--json").json()) == ([1, 40, 1], {"exclusions": []})


def test_commands_take_names_in_any_unicode_form(cli, toy, tmp_path):
    names = [unicodedata.normalize("NFD", f"Été/{number}é.png") for number in range(3)]
    with Collection(toy) as collection, collection.writer("test") as writer:
        writer.add_root(tmp_path / "mac", unicodedata.normalize("NFD", "années"))
        root = unicodedata.normalize("NFD", "années")
        writer.put([(Photo(root, name, 96, 64, name), random_regions(0)) for name in names])
    for name in names:
        draw_photo(tmp_path / "linux" / unicodedata.normalize("NFC", name))
    assert "holds 3 of its 3" in cli("relocate", "années", tmp_path / "linux", "-c", toy).out
    assert cli("check", "-c", toy, "--json").json()["findings"]["missing_photos"] == []
    for given in ("années/Été/0é.png", tmp_path / "linux/Été/1é.png", "Été"):
        assert cli("remove", given, "-c", toy, "--json").json() == {"removed": 1}


@pytest.mark.parametrize(("stored", "typed"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_filters_marks_and_evaluations_take_names_in_any_unicode_form(trained, tmp_path, stored, typed):
    root, path = (unicodedata.normalize(stored, name) for name in ("années", "Été/é.png"))
    with Collection(trained) as collection, collection.writer("test") as writer:
        writer.add_root(tmp_path / "mac", root)
        (first,) = writer.put([(Photo(root, path, 96, 64, path), random_regions(0))])
    root, path = (unicodedata.normalize(typed, name) for name in (root, path))
    with Engine(trained) as engine:
        hits = engine.search("[cat]", filter={"root": root, "folder": path.partition("/")[0]}, right=[first]).patches
        assert sorted(hit.id for hit in hits) == list(range(first, first + 4))
        query = EvaluationQuery(caption="cat", word="cat", root=root, image=path, box=(0, 8, 22, 56))
        assert evaluate(engine, EvaluationRequest(queries=[query]))[1][0].patch_id == first


def test_a_backup_of_a_damaged_index_says_so_and_can_be_repaired(cli, trained, tmp_path):
    def found(directory):
        return [patch["id"] for patch in cli("search", "[cat]", "-c", directory, "--json").json()["patches"]]

    before = found(trained)
    shutil.rmtree(next(trained.glob("published/shard-*")))
    done = cli("backup", tmp_path / "copy", "-c", trained)
    assert (done.code, "The index is damaged" in done.err, found(tmp_path / "copy")) == (0, True, before)
    assert cli("check", "--repair", "-c", tmp_path / "copy").out.startswith("Rebuilt the index.\n")


def test_info_advises_an_upgrade_until_every_photo_has_embeddings(cli, trained):
    said = [cli("info", "-c", trained).out]
    with Collection(trained) as collection, collection.writer("test") as writer:
        writer.declare_embedding(IMAGE_TEXT, EMBEDDER)
        for photos in (collection.photos(0, 40), collection.lacking(IMAGE_TEXT)):
            writer.attach(IMAGE_TEXT, [(photo, embedding(0)) for photo in photos])
            said.append(cli("info", "-c", trained).out)
    assert [f"wordpatch upgrade -c {trained}" in text for text in said] == [True, True, False]
    assert "toy-clip, for 10 photos" in said[1]
