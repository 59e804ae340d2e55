"""One object that stays in view is one hit, in every kind of search, in `find` and over the API."""

import csv
import json
import shutil
import time

import pytest
from PIL import Image

from service.api.guards.keys import ticket_for
from service.search.queries import SearchOptions
from service.settings import Settings
from store import Collection
from store.errors import InvalidInputError
from store.events import span_of
from store.reader import Reader
from tests.datasets.world import STREET, add_video, finished, is_red
from tests.serving import serving
from wordpatch import Engine, find, ground

IN_CLIPS = {"filter": {"root": "clips"}}
CATS = {("street.mp4", 0, 3), ("street.mp4", 1, 2), ("street.mp4", 4, 5), ("yard.mp4", 0, 1.5)}


@pytest.fixture(scope="module")
def filmed(calibrated_template, tmp_path_factory):
    folder = tmp_path_factory.mktemp("filmed")
    directory = shutil.copytree(calibrated_template, folder / "collection")
    add_video(directory, folder / "clips", "street.mp4", STREET)
    add_video(directory, folder / "clips", "yard.mp4", [("cat", 60, range(3))], seed=1)
    with Engine(directory) as engine:
        yield engine


def events(hits):
    return sorted((hit.image, hit.start, hit.end) for hit in hits)


def cats(engine, **options):
    return engine.search("a [cat]", **{"min_probability": 0.5, "k": 50, **IN_CLIPS} | options).patches


def test_each_object_is_one_hit_on_any_page(filmed):
    hits = cats(filmed)
    assert events(hits) == sorted(CATS)
    assert all(hit.start <= hit.time < hit.end and is_red(hit.crop()) and is_red(hit.crop(64)) for hit in hits)
    every = cats(filmed, min_probability=0)
    assert len(every) == len(CATS) + 1
    assert [cats(filmed, min_probability=0, k=1, offset=at)[0] for at in range(len(every))] == every
    assert len(cats(filmed, every_frame=True)) == 12
    assert sorted(hit.image for hit in cats(filmed, per_photo=1)) == ["street.mp4", "yard.mp4"]
    assert {(hit.time, hit.start) for hit in cats(filmed, filter={"root": "photos"})} == {(None, None)}


def test_a_mark_and_an_example_stand_for_their_whole_event(filmed):
    long = next(hit for hit in cats(filmed) if hit.end == 3)
    other_frame = next(hit for hit in cats(filmed, every_frame=True) if hit.end == 3 and hit.id != long.id)
    marked = cats(filmed, right=[other_frame.id])
    assert (marked[0].id, events(marked)) == (other_frame.id, sorted(CATS))
    unwanted = cats(filmed, wrong=[long.id], min_probability=0, every_frame=True)
    assert [hit.id for hit in unwanted if hit.end == 3] == [long.id] == [unwanted[-1].id]
    similar = filmed.similar(long.id, SearchOptions(k=3, **IN_CLIPS)).patches
    assert events(similar) == sorted(CATS - {("street.mp4", 0, 3)})


def test_find_lists_events_and_exports_frames_with_each_video_on_one_side(filmed, cli, tmp_path):
    found = find(filmed, "a [cat]", **IN_CLIPS)
    assert (events(found), len(found)) == (sorted(CATS), 4)
    assert found.counts() == "12 patches in 11 frames, which make 4 events in 2 videos"
    assert len(find(filmed, "a [cat]", every_frame=True, **IN_CLIPS)) == 12
    assert "(0:04.0-0:05.0)" in cli("find", "a [cat]", "--root", "clips", "-c", filmed.directory).out

    found.save(tmp_path / "events.csv")
    rows = list(csv.DictReader((tmp_path / "events.csv").open()))
    assert {(row["image"], float(row["start"]), float(row["end"])) for row in rows} == CATS
    assert (len(rows), found.save(tmp_path / "set", "yolo").patches) == (4, 12)
    sides = [{file.name.split("-")[0] for file in side.iterdir()} for side in (tmp_path / "set/images").iterdir()]
    assert sorted(map(list, sides)) == [["street"], ["yard"]]

    found.save(tmp_path / "coco.json")
    coco = json.loads((tmp_path / "coco.json").read_text())
    images = {image["id"]: Image.open(image["file_name"]) for image in coco["images"]}
    boxes = [(each["image_id"], *each["bbox"]) for each in coco["annotations"]]
    assert [is_red(images[at].crop((x, y, x + w, y + h))) for at, x, y, w, h in boxes] == [True] * 12


def test_a_video_s_name_means_no_single_picture(filmed):
    with pytest.raises(InvalidInputError, match="is a video"):
        ground(filmed, "clips/street.mp4", "a cat")


def test_the_end_of_a_long_event_costs_few_reads(calibrated, tmp_path, monkeypatch):
    add_video(calibrated, tmp_path / "clips", "long.mp4", [("cat", 0, [n for n in range(300) if n % 3 == 0])])
    reads, find_frame = [], Reader.find
    monkeypatch.setattr(Reader, "find", lambda *asked: reads.append(asked) or find_frame(*asked))
    with Collection(calibrated) as collection:
        first = collection.find("clips", "long.mp4")
        assert span_of(collection, first, first.id) == {"start": 0, "end": 149}
    assert len(reads) < 60


def test_the_api_steps_through_moments_and_plays_without_a_header(filmed):
    hit, key = next(hit for hit in cats(filmed) if hit.end == 2), {"X-API-Key": "read"}
    video, at = hit.photo_path.read_bytes(), f"/v1/patches/{hit.id}"
    with serving(filmed.directory, read_key="read", originals=True) as api:
        url = api.get(f"{at}/playback", headers=key).json()["url"]
        assert api.get(url).content == video
        for asked, part in {"5-9": video[5:10], "100-": video[100:], "-7": video[-7:], "9-99999999": video[9:]}.items():
            answer = api.get(url, headers={"Range": f"bytes={asked}"})
            assert (answer.status_code, answer.content) == (206, part)
        assert answer.headers["content-range"] == f"bytes 9-{len(video) - 1}/{len(video)}"
        assert api.get(url, headers={"Range": f"bytes={len(video)}-"}).status_code == 416
        expired = ticket_for(f"{at}/original", Settings(read_key="read"), int(time.time()) - 1)
        refused = [
            url.replace("/original", "/photo"),
            url.replace(at, "/v1/patches/0"),
            f"{at}/original?ticket={expired}",
        ]
        assert [api.get(each).status_code for each in refused] == [401] * 3

        api.headers.update(key)
        moments = [api.get(f"{at}/moment", params={"step": step}).json() for step in (-99, 0, 99)]
        assert [(each["time"], each["first"], each["last"]) for each in moments] == [
            (0, True, False),
            (hit.time, False, False),
            (4.5, False, True),
        ]
        assert [each["patch"] and each["patch"]["id"] for each in moments] == [None, hit.id, None]
        assert api.get("/v1/patches/0/moment").status_code == 404
        assert [each["frames"] for each in api.get("/v1/photos?name=.mp4").json()["photos"]] == [10, 3]
        job = finished(api, {"caption": "a [cat]", **IN_CLIPS})
        assert len(api.get(f"/v1/finds/{job['id']}/matches").json()["matches"]) == job["result"]["video"]["events"] == 4
    with serving(filmed.directory) as api:
        assert [api.get(f"{at}/{route}").status_code for route in ("playback", "original")] == [403, 403]
