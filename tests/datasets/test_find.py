import json
import os
import zipfile
from io import BytesIO

import pytest

import wordpatch
from service import jobs, limits
from service.datasets.queries_file import read_find_queries
from store import Collection, Photo
from store.errors import InvalidInputError, NotFoundError, TooLargeError
from tests.datasets.world import add_photo, finished, patches_of
from tests.serving import serving
from tests.tiny import THINGS


def ids(found):
    return [match.id for match in found]


def test_every_match_is_found_past_the_paging_limit(engine, monkeypatch):
    monkeypatch.setattr(limits, "OFFSET", 10)
    cats, found = patches_of(engine.directory, "cat"), wordpatch.find(engine, "[cat]", context=0)
    assert sorted(ids(found)) == cats
    assert (found.result.patches, found.result.photos) == (len(cats), len(cats))
    assert ids(found) == ids(engine.search("[cat]", k=1000, context=0, min_probability=0.5).patches)


def test_each_class_is_counted_and_names_of_one_spelling_are_one_class(engine):
    queries = [{"name": "Pet", "caption": "cat"}, {"name": "pet ", "caption": "dog"}, "bus"]
    result = wordpatch.find(engine, queries, context=0).result
    pets = patches_of(engine.directory, "cat") + patches_of(engine.directory, "dog")
    buses = patches_of(engine.directory, "bus")
    expected = [("Pet", len(pets), len({patch // 4 for patch in pets})), ("bus", len(buses), len(buses))]
    assert [(each.name, each.patches, each.photos) for each in result.classes] == expected
    assert result.photos == len({patch // 4 for patch in pets + buses})


def test_without_a_cut_every_patch_goes_once_to_its_likeliest_class(engine):
    found = wordpatch.find(engine, [f"[{thing}]" for thing in THINGS], context=0, min_probability=0)
    assert sorted(ids(found)) == list(range(640))
    assert all(match.name == match.label for match in found)


def test_an_object_gets_one_box_and_one_class(calibrated, tmp_path):
    things = [("cat", (0, 0, 30, 30)), ("cat", (2, 2, 30, 32)), ("cat", (0, 60, 30, 90)), ("dog", (1, 61, 30, 92))]
    add_photo(calibrated, tmp_path / "extra", "a.png", things)
    found = wordpatch.find(calibrated, {"a": "cat", "b": "cat", "c": "dog"}, context=0, filter={"root": "extra"})
    assert sorted(match.box[1] > 50 for match in found) == [False, True]
    assert "2 boxes fitted more than one class" in found.result.notes[0]


def test_marks_override_the_probability(engine):
    cats, (bus, *_) = patches_of(engine.directory, "cat"), patches_of(engine.directory, "bus")
    found = wordpatch.find(engine, "cat", right=[bus, cats[1], 99_999], wrong=cats[:1], min_probability=1e-9)
    assert {bus, cats[1]} <= {match.id for match in found if match.probability == 1}
    assert cats[0] not in ids(found)
    assert "marks of 1 patch " in found.result.notes[0]
    twice = wordpatch.find(engine, [{"caption": "cat", "wrong": cats[:1]}, "a [cat]"], min_probability=0)
    assert cats[0] not in ids(twice)


def test_a_probe_without_calibration_is_refused_with_the_cure(uncalibrated, server, cli, tmp_path):
    outcome = cli("find", "cat", "-c", uncalibrated, "--out", tmp_path / "cats.json")
    assert (outcome.code, "wordpatch upgrade" in outcome.err, (tmp_path / "cats.json").exists()) == (1, True, False)
    assert server(uncalibrated).post("/v1/finds", json={"queries": [{"caption": "cat"}]}).status_code == 422


def test_the_command_counts_lists_and_says_when_nothing_is_likely(cli, calibrated_template, tmp_path):
    options, cats = ["-c", calibrated_template, "--context", 0], patches_of(calibrated_template, "cat")
    assert sorted(match["id"] for match in cli("find", "cat", *options, "--json").json()["matches"]) == cats
    said = cli("find", "cat on a chair", *options, "--sheet", tmp_path / "s.jpg").out
    assert f"Found {len(cats)} patches in {len(cats)} photos" in said
    assert "Looked for 'cat'" in said
    assert "No match reaches the cut" in cli("find", "cat", *options, "--folder", "absent").out
    (tmp_path / "q.csv").write_text("class,query\nfeline,cat\n")
    saved = cli("find", "--queries", tmp_path / "q.csv", *options, "-o", tmp_path / "new/s.json", "--json").json()
    assert (saved["saved"]["patches"], saved["classes"][0]["name"]) == (len(cats), "feline")


def test_matches_of_a_replaced_collection_are_not_read_from_the_new_one(calibrated):
    found = wordpatch.find(calibrated, "cat")
    manifest = json.loads((calibrated / "manifest.json").read_bytes())
    (calibrated / "manifest.json").write_text(json.dumps(manifest | {"id": "another"}))
    with pytest.raises(NotFoundError, match="replaced"):
        list(found)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("q.csv", 'class,query,min probability\nchat,"a [café], cold",0.7\nchien,dog,\n'),
        ("q.csv", "Mes classes\r\n\r\nQuery;Class;Min_Probability\r\na [café], cold;chat;0,7\r\n;;\r\ndog;chien\r\n"),
        ("q.tsv", "Label\tThreshold\tCaption\nchat\t70%\ta [café], cold\nchien\t\tdog"),
        (
            "q.jsonl",
            '[{"name": " chat\\u0000", "caption": "a [café], cold", "min_probability": 0.7, "right": [12.0]},\n'
            ' {"name": "chien", "caption": "dog"}]',
        ),
        (
            "q.jsonl",
            '{"name":"chat","caption":"a [café], cold","min_probability":0.7}\n{"name":"chien","caption":"dog"}',
        ),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_of_queries_as_people_save_it(tmp_path, name, text, encoding):
    (tmp_path / name).write_bytes(text.encode(encoding))
    read = [(query.name, query.caption, query.min_probability) for query in read_find_queries(tmp_path / name)]
    assert read == [("chat", "a [café], cold", 0.7), ("chien", "dog", 0.5)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("horse,a [horse]\ncow,a [cow]\n", "no column is called 'query'"),
        ("class,query\nhorse,a [horse]\ncow,\n", "line 3: the query is empty"),
        ("class,query\nhorse,a [horse] and a [cow]\n", "line 2: Put only one"),
        ("query,threshold\nhorse,70\n", "line 2: min_probability must be at most 1"),
        ("class,query\n", "no queries"),
    ],
)
def test_a_faulty_file_of_queries_is_explained(tmp_path, text, message):
    (tmp_path / "q.csv").write_text(text)
    with pytest.raises(InvalidInputError, match=message):
        read_find_queries(tmp_path / "q.csv")


def test_a_fault_in_a_list_of_queries_names_its_entry(tmp_path):
    (tmp_path / "q.json").write_text(json.dumps({"queries": [{"caption": "a cow"}, {"caption": 7}]}, indent=1))
    with pytest.raises(InvalidInputError, match="query 2 of the list: caption must be text"):
        read_find_queries(tmp_path / "q.json")


def test_a_list_has_one_query_a_line_up_to_the_limit(tmp_path):
    (tmp_path / "q.txt").write_text("# Farm\na [horse]\n\ncow\n")
    assert [query.caption for query in read_find_queries(tmp_path / "q.txt")] == ["a [horse]", "cow"]
    (tmp_path / "q.txt").write_text("cow\n" * (limits.FIND_QUERIES + 1))
    with pytest.raises(TooLargeError):
        read_find_queries(tmp_path / "q.txt")


def test_a_job_outlives_its_server_and_downloads_what_the_command_writes(calibrated, tmp_path):
    found = wordpatch.find(calibrated, "cat", context=0)
    with serving(calibrated) as api:
        job = finished(api, {"caption": "cat", "context": 0})
    assert job["result"] == found.result.model_dump(mode="json")
    with serving(calibrated) as api:
        address = f"/v1/finds/{job['id']}"
        first = api.get(f"{address}/matches", params={"limit": 50}).json()
        second = api.get(f"{address}/matches", params={"offset": first["next_offset"]}).json()
        assert first["matches"] + second["matches"] == [match.model_dump(mode="json") for match in found]
        assert second["next_offset"] is None
        for format in ("coco", "csv"):
            found.save(tmp_path / format, format)
            assert api.get(f"{address}/download", params={"format": format}).content == (tmp_path / format).read_bytes()
        found.save(tmp_path / "yolo", "yolo")
        archive = zipfile.ZipFile(BytesIO(api.get(f"{address}/download", params={"format": "yolo"}).content))
        written = {f.relative_to(tmp_path / "yolo").as_posix(): f.read_bytes() for f in tmp_path.glob("yolo/**/*.*")}
        assert {name: archive.read(name) for name in archive.namelist() if "." in name} == written
        assert api.get("/v1/evaluations").json()["evaluations"] == []


def test_a_photo_that_is_removed_is_in_no_later_download(calibrated, server):
    api = server(calibrated)
    address = f"/v1/finds/{finished(api, {'caption': 'cat'})['id']}"
    best = api.get(f"{address}/matches").json()["matches"][0]
    assert best["image"] in api.get(f"{address}/download?format=csv").text
    with Collection(calibrated) as collection, collection.writer("test") as writer:
        writer.remove([(best["root"], best["image"])])
    download = api.get(f"{address}/download?format=csv")
    assert (best["image"] in download.text, download.headers["Wordpatch-Left-Out"]) == (False, "1")


def test_a_bad_query_is_refused_at_once_and_old_jobs_make_room(calibrated, server, monkeypatch):
    api = server(calibrated)
    refused = api.post("/v1/finds", json={"queries": [{"caption": "cat"}, {"caption": "cat", "word": "dog"}]})
    assert (refused.status_code, refused.json()["error"]["faults"][0]["place"]) == (422, ["queries", 1])
    monkeypatch.setattr(jobs, "KEPT_BYTES", 5000)
    made = [finished(api, {"caption": "cat", "context": 0})["id"] for _ in range(3)]
    assert [job["id"] for job in api.get("/v1/finds").json()["finds"]] == made[:0:-1]
    assert api.get(f"/v1/finds/{made[0]}/download").status_code == 404


def test_a_mark_with_a_thousands_separator_is_not_taken_for_two(tmp_path):
    file = tmp_path / "q.csv"
    file.write_text('query,right,wrong\na [cat],"1 200,7",1200.0\n')
    assert [(query.right, query.wrong) for query in read_find_queries(file)] == [([1, 200, 7], [1200])]
    for cell in ('"1,200"', "1\u00a0200"):
        file.write_text(f"query,right\na [cat],{cell}\n")
        with pytest.raises(InvalidInputError, match=r"line 2.*one patch id or several"):
            read_find_queries(file)


def test_a_right_mark_is_in_the_set_or_a_note_says_why_not(calibrated, tmp_path):
    things = [("bus", (0, 0, 30, 30)), ("bus", (0, 1, 30, 30)), ("cat", (0, 60, 30, 90)), ("bus", (70, 0, 90, 9))]
    first, twin, _, outside = add_photo(calibrated, tmp_path / "extra", "a.png", things)
    (changed,) = add_photo(calibrated, tmp_path / "extra", "b.png", things[:1])
    (tmp_path / "extra/b.png").write_bytes(b"another")
    queries = [{"caption": "cat", "right": [first, twin, outside, changed, 5]}, {"caption": "dog", "right": [first]}]
    found = wordpatch.find(calibrated, queries, per_photo=1, filter={"root": "extra"})
    assert sorted((match.id, match.name) for match in found) == [(first, "cat"), (twin, "cat")]
    for patch, reason in ((5, "filter"), (outside, "outside"), (changed, "changed"), (first, "earlier class")):
        assert any(f"({patch})" in note and reason in note for note in found.result.notes)


def test_a_date_filter_counts_the_undated_photos_that_it_drops(calibrated, tmp_path, cli, server):
    for name in "abc":
        add_photo(calibrated, tmp_path / "extra", f"{name}.png", [("cat", (0, 0, 30, 30))])
    with Collection(calibrated) as collection, collection.writer("test") as writer:
        photo = collection.find("extra", "a.png")
        writer.put([(Photo("extra", "old.png", 60, 100, taken="1999-01-01T00:00:00"), collection.regions(photo))])
    for command in (["search", "cat"], ["find", "cat"], ["similar", 0]):
        said = cli(*command, "-c", calibrated, "--root", "extra", "--taken-from", 2019).out
        assert "left out 3 photos without a date" in said
    api = server(calibrated)
    filters = ({}, {"taken_to": "2019"}, {"taken_to": "2019", "root": "extra"})
    assert [api.get("/v1/search", params={"caption": "cat"} | each).json()["undated"] for each in filters] == [
        0,
        163,
        3,
    ]
    assert finished(api, {"caption": "cat", "filter": filters[2]})["result"]["undated"] == 3


def test_a_refused_job_leaves_nothing_and_takes_nothing(calibrated, server, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    api, folder = server(calibrated), calibrated / "jobs/finds"
    kept = finished(api, {"caption": "cat"})["id"]
    with monkeypatch.context() as patch:
        patch.setattr(jobs, "KEPT_BYTES", 0)
        patch.setattr(jobs, "write_atomically", full_disk)
        assert api.post("/v1/finds", json={"queries": [{"caption": "cat"}]}).status_code == 503
    assert [each.name for each in folder.iterdir()] == [kept]
    (abandoned := folder / ("0" * 16)).mkdir()
    os.utime(abandoned, (0, 0))
    assert {kept, finished(api, {"caption": "cat"})["id"]} == {each.name for each in folder.iterdir()}
