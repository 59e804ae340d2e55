import threading
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from probe.words import catalogue
from probe.words.benchmarks import ColumnChoice, load_benchmarks
from store.errors import InvalidInputError, NotFoundError, TooLargeError, UnavailableError
from store.files import sha256

PAIRS = "cat\tdog\t7.5\nBär\tnan\t1\ncup\tmug\t9.25\n"
CLASSES = "cat,animal\ndog,animal\nbus,vehicle\nvan,vehicle\n"
SEVERAL = "a,b,mean,sd\ncat,dog,7,1\ncup,mug,9,2\n"


def load(tmp_path, text, encoding="utf-8", **columns):
    (tmp_path / "set.csv").write_bytes(text.encode(encoding))
    return load_benchmarks([str(tmp_path / "set.csv")], ColumnChoice(**columns))[0][0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        PAIRS,
        PAIRS.replace("\n", "\r"),
        PAIRS.replace("\t", " "),
        PAIRS.replace("\t", ", ").replace("\n", "\r\n,,\r\n"),
        "Ratings of 2024\n\nWord 1;Word 2;Score\n" + PAIRS.replace("\t", ";").replace(".", ","),
        "# A comment, with commas\n" + PAIRS.replace("\n", "\tn\tn\n"),
        ",word1,word2,sim\n0,cat,dog,7.5\n1,Bär,nan,1\n2,cup,mug,9.25\n3,,,\n",
        "cat-n dog-n 7.5\nBär-n nan-n 1\ncup-n mug-n 9.25",
    ],
)
def test_pairs_however_they_are_saved(tmp_path, text, encoding):
    found = load(tmp_path, text, encoding)
    assert (found.items, found.gold) == ([("cat", "dog"), ("Bär", "nan"), ("cup", "mug")], [7.5, 1, 9.25])
    assert found.measures == "unstated"


@pytest.mark.parametrize(
    "text",
    [
        CLASSES,
        "My nouns\nNOUN,CLASS\n" + CLASSES,
        CLASSES.replace("cat,animal", "cat,Animal."),
        "Wort,Kategorie\n" + CLASSES,
        "animal\tcat\nanimal\tdog\nanimal\t\nvehicle\tbus\nVehicle\tvan\n",
        "word,category,remarks\n" + CLASSES.replace("\n", ",checked\n"),
        "noun,class,frequency\n" + CLASSES.replace("\n", ",12\n"),
    ],
)
def test_classes_however_they_are_saved(tmp_path, text):
    found = load(tmp_path, text)
    assert found.items == [("cat",), ("dog",), ("bus",), ("van",)]
    assert found.gold == ["animal", "animal", "vehicle", "vehicle"]


def test_several_candidate_columns_are_never_guessed(tmp_path):
    with pytest.raises(InvalidInputError, match=r"3 \(mean\), 4 \(sd\).*--score-column"):
        load(tmp_path, SEVERAL)
    assert load(tmp_path, SEVERAL, score="Mean").gold == [7, 9]
    assert load(tmp_path, SEVERAL, score="4").gold == [1, 2]
    with pytest.raises(InvalidInputError, match="no such column"):
        load(tmp_path, SEVERAL, score="5")
    levels = "word,class1,class2\ncat,pet,live\ndog,pet,live\noak,tree,live\nbus,car,made\n"
    with pytest.raises(InvalidInputError, match="--class-column"):
        load(tmp_path, levels)
    assert load(tmp_path, levels, label="class2").gold == ["live", "live", "live", "made"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (PAIRS + "sun\tmoon\thigh\n", "line 4"),
        ("sun\tmoon\tn/a\n" + PAIRS, "line 1"),
        ("sun\tmoon\t#DIV/0!\n" + PAIRS, "line 1"),
        ("sun\tmoon\t７．５\n" + PAIRS, "line 1"),
        ("sun\tmoon\n" + PAIRS, "line 1"),
        ("a\tb\tscore\nsun\tmoon\thigh\n" + PAIRS, "line 2"),
        (CLASSES + "oak,\n", "line 5"),
        ("cat,dog\ncup,mug\n", "no column of scores"),
        ("word1,word2\ncat,dog\ncat,mug\ncup,dog\n", "no column of numbers"),
        (PAIRS + '"sun\nrise"\tmoon\t2\n', "line 4.*quote"),
        ("", "no rows"),
    ],
)
def test_a_bad_row_is_named(tmp_path, text, cause):
    with pytest.raises(InvalidInputError, match=cause):
        load(tmp_path, text)


def test_a_file_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("probe.words.columns.MAX_BYTES", 10)
    with pytest.raises(TooLargeError):
        load(tmp_path, PAIRS)


def test_published_files_read_at_their_published_sizes(data):
    found, skipped = load_benchmarks([str(data / "words")])
    entries = {entry.sha256: entry for entry in catalogue.catalogue()}
    last_of = {sha256(data / "words" / each.name): each for each in found}
    assert last_of.keys() == entries.keys() and len(skipped) == 2
    for checksum, each in last_of.items():
        assert (len(each.items), each.measures) == (int(entries[checksum].size), entries[checksum].measures)
    gold = {each.name.split("/")[1]: each.gold for each in found}
    assert gold["SimLex-999.txt"] == gold["EN-SIMLEX-999.txt"]
    assert gold["SimVerb-3500.txt"] == gold["EN-SimVerb-3500.txt"]
    classes = ["ap.csv", "bless.csv", "battig.csv", "concrete_nouns_categories.tbl", "essli-2008.csv"]
    assert [len(set(gold[name])) for name in classes] == [21, 17, 56, 6, 9]


def test_a_published_set_is_known_after_saving_it_again(data, tmp_path):
    header = "word1;word2;POS;SimLex999;c1;c2;q;usf;assoc;SD\n"
    text = header + (data / "words/simlex999/SimLex-999.txt").read_text().replace("\t", ";").replace(".", ",")
    found = load(tmp_path, text, "utf-16")
    assert (found.measures, found.gold[0]) == ("similarity", 1.58)
    assert load(tmp_path, text, score="4").measures == "similarity"
    assert load(tmp_path, text, score="c1").gold[0] == 2.72


def test_a_name_is_fetched_once_and_checked(tmp_path, monkeypatch):
    (tmp_path / "pairs").write_text(PAIRS, encoding="utf-8")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url, checksum = f"http://127.0.0.1:{server.server_port}", sha256(tmp_path / "pairs")
        good = catalogue.PublishedSet("good-1", "en", "similarity", "3", "3", "", checksum, f"{url}/pairs")
        entries = [good, replace(good, name="changed", sha256="0" * 64), replace(good, name="gone", url=f"{url}/no")]
        monkeypatch.setattr(catalogue, "catalogue", lambda: entries)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        try:
            assert load_benchmarks(["Good1"])[0][0].gold == [7.5, 1, 9.25]
            with pytest.raises(UnavailableError, match="checksum"):
                load_benchmarks(["changed"])
            with pytest.raises(UnavailableError, match="give the file's path"):
                load_benchmarks(["gone"])
            (tmp_path / "pairs").unlink()
            assert load_benchmarks(["good-1"])[0][0].name == "good-1"
        finally:
            server.shutdown()


def test_unknown_names():
    with pytest.raises(NotFoundError, match="words list"):
        load_benchmarks(["no-such-set"])
    with pytest.raises(InvalidInputError, match="your own file"):
        load_benchmarks(["esslli-2b"])
