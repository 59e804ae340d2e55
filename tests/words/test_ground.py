import numpy as np
import pytest
from scipy.spatial.distance import cosine

from probe.encoders.lookup.vector_files import read_vectors
from store import Collection
from tests.tiny import WORDS

QUICK = ["--units", 24, "--epochs", 6, "--batch-size", 64, "--learning-rate", 0.02]


def write_vectors(path, words, width=24, seed=0):
    vectors = np.random.default_rng(seed).normal(size=(len(words), width)).round(3)
    path.write_text("".join(f"{word} {' '.join(map(str, row))}\n" for word, row in zip(words, vectors, strict=True)))
    return vectors


def read(path):
    words, vectors = zip(*read_vectors(path), strict=True)
    return list(words), np.stack(vectors)


@pytest.fixture
def foreign(toy_template, tmp_path):
    """Captions in a second language, whose words end in -o."""
    with Collection(toy_template) as collection:
        rows = [(photo.path, text) for photo in collection.photos() for text in collection.captions(photo)]
    lines = (f"{path}#0\t{' '.join(word + 'o' for word in text.split())}\n" for path, text in rows)
    (tmp_path / "xx.token").write_text("".join(lines))
    return tmp_path / "xx.token"


def test_languages_share_one_linear_map_that_covers_the_whole_vocabulary(cli, toy_template, foreign, tmp_path):
    english = [*dict.fromkeys(WORDS), *(f"unseen{n}" for n in range(20)), ". . ."]
    textual = write_vectors(tmp_path / "en.txt", english)
    other = write_vectors(tmp_path / "xx.txt", [word + "o" for word in english[:-1]], seed=1)
    arguments = [f"en={tmp_path / 'en.txt'}", f"xx={tmp_path / 'xx.txt'}", "--captions", f"xx={foreign}", *QUICK]
    report = cli("words", "ground", *arguments, "-c", toy_template, "-o", tmp_path / "g.txt", "--json").json()
    assert all(language["explained"] > 0.01 for language in report["languages"]), report
    words, grounded = read(tmp_path / "g.en.txt")
    assert words == [*english[:-1], "._._."]
    assert (tmp_path / "g.en.txt").read_text().splitlines()[0] == f"{len(english)} 24"
    alignment = np.linalg.lstsq(textual, grounded)[0]
    assert np.abs(alignment - np.eye(24)).max() > 0.05
    assert textual @ alignment == pytest.approx(grounded, abs=1e-3)
    assert other @ alignment == pytest.approx(read(tmp_path / "g.xx.txt")[1], abs=1e-3)


def test_two_names_for_what_looks_alike_move_together(cli, toy_template, foreign, tmp_path):
    words = list(dict.fromkeys(WORDS))
    textual = write_vectors(tmp_path / "v.txt", [*words, *(word + "o" for word in words)], width=48)
    both = foreign.read_text() + foreign.read_text().replace("o ", " ").replace("o\n", "\n")
    foreign.write_text(both)
    arguments = [tmp_path / "v.txt", "--captions", foreign, "-c", toy_template, "-o", tmp_path / "g.txt", *QUICK]
    assert cli("words", "ground", *arguments).code == 0

    def likeness(vectors):
        rows = [words.index(word) for word in ("cat", "bus", "kite", "chair", "bird", "boat", "red", "blue")]
        return np.mean([1 - cosine(vectors[row], vectors[row + len(words)]) for row in rows])

    assert likeness(read(tmp_path / "g.txt")[1]) > likeness(textual) + 0.05


def test_an_encoder_is_grounded_for_the_words_asked_for_and_a_seed_repeats(cli, toy_template, tiny_bert, tmp_path):
    (tmp_path / "words.txt").write_text("zebra\r\n\r\n")
    arguments = [tiny_bert, "-c", toy_template, "--vocabulary", tmp_path / "words.txt", "--units", 8, "--epochs", 1]
    for name, seed in (("a.txt", 0), ("b.txt.gz", 0), ("c.txt", 1)):
        assert cli("words", "ground", *arguments, "--seed", seed, "-o", tmp_path / name).code == 0
    (words, a), (_, b), (_, c) = (read(tmp_path / name) for name in ("a.txt", "b.txt.gz", "c.txt"))
    assert {"zebra", "cat"} <= set(words)
    assert np.array_equal(a, b) and not np.array_equal(a, c)


def test_mistakes_are_named_and_write_nothing(cli, toy_template, foreign, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_vectors(tmp_path / "en.txt", WORDS)
    write_vectors(tmp_path / "narrow.txt", ["cato"], width=5)
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    for arguments, cause in [
        (["en.txt", "-o", "en.txt"], "overwrite"),
        (["en.txt", "-o", "absent/g.txt"], "folder that exists"),
        (["en.txt", "narrow.txt"], "its own language"),
        (["en=en.txt", "xx=narrow.txt"], "Only one language"),
        (["en=en.txt", "--captions", "xx=xx.token"], "one of the languages en"),
        (["narrow.txt"], "has no word"),
        (["en=en.txt", "xx=narrow.txt", "--captions", "xx=xx.token"], "one width"),
    ]:
        outcome = cli("words", "ground", *arguments, "-c", toy_template)
        assert outcome.code == 1 and cause in outcome.err
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before
