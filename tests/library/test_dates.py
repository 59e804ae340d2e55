"""Dates from sidecars and from file names."""

import json

import pytest
from PIL import Image

from indexer.pictures.name_dates import date_in_name
from store import Collection

NOON = "2019-06-15T12:00:00"
XMP = '<rdf:Description exif:DateTimeOriginal="{}"/>'
LONG = "a photo of the harbour at dawn with many small boats"


def takeout(title="a.jpg"):
    return json.dumps({"title": title, "photoTakenTime": {"timestamp": "1560600000"}})


def dates(library):
    with Collection(library / "c") as collection:
        return {photo.path: photo.taken for photo in collection.photos()}


@pytest.mark.parametrize(
    ("photo", "sidecar", "content", "taken"),
    [
        ("a.jpg", "a.jpg.xmp", XMP.format(NOON), NOON),
        ("A.JPG", "a.XMP", XMP.format(f"{NOON}.50+02:00").encode("utf-16"), NOON),
        ("a.jpg", "a.xmp", f"<photoshop:DateCreated>{NOON}</photoshop:DateCreated>", NOON),
        ("a.jpg", "a.jpg.json", takeout().encode("utf-8-sig"), NOON),
        ("a.jpg", "a.json", takeout(), NOON),
        ("a.jpg", "a.jpg.supplemental-metadata.json", takeout(), NOON),
        ("a.jpg", "a.jpg.supplemental-me.json", takeout(), NOON),
        ("a(1).jpg", "a.jpg.supplemental-metadata(1).json", takeout(), NOON),
        ("a(1).jpg", "a(1).jpg.json", takeout(), NOON),
        ("a-edited.jpg", "a.jpg.json", takeout(), NOON),
        (f"{LONG[:47]}.jpg", f"{LONG[:46]}.json", takeout(f"{LONG}.jpg"), NOON),
        ("IMG_20190615_140000.jpg", "IMG_20190615_140000.jpg.json", takeout(), "2019-06-15T14:00:00"),
        ("IMG-20200101-WA0001.jpg", "IMG-20200101-WA0001.jpg.json", takeout(), NOON),
        (f"{LONG[:46]}X.jpg", f"{LONG[:46]}.json", takeout(f"{LONG}.jpg"), None),
        ("a(1).jpg", "a.jpg.json", takeout(), None),
        ("a.jpg", "a.png.json", takeout(), None),
        ("a.jpg", "a.json", '[{"label": "dog"}]', None),
        ("a.jpg", "a.xmp", b"\xff\x00broken", None),
    ],
)
def test_new_and_stored_photos_gain_their_sidecars_date(library, photo, sidecar, content, taken):
    before = library.start(f"photos/old/{photo}")
    undated = dates(library)[f"old/{photo}"]
    library.draw(f"photos/new/{photo}")
    for folder in ("old", "new"):
        (library / f"photos/{folder}/{sidecar}").write_bytes(
            content if isinstance(content, bytes) else content.encode()
        )
    assert library.index().dated == (taken != undated)
    assert dates(library) == {f"old/{photo}": taken, f"new/{photo}": taken}
    assert before.items() < library.stored().items()
    assert not library.index(f"photos/new/{photo}").has_changes


def test_upgrade_dates_by_sidecars_too(library, cli):
    library.start("photos/a.jpg", "photos/b.jpg")
    (library / "photos/a.jpg.json").write_text(takeout())
    assert cli("upgrade", "--embedder", "none", "-c", library / "c").code == 0
    assert dates(library) == {"a.jpg": NOON, "b.jpg": None}


def test_the_camera_beats_takeout_and_the_name_but_not_a_correction(library):
    library.draw(name := "photos/2001-01-01.jpg")
    exif = Image.Exif()
    exif[0x9003] = "2018:01:02 03:04:05"
    Image.open(library / name).copy().save(library / name, exif=exif)
    (library / f"{name}.json").write_text(takeout())
    watcher = library.watcher()
    for corrected in (None, "1975-05-05T00:00:00", "1976-06-06T00:00:00.0"):
        if corrected:
            (library / f"{name}.xmp").write_text(XMP.format(corrected))
        watcher.look()
        watcher.look()
        assert list(dates(library).values()) == [(corrected or "2018-01-02T03:04:05")[:19]]


@pytest.mark.parametrize(
    ("name", "taken"),
    [
        ("IMG_20190615_120000.jpg", NOON),
        ("PXL_20190615_120000123.MP.jpg", NOON),
        ("IMG20190615120000.jpg", NOON),
        ("2019-06-15 12.00.00-1.jpg", NOON),
        ("signal-2019-06-15-120000.jpg", NOON),
        ("Screenshot 2019-06-15 at 3.04.05\u202fPM.png", "2019-06-15T15:04:05"),
        ("IMG-20190615-WA0001.jpg", "2019-06-15T00:00:00"),
        ("beach 2019_06_15 (2).jpg", "2019-06-15T00:00:00"),
        ("20190615_000731999999.jpg", "2019-06-15T00:00:00"),
        ("20190615_995959.jpg", "2019-06-15T00:00:00"),
        ("000020190615.jpg", None),
        ("20190615_a3f9c2b1d0.jpg", None),
        ("20190615-1234-4234-8234-123456789012.jpg", None),
        ("19010101.jpg", None),
        ("20191315.jpg", None),
        ("29990615.jpg", None),
        ("06-05-2019.jpg", None),
        ("2019-06-15 to 2019-06-20.jpg", None),
        ("2019-06-15/dog.jpg", None),
    ],
)
def test_only_a_plain_date_is_read_from_a_name(name, taken):
    assert date_in_name(name) == taken
