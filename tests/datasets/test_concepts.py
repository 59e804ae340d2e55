"""Stored concepts in searches, from files of boxes, and in other collections. On the toy world."""

import json
import shutil

import pytest

from probe.published import load_published
from store import Collection
from store.errors import InvalidInputError
from store.index import publish
from store.index.faiss import tuning
from tests.datasets.world import patches_of
from wordpatch import Concepts, Engine, find, ground, teach, teach_boxes


@pytest.fixture(params=["linear", "context"])
def directory(request, calibrated_template, context_template, tmp_path):
    return shutil.copytree(calibrated_template if request.param == "linear" else context_template, tmp_path / "c")


def labels(engine, caption, k=30, **options):
    return {hit.label for hit in engine.search(caption, k=k, **options).patches}


def teach_buses(directory, name="Rex", query="a [bird]", photos=range(160)):
    """Whatever its query says, it is a bus."""
    buses, birds = ([p for p in patches_of(directory, thing) if p // 4 in photos][:15] for thing in ("bus", "bird"))
    teach(directory, name, query, right=buses, wrong=birds)
    return buses, birds


def test_a_concept_is_a_word_that_a_running_engine_learns_and_forgets(directory):
    with Engine(directory) as engine:
        assert engine.search("[rex]").query.concepts == []
        buses, birds = teach_buses(directory)
        result = engine.search("REXES", k=1000)
        assert (result.query.concepts, {hit.label for hit in result.patches[:40]}) == (["Rex"], {"bus"})
        assert not {hit.id for hit in result.patches[:300]} & set(birds)
        assert labels(engine, "a [Rex] near a cat", 10) == {"bus"}
        assert ground(engine, patches_of(directory, "bus")[-1], "[Rex]").things[0].label == "bus"
        Concepts(engine).update("rex", "bird")
        assert (labels(engine, "a [bird]"), labels(engine, "a [bird]", ignore_concepts=True)) == ({"bus"}, {"bird"})
        with Engine(directory) as fresh:
            assert fresh.search("a [bird]", k=100) == engine.search("a [bird]", k=100)
        teach(engine, "bird", wrong=buses[:1], forget=birds[:2])
        assert (Concepts(engine).get("bird").right, Concepts(engine).get("bird").wrong) == (14, 14)
        assert buses[0] not in {hit.id for hit in engine.search("[bird]", k=100).patches}
        Concepts(engine).delete("bird")
        assert labels(engine, "a [bird]") == {"bird"}


def test_a_few_marks_of_one_side_leave_the_other_matches_likely(engine):
    cats = [match.id for match in find(engine, "[cat]")]
    for marks in ({"right": cats[:1]}, {"right": cats[:40]}, {"wrong": cats[:1]}, {"wrong": cats[:4]}):
        found = {match.id for match in find(engine, "[cat]", **marks)}
        assert found <= set(cats) and len(found) >= 0.9 * len(cats)


def test_a_concept_starts_from_boxes_alone_and_may_build_on_another(directory):
    with Engine(directory) as engine:
        drawn = [(each.photo.path, each.box) for each in engine.collection.patches(patches_of(directory, "dog")[:3])]
        teach(engine, "my pal", boxes=drawn)
        teach(engine, "chum", "[my pal]")
        assert labels(engine, "my pal") == labels(engine, "a chum") == {"dog"}
        Concepts(engine).update("my pal", query="a [chum]")  # A circle ends at the plain word.
        assert engine.search("my pal").patches


def test_a_concept_is_the_other_thing_of_a_clause_and_guides_the_index(context_template, tmp_path, monkeypatch):
    directory = shutil.copytree(context_template, tmp_path / "c")
    teach_buses(directory)
    monkeypatch.setattr(tuning, "FLAT_ROWS", 100)
    with Collection(directory) as collection, collection.writer("test") as writer:
        publish(writer, load_published(collection))
    with Engine(directory) as engine:
        for caption, present in (("a [cat] with a Rex", True), ("a [cat] without a Rex", False)):
            hits = engine.search(caption).patches
            assert {("bus" in engine.collection.patch(hit.id).photo.labels) for hit in hits} == {present}
        served, exact = (engine.search("Rex", k=60, exact=exact) for exact in (False, True))
        assert not served.exact and served.patches == exact.patches
        assert all(
            "bus" in engine.collection.patch(hit.id).photo.labels
            for hit in engine.search("Rex", whole_photos=True).patches
        )


def test_a_drawn_box_without_a_region_counts_in_a_clause(context_template, tmp_path):
    directory = shutil.copytree(context_template, tmp_path / "c")
    teach_buses(directory)
    with Engine(directory) as engine:
        first = engine.search("a [cat] without a Rex").patches[0]
        x, y = (first.box[0] + first.box[2]) / 2, (first.box[1] + first.box[3]) / 2
        teach(engine, "Rex", boxes=[(first.image, (x - 3, y - 3, x + 3, y + 3))])
        assert first.id not in [hit.id for hit in engine.search("a [cat] without a Rex", k=20).patches]
        assert first.id in [hit.id for hit in engine.search("a [cat] with a Rex", k=60).patches]


@pytest.mark.parametrize(
    ("settings", "headers", "status"),
    [
        ({}, {}, 200),
        ({}, {"X-Forwarded-For": "192.0.2.7"}, 403),
        ({"read_key": "read"}, {"X-API-Key": "read"}, 403),
        ({"write_key": "write"}, {}, 401),
    ],
)
def test_without_any_key_only_the_servers_own_machine_may_teach(calibrated, server, settings, headers, status):
    api, teaching = server(calibrated, **settings), {"concepts": [{"name": "Rex", "caption": "a [dog]"}]}
    assert api.post("/v1/concepts", json=teaching, headers=headers).status_code == status
    assert api.get("/v1/info", headers=headers).json()["may_teach"] == (status == 200)
    assert api.delete("/v1/photos", params={"name": "day/1.png"}, headers=headers).status_code in (401, 403)


def test_a_concept_is_carried_to_a_collection_without_its_photos(directory, tmp_path, cli):
    other, file = shutil.copytree(directory, tmp_path / "other"), tmp_path / "rex.json"
    teach_buses(directory, photos=range(80))
    assert cli("concepts", "export", "rex", "--out", file, "-c", directory).code == 0
    assert "exists" in cli("concepts", "-c", directory, "export", "rex", "--out", file).err
    assert "day/" not in file.read_text()
    with Collection(other) as collection, collection.writer("test") as writer:
        writer.remove((photo.root, photo.path) for photo in collection.photos(0, 320))
    assert "0 of 80" in cli("concepts", "import", file, "-c", other).out
    assert "already a concept 'Rex'" in cli("concepts", "import", file, "-c", other).err
    Concepts(other).export_file("Rex", again := tmp_path / "again.json")
    Concepts(other).import_file(again, "Max")
    Concepts(directory).import_file(again, "Max")
    with Engine(other) as engine, Engine(directory) as home:
        assert labels(engine, "Rex", 20) == labels(engine, "Max", 20) == {"bus"}
        assert home.search("Max").patches == home.search("Rex").patches


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda file: file | {"format": 2}, "A newer wordpatch"),
        (lambda file: file | {"space": file["space"] | {"weights": "other"}}, "feature space"),
        (lambda file: file | {"photos": [file["photos"][0] | {"examples": {"Rex": "AAAA"}}]}, "no whole file"),
        (lambda file: {"images": [], "annotations": []}, "teach --boxes"),
        (lambda file: file | {"concepts": [file["concepts"][0] | {"name": "Bello"}]}, "no whole file"),
        (lambda file: [], "no whole file"),
    ],
)
def test_a_file_that_does_not_fit_is_refused(calibrated, tmp_path, change, cause):
    teach_buses(calibrated)
    Concepts(calibrated).export_file("Rex", file := tmp_path / "rex.json")
    file.write_text(json.dumps(change(json.loads(file.read_text()))))
    with pytest.raises(InvalidInputError, match=cause):
        Concepts(calibrated).import_file(file, "Max")
    assert len(Concepts(calibrated).sets()) == 1


def test_a_set_is_learned_from_a_coco_file_and_its_corrections_come_back(calibrated, tmp_path, cli):
    file, night = tmp_path / "zoo.json", {"filter": {"folder": "night"}}
    find(calibrated, {"class_1": "[cat]", "No. 2": "[dog]", "none": "[cat]"}, **night).save(file)
    taught = teach_boxes(calibrated, file)
    assert (taught.name, [each.name for each in taught.concepts]) == ("zoo", ["class_1", "No. 2"])
    assert taught.done == taught.judged > 20 and "without a box, such as 'none'" in taught.notes[0]
    found = find(calibrated, set="zoo", filter={"folder": "day"})
    assert {(match.name, match.label) for match in found} == {("class_1", "cat"), ("No. 2", "dog")}
    assert len(found) > 0.9 * sum(p // 4 % 4 > 0 for thing in ("cat", "dog") for p in patches_of(calibrated, thing))

    coco = json.loads(file.read_text())
    coco["annotations"][0] |= {"bbox": [3, 3, 9, 9], "category_id": 2}
    file.write_text(json.dumps(coco))
    assert "took the place of 1 earlier box." in cli("teach", "--boxes", file, "-c", calibrated).out
    assert cli("find", "--set", "zoo", "--finished", "-c", calibrated, "-o", back := tmp_path / "back.json").code == 0

    def boxes(coco):
        return sorted((each["image_id"], each["category_id"], each["bbox"]) for each in coco["annotations"])

    assert boxes(json.loads(back.read_text())) == boxes(coco)
    finished = find(calibrated, set="zoo", finished_only=True)
    (drawn,) = (match for match in finished if match.drawn)
    assert drawn.crop().size == (9, 9) and finished.sheet(4)
    finished.save(tmp_path / "crops", "crops")
    assert len(list((tmp_path / "crops").rglob("*.jpg"))) == len(coco["annotations"])


def test_teach_says_how_far_it_has_got_and_what_to_mark_next(calibrated, tmp_path, cli):
    cats, options = patches_of(calibrated, "cat"), ("-c", calibrated)
    assert "Give a query" in cli("teach", "moggy", *options).err
    assert "never had a patch" in cli("teach", "moggy", "--right", 10**7, *options).err
    said = cli("teach", "moggy", "--query", "[cat]", "--right", cats[0], "--sheet", tmp_path / "next.png", *options)
    assert f"{len(cats) - 1} more patches are likely" in said.out and (tmp_path / "next.png").exists()
    offered = cli("teach", "moggy", "--box", "day/1.png:0,0,5,5", "-k", 4, "--json", *options).json()["next"]["patches"]
    assert (
        "needs more marks" in said.out
        and "about" in cli("teach", "moggy", "--right", str(cats[:25])[1:-1], *options).out
    )
    assert len(offered) == 4 and cats[0] not in {hit["id"] for hit in offered}
    assert "none" in cli("concepts", "show", "moggy", *options).out
    assert "Used the taught concept 'moggy'" in cli("search", "two moggies", *options).out
    assert cli("concepts", "rename", "moggy", "tom", *options).code == 0
    assert [each["name"] for each in cli("concepts", "--json", *options).json()["sets"]] == ["tom"]
