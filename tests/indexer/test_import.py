from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from indexer.importing import FeatureSource, import_features, storing
from store import Collection, Writer
from store.errors import UnavailableError
from store.records import IMAGE_TEXT
from tests import tiny
from tests.indexer.feature_files import (
    NAMES,
    bottom_up_line,
    lxmert_line,
    sample,
    stored,
    vinvl_line,
    write_lines,
    write_npz,
)
from tests.tiny_siglip import save_siglip

ROWS = [sample(key, seed=key) for key in (11, 12, 13)]
LINES = [bottom_up_line(row) for row in ROWS]


@pytest.fixture
def run(cli, tmp_path, monkeypatch):
    """Imports into ./collection, with a vocabulary, and so without any download."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("WORDPATCH_COLLECTION", raising=False)
    write_lines(tmp_path / "names.txt", NAMES)
    return lambda *arguments: cli("import", "--vocabulary", "names.txt", *arguments, "--json")


def tsv(lines, name="a.tsv", end="\n"):
    return write_lines(Path(name), lines, end)


def features_of(key):
    return stored("collection")[str(key)][1].features


@pytest.mark.parametrize(
    ("line", "space", "size", "labels"),
    [
        (bottom_up_line, "bottom-up-adaptive", (96, 64), ("", "", "")),
        (lxmert_line, "lxmert", (96, 64), ("cat", "dog", "bus")),
        (vinvl_line, "vinvl", (0, 0), ("cat", "dog", "bus")),
    ],
)
@pytest.mark.parametrize("end", ["\n", "\r\n\r\n"])
def test_each_tsv_gives_back_its_values(run, line, space, size, labels, end):
    report = run(tsv(map(line, ROWS), "a.tsv.0", end)).json()["photos"]
    assert (report["added"], report["space"]) == (3, f"{space} (imported, 8-d)")
    for row in ROWS:
        photo, regions = stored("collection")[row.key]
        assert ((photo.width, photo.height), regions.labels, photo.file) == (size, labels, None)
        assert np.array_equal(regions.features, row.features)
        assert np.array_equal(regions.boxes, row.boxes)
        assert np.array_equal(regions.confidences, row.confidences if any(labels) else np.ones(3))
    with Collection("collection") as collection:
        assert "detector" not in collection.manifest.options


def test_a_header_a_byte_order_mark_and_python_3_wrapping_are_read(run):
    *plain, boxes, features = LINES[0].split("\t")
    header = "\ufeffimage_id\timage_w\timage_h\tnum_boxes\tboxes\tfeatures"
    report = run(tsv([header, "\t".join([*plain, f"b'{boxes}'", f"b'{features}'"])])).json()["photos"]
    assert report["skipped"]["count"] == 0
    assert np.array_equal(features_of(11), ROWS[0].features)


@pytest.mark.parametrize("form", ['"{}"', " {} "])
def test_quoted_or_padded_fields_are_read(run, form):
    run(tsv(["\t".join(map(form.format, LINES[0].split("\t")))])).json()
    assert np.array_equal(features_of(11), ROWS[0].features)


def test_a_file_that_went_through_a_data_frame_is_read(run):
    objects = vinvl_line(ROWS[0]).partition("\t")[2].replace('"', '""')
    run(tsv([f'11.0\t"{objects}"'])).json()
    assert np.array_equal(features_of(11), ROWS[0].features)


def test_attributes_are_named_unless_they_were_never_computed(run):
    lines = [lxmert_line(ROWS[0]), lxmert_line(ROWS[1], attributes=False)]
    run(tsv(lines), "--attributes", tsv(["gray", "red", "old"], "attributes.txt")).json()
    assert [photo.attributes for photo, _ in stored("collection").values()] == [("old", "red", "gray"), ()]
    run(tsv([vinvl_line(ROWS[0]), vinvl_line(sample("none", count=0))]), "-c", "vinvl").json()
    assert [photo.attributes for photo, _ in stored("vinvl").values()] == [("red",) * 3, ()]


@pytest.mark.parametrize("line", [bottom_up_line, lxmert_line, vinvl_line])
def test_no_cut_of_a_row_is_taken_for_whole(run, line):
    whole = line(ROWS[1])
    cuts = [whole[:length] for length in range(3, len(whole))]
    report = run(tsv([line(ROWS[0]), *cuts])).json()["photos"]
    assert (report["added"], report["skipped"]["count"]) == (1, len(cuts))
    assert len(report["skipped"]["listed"]) == storing.MAX_LISTED


@pytest.mark.parametrize("cut", [5, 64])
@pytest.mark.parametrize("options", [[], ["--replace"]])
@pytest.mark.parametrize(("bad", "good"), [("a.tsv", "b.tsv"), ("b.tsv", "a.tsv")])
def test_a_truncated_row_is_named_and_never_replaces_a_good_one(run, bad, good, options, cut):
    outcome = run(tsv([LINES[0], LINES[1][:-cut]], bad), tsv(LINES[1:], good), *options)
    assert f"Skipped {bad}, line 2, image 12: its features are cut short" in outcome.err
    assert outcome.json()["photos"]["added"] == 3
    assert np.array_equal(features_of(12), ROWS[1].features)


@pytest.mark.parametrize("cut", [5, 64])
def test_a_file_of_one_truncated_row_holds_up_no_other(run, cut):
    bad, message = tsv([LINES[1][:-cut]]), "a.tsv, line 1, image 12: its features are cut short"
    together, alone = run(bad, tsv(LINES, "b.tsv")), run(bad, "--replace")
    assert (together.json()["photos"]["added"], alone.code) == (3, 1)
    assert message in together.err
    assert message in alone.err


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e6])
def test_nan_is_refused(run, value):
    bad = bottom_up_line(replace(ROWS[0], features=ROWS[0].features * np.float32(value)))
    alone = run(tsv([bad]))
    assert alone.code == 1
    assert "a.tsv, line 1, image 11: a feature is NaN" in alone.err
    assert not Path("collection").exists()
    assert "image 11: a feature is NaN" in run(tsv([bad, LINES[1]])).err
    assert list(stored("collection")) == ["12"]


def test_an_excluded_photo_is_not_imported_until_it_is_asked_back(run, cli):
    run(tsv(LINES))
    with Collection("collection") as collection, collection.writer("test") as writer:
        writer.add_captions([(photo := next(collection.photos()), ["kept"])])
    assert cli("remove", "--exclude", photo.path).code == 0
    assert run(tsv(LINES)).json()["photos"]["added"] == 0
    assert cli("readmit", photo.path).code == 0
    assert run(tsv(LINES)).json()["photos"]["added"] == 1
    with Collection("collection") as collection:
        assert collection.captions(photo) == ["kept"]


def test_a_failed_write_is_not_lost_in_its_thread(run, monkeypatch):
    def full_disk(writer, photos, captions):
        raise UnavailableError("The disk is full.")

    monkeypatch.setattr(Writer, "put", full_disk)
    outcome = run(tsv(LINES))
    assert (outcome.code, outcome.out) == (1, "")
    assert "The disk is full." in outcome.err


@pytest.mark.parametrize("batch_bytes", [0, 500, 1 << 20])
def test_repeated_rows_are_stored_once_whatever_the_batch(run, monkeypatch, batch_bytes):
    monkeypatch.setattr(storing, "BYTES_PER_COMMIT", batch_bytes)
    report = run(tsv([LINES[n] for n in (0, 0, 1, 2, 1, 0, 2)])).json()["photos"]
    assert (report["added"], report["unchanged"]) == (3, 4)
    assert [photo.id for photo, _ in stored("collection").values()] == [0, 3, 6]


def test_an_interrupted_import_resumes_and_ids_stay(run, monkeypatch):
    monkeypatch.setattr(storing, "BYTES_PER_COMMIT", 0)

    def interrupt(stage, done, total):
        if next(calls):
            raise KeyboardInterrupt

    calls, source = iter([False, True]), FeatureSource([tsv(LINES)])
    with (
        pytest.raises(KeyboardInterrupt),
        Collection.create("collection", source.space) as collection,
        collection.writer("test") as writer,
    ):
        import_features(writer, source, progress=interrupt)
    report = run("a.tsv").json()["photos"]
    assert (report["added"], report["unchanged"]) == (1, 2)
    assert [photo.id for photo, _ in stored("collection").values()] == [0, 3, 6]


def test_differing_duplicates_do_not_depend_on_the_order_and_replace_on_request(run):
    other = sample(11, seed=99)
    first, second = tsv(LINES), tsv([bottom_up_line(other)], "b.tsv")
    for files in ([second, first], [first, second]):
        assert "Left out b.tsv, line 1, image 11" in run(*files).err
        assert np.array_equal(features_of(11), ROWS[0].features)
    assert run(second, "--replace").json()["photos"]["replaced"] == 1
    assert np.array_equal(features_of(11), other.features)
    assert run(first, "--root", "genome").json()["photos"]["added"] == 3


def test_spaces_never_mix_unless_named_the_same(run):
    fixed = tsv([bottom_up_line(sample(1, count=36))], "fixed.tsv")
    assert "bottom-up-adaptive (a.tsv) and bottom-up-36 (fixed.tsv)" in run(tsv(LINES), fixed).err
    assert not Path("collection").exists()
    run(fixed).json()
    labelled = tsv(map(lxmert_line, ROWS), "lxmert.tsv")
    assert "--space bottom-up-36" in run(labelled).err
    assert run(labelled, "--space", "bottom-up-36").json()["photos"]["added"] == 3
    assert run(tsv([bottom_up_line(sample(2, width=16))]), "--space", "bottom-up-36").code == 1
    assert len(stored("collection")) == 4


def test_features_may_join_a_trained_collection_and_its_index_follows(run, trained):
    rows = tsv([lxmert_line(sample(7, width=tiny.SPACE.width))])
    assert "feature space" in run(rows, "-c", trained).err
    assert run(rows, "-c", trained, "--space", "toy").json()["searchable"]
    with Collection(trained) as collection:
        assert collection.manifest.publication.index.stop == collection.revision().next_id
        assert collection.counts().regions == 643


def test_an_index_that_fails_does_not_fail_an_import_whose_rows_are_stored(run, monkeypatch):
    def fail(*arguments, **options):
        raise OSError("No space left on device.")

    monkeypatch.setattr("service.operations.publishing.refresh_index", fail)
    outcome = run(tsv(LINES))
    assert outcome.json()["photos"]["added"] == 3 and "could not be updated: No space" in outcome.err


def test_pictures_can_be_given_later_without_new_ids(run):
    run(tsv(LINES)).json()
    tiny.draw_photo(Path("wrong/other.jpg"))
    assert run("a.tsv", "--images", "wrong").json()["photos"]["without_picture"]["count"] == 3
    tiny.draw_photo(Path("coco/val2014/COCO_val2014_000000000011.jpg"))
    tiny.draw_photo(Path("coco/000000000012.jpg"), size=(48, 32))
    tiny.draw_photo(Path("coco/13.png"), size=(64, 96))
    outcome = run("a.tsv", "--images", "coco")
    assert outcome.json()["photos"]["linked"] == 2
    assert "13.png is 64 x 96, and the boxes fit 96 x 64" in outcome.err
    assert run("a.tsv").json()["photos"]["unchanged"] == 3
    photos = [photo for photo, _ in stored("collection").values()]
    assert [(photo.id, photo.width) for photo in photos] == [(0, 96), (3, 96), (6, 96)]
    with Collection("collection") as collection:
        assert collection.local_file(photos[1]).samefile("coco/000000000012.jpg")
    assert "wordpatch relocate imported wrong" in run("a.tsv", "--images", "wrong").err


def test_each_folder_of_pictures_is_a_root_and_nothing_is_stored_twice(run):
    for split, row in (("train", ROWS[0]), ("val", ROWS[1])):
        tiny.draw_photo(Path(split, f"{row.key}.jpg"))
        run(tsv([vinvl_line(row)], f"{split}.tsv"), "--images", split).json()
    assert run("train.tsv", "val.tsv").json()["photos"]["unchanged"] == 2
    found = [(photo.root, photo.file, photo.width) for photo, _ in stored("collection").values()]
    assert found == [("train", "11.jpg", 96), ("val", "12.jpg", 96)]


def test_captions_match_by_coco_id(run):
    captions = tsv(["image,caption", "COCO_val2014_000000000011.jpg,A cat", "000000000099.jpg,A dog"], "c.csv")
    report = run(tsv(LINES), "--captions", captions).json()["captions"]
    assert (report["photos"], report["unmatched"]) == (1, 1)


def test_captions_that_turn_out_ambiguous_are_reported_and_fail_nothing(run):
    lines = [bottom_up_line(sample(key)) for key in ("a/1.jpg", "b/1.jpg")]
    report = run(tsv(lines), "--captions", tsv(["1.jpg,A cat"], "c.csv")).json()
    assert (report["photos"]["added"], report["captions"]["ambiguous_examples"]) == (2, ["1.jpg"])


def test_an_overlong_line_is_skipped_like_any_faulty_row(run, monkeypatch):
    monkeypatch.setattr("indexer.importing.tsv.MAX_LINE_BYTES", 1000)
    assert "line 1 is over the limit" in run(tsv(["9\t" + "x" * 2500, *LINES])).err
    report = run(tsv([*LINES[:2] * 3, "9\t" + "x" * 2500, LINES[2]])).json()["photos"]
    assert (report["added"], report["skipped"]["count"]) == (3, 1)
    assert "line 7, image 9: its line is over the limit" in report["skipped"]["listed"][0]


def test_a_new_collections_pictures_are_embedded_and_so_are_later_ones(run, tmp_path, monkeypatch):
    monkeypatch.setenv("WORDPATCH_EMBEDDER", save_siglip(tmp_path / "siglip"))
    picture = Image.open(tiny.draw_photo(Path("pictures/11.png"), size=(192, 128)))
    picture.resize((96, 64)).save("pictures/12.png")
    run(tsv(LINES), "--images", "pictures", "--embedder", "none", "-c", "plain").json()
    assert run("a.tsv", "--images", "pictures", "-c", "plain").json()["pictures"]["embedded"] == 0
    assert run(tsv(LINES[:1]), "--images", "pictures").json()["pictures"]["embedded"] == 1
    monkeypatch.setenv("WORDPATCH_EMBEDDER", "none")
    other = run(tsv(LINES), "--images", "pictures", "--embedder", save_siglip(tmp_path / "other", seed=1))
    assert (other.code, list(stored("collection"))) == (1, ["11"])
    assert run("a.tsv", "--images", "pictures").json()["pictures"]["embedded"] == 1
    large, small, missing = (regions.embeddings.get(IMAGE_TEXT) for _, regions in stored("collection").values())
    # The boxes fit 96 x 64, and cover the same things in a copy of any size.
    np.testing.assert_allclose(large.regions, small.regions, atol=0.03)
    assert missing is None


def test_openvqas_features_have_a_column_for_each_region(run):
    run(write_npz(Path("npz"), ROWS[0], x=ROWS[0].features.T)).json()
    assert np.array_equal(features_of(11), ROWS[0].features)


def test_npz_labels_are_unpickled_only_on_request(run):
    for row in ROWS:
        write_npz(Path("npz"), row)
    Path("npz/broken.npz").write_bytes(Path("npz/11.npz").read_bytes()[:200])
    outcome = run("npz")
    assert outcome.json()["photos"]["unlabelled"] == 3
    assert "--allow-pickle" in outcome.err
    assert "Skipped npz/broken.npz, image broken: it is cut short" in outcome.err
    assert run("npz", "--allow-pickle").json()["photos"]["replaced"] == 3
    assert run("npz").json()["photos"]["unchanged"] == 3
    photo, regions = stored("collection")["12"]
    assert (photo.width, photo.height, regions.labels) == (96, 64, ("cat", "dog", "bus"))
    assert np.array_equal(regions.features, ROWS[1].features)


@pytest.mark.parametrize("member", ["info", "x"])
def test_without_the_flag_no_pickle_runs(run, tmp_path, member):
    class Code:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    assert "--allow-pickle" in run(write_npz(Path("npz"), ROWS[0], **{member: Code()})).err
    assert not (tmp_path / "ran").exists()


def test_npz_files_of_one_name_are_told_apart_by_folder(run):
    for split in ("train", "val"):
        write_npz(Path("npz", split), ROWS[0])
    run("npz").json()
    assert list(stored("collection")) == ["train/11", "val/11"]


def test_the_class_head_labels_six_column_files(run):
    import torch

    from tests.indexer.vg_weights import CLASS_NAMES, hollow_state

    torch.save(hollow_state(), "weights.bin")
    row = sample(1, width=2048)
    row.features[[0, 1, 2, 2], [72, 0, 1600, 1599]] = [30, 30, 30, 20]  # The last region is mostly background.
    options = ["--weights", "weights.bin", "--vocabulary", tsv(CLASS_NAMES, "vg.txt")]
    assert "these are 8-d" in run(tsv(LINES), *options).err
    run(tsv([bottom_up_line(row)])).json()
    assert run("a.tsv", *options).json()["photos"]["replaced"] == 1
    _, regions = stored("collection")["1"]
    assert regions.labels == (CLASS_NAMES[72], CLASS_NAMES[0], CLASS_NAMES[1599])
    assert regions.confidences == pytest.approx([1, 1, 0], abs=1e-3)


@pytest.mark.parametrize(
    ("lines", "options", "message"),
    [
        ([], [], "a.tsv is empty"),
        (["a,b,c"], [], "have 1 tab-separated column,"),
        (['a\t{"objects": [{"rect": [0, 0, 1, 1]}]}'], [], "no 'feature'"),
        ([lxmert_line(replace(ROWS[0], classes=np.array([1, 2, 72])))], [], "up to 72, but the vocabulary has 4"),
        (LINES, ["missing.tsv"], "no file or folder at missing.tsv"),
        (LINES, ["--images", "missing"], "not a folder"),
        (LINES, ["--captions", "missing.json"], "no caption file"),
        (LINES, ["--captions", "other.csv"], "None of the captions matches a photo"),
        (LINES, ["--root", "a/b"], "cannot name a root"),
        (LINES, ["--embedder", "some/model"], "with --images"),
        (LINES, ["--images", "pictures", "--embedder", "./missing"], "cannot be loaded"),
        (LINES, ["--vocabulary", "missing.txt"], "missing.txt"),
    ],
)
def test_mistakes_are_explained_before_a_collection_is_made(run, lines, options, message):
    tsv(["image,caption", "dog.jpg,A dog"], "other.csv")
    tiny.draw_photo(Path("pictures/11.png"))
    outcome = run(tsv(lines), *options)
    assert outcome.code == 1
    assert message in outcome.err
    assert not Path("collection").exists()
