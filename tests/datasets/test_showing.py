"""How answers are shown: in the terminal, on contact sheets and in notebooks."""

import copy
import io
import pickle
import sys

import numpy as np
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from PIL import Image
from typer.main import get_command

import wordpatch
from service.cli import app
from service.pictures import lettering
from service.pictures.sheet import draw_sheet
from store.errors import MissingExtraError, NotFoundError
from tests.datasets.world import add_photo, is_red, patches_of, publish_calibration


def test_every_field_of_a_query_is_an_option():
    fields = (wordpatch.SearchQuery.model_fields | wordpatch.PatchFilter.model_fields).keys()
    fields -= {"filter", "span", "checked"}  # On the command line, a mark carries its own check letters.
    assert fields <= {option.name for option in get_command(app).commands["search"].params}


def test_weak_evidence_is_not_called_nothing(cli, calibrated):
    publish_calibration(calibrated, {"slope": 1e-6, "intercept": -0.8})
    for command in ("search", "find"):
        said = cli(command, "cat", "-c", calibrated).out
        assert "The evidence for 'cat' is weak, at most 31%" in said
        assert "Nothing" not in said


def test_the_table_shows_probabilities_and_sets_unlikely_hits_apart(cli, calibrated_template):
    cats, options = patches_of(calibrated_template, "cat"), ["-c", calibrated_template, "--context", 0]
    likely, unlikely = cli("search", "a cat near a bus", *options, "-k", len(cats) + 2).out.split("Unlikely")
    assert likely.startswith("Looked for 'cat'")
    assert (likely.count("%"), unlikely.count("photos/"), "score" in likely) == (len(cats), 2, False)
    assert "Nothing is likely to be 'cat'" in cli("search", "cat", *options, "--label", "bus").out
    assert "likely to be 'a white [cat]'" in cli("search", "a white [cat]", *options, "--label", "bus").out
    nothing = cli("search", "cat", *options, "--label", "bus", "--min-probability", 0.6)
    assert nothing.out == "Nothing is at least 60% likely.\n"
    assert cli("search", "cat", *options, "--taken-from", 2020).out.splitlines() == [
        "The date filter left out 160 photos without a date.",
        "No patch matches.",
    ]
    marked = cli("search", "cat", *options, "--right", "0,1", "--right", 2, "--wrong", cats[5], "--json").json()
    assert {hit["id"] for hit in marked["patches"][:3]} == {0, 1, 2}
    assert "--right takes the ids" in cli("search", "cat", *options, "--right", "first").err


def test_the_table_says_when_the_probe_is_not_calibrated(cli, uncalibrated):
    said = cli("search", "cat", "-c", uncalibrated).out
    assert ("not calibrated" in said, "score" in said, "%" in said) == (True, True, False)


def test_a_hit_gives_its_crop_and_path_after_the_engine_has_closed(calibrated, tmp_path, monkeypatch):
    add_photo(calibrated, tmp_path / "extra", "a.jpg", [("cat", (10, 20, 40, 44))], orientation=6)
    monkeypatch.chdir(tmp_path)
    with wordpatch.Engine(calibrated.name) as engine:
        result = engine.search("cat", filter={"root": "extra"})
    monkeypatch.chdir("/")
    for hit in (result.patches[0], pickle.loads(pickle.dumps(result)).patches[0], copy.deepcopy(result.patches[0])):
        assert (hit.crop().size, is_red(hit.crop()), hit.photo().size) == ((30, 24), True, (60, 100))
        assert hit.photo_path == tmp_path / "extra/a.jpg"
    parsed = wordpatch.SearchResult.model_validate_json(result.model_dump_json())
    assert parsed == result
    assert str(tmp_path) not in result.model_dump_json() + repr(result)
    with pytest.raises(NotFoundError, match="stored_in"):
        parsed.patches[0].crop()
    assert is_red(Image.open(io.BytesIO(result._repr_png_())).crop((60, 100, 160, 180)))


def test_a_changed_photo_is_flagged_and_not_cropped(calibrated, tmp_path):
    (patch,) = add_photo(calibrated, tmp_path / "extra", "a.png", [("cat", (10, 20, 40, 44))])
    with wordpatch.Engine(calibrated) as engine:
        assert not engine.patch(patch).changed
        Image.new("RGB", (60, 100)).save(tmp_path / "extra/a.png")
        details = engine.patch(patch)
    assert (details.changed, details._repr_png_()) == (True, None)


def test_a_result_converts_to_a_data_frame(engine, monkeypatch):
    result = engine.search("cat", k=3)
    frame = result.to_dataframe()
    expected = [[hit.id, hit.box[2], hit.probability, str(hit.photo_path)] for hit in result.patches]
    assert frame[["id", "x2", "probability", "photo_path"]].values.tolist() == expected
    assert list(engine.search("cat", filter={"root": "absent"}).to_dataframe().columns) == list(frame.columns)
    assert set(wordpatch.find(engine, {"pet": "cat"}).to_dataframe()["name"]) == {"pet"}
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(MissingExtraError, match="pandas"):
        result.to_dataframe()


def test_a_title_is_drawn_in_an_installed_font_that_has_its_letters(tmp_path, monkeypatch):
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0)), pen.lineTo((0, 900)), pen.lineTo((1000, 900)), pen.lineTo((1000, 0)), pen.closePath()
    font = FontBuilder(1000)
    font.setupGlyphOrder([".notdef", "square"])
    font.setupCharacterMap({ord("猫"): "square"})
    font.setupGlyf({".notdef": TTGlyphPen(None).glyph(), "square": pen.glyph()})
    font.setupHorizontalMetrics({".notdef": (1000, 0), "square": (1000, 0)})
    font.setupHorizontalHeader(ascent=900, descent=-100)
    font.setupNameTable({"familyName": "Squares", "styleName": "Regular"})
    font.save(tmp_path / "squares.ttf")
    (tmp_path / "damaged.ttf").write_text("no font")
    monkeypatch.setattr(lettering, "_installed_fonts", lambda: sorted(map(str, tmp_path.iterdir())))
    lettering._font_file.cache_clear()
    ink = np.asarray(draw_sheet("猫猫 cat", []).convert("L")) < 128
    lettering._font_file.cache_clear()
    assert ink[14:26, 12:44].all()
    assert 0.1 < ink[14:26, 66:90].mean() < 0.7
