import statistics

import numpy as np
import pytest
from PIL import Image
from scipy import stats
from scipy.spatial.distance import cosine

from probe.words import scores
from probe.words.benchmarks import RELATIONS

RNG = np.random.default_rng(0)
VECTORS = {f"w{n}": RNG.normal(size=6).round(3) + 0.5 for n in range(30)}
PAIRS = [(f"w{n}", f"w{(7 * n + 3) % 30}", int(RNG.integers(6))) for n in range(30)]


def write(path, rows):
    path.write_text("".join(" ".join(map(str, row)) + "\n" for row in rows))
    return path


def write_vectors(path, vectors):
    return write(path, ([word, *vector] for word, vector in vectors.items()))


def by_scipy(vectors, pairs):
    cosines = [round(1 - cosine(vectors[a], vectors[b]), 9) for a, b, _ in pairs]
    return pytest.approx(stats.spearmanr(cosines, [rating for *_, rating in pairs]).statistic, abs=1e-6)


@pytest.fixture
def files(tmp_path):
    return write_vectors(tmp_path / "v.txt", VECTORS), write(tmp_path / "pairs.txt", [*PAIRS, ("w1", "absent", 3)])


def test_spearman_agrees_with_scipy_whether_missing_words_are_skipped_or_filled(cli, files):
    (result,) = cli("words", "evaluate", *files, "--json").json()["results"]
    assert (result["metric"], result["covered"], result["total"]) == ("spearman", 30, 31)
    assert result["score"] == by_scipy(VECTORS, PAIRS)
    assert result["interval"][0] < result["score"] < result["interval"][1]
    (filled,) = cli("words", "evaluate", *files, "--missing", "mean", "--json").json()["results"]
    with_mean = VECTORS | {"absent": np.mean(list(VECTORS.values()), axis=0)}
    assert filled["score"] == by_scipy(with_mean, [*PAIRS, ("w1", "absent", 3)])
    assert (filled["covered"], filled["scored"]) == (30, 31)
    assert "30/31" in cli("words", "evaluate", *files).out


def test_the_interval_agrees_with_scipys_bootstrap():
    x, noise = np.random.default_rng(1).normal(size=(2, 80))
    reference = stats.bootstrap(
        (x, x + noise),
        lambda a, b: stats.spearmanr(a, b).statistic,
        paired=True,
        method="percentile",
        n_resamples=600,
        random_state=0,
    )
    interval = scores.spearman(x, x + noise, 2000, 0).interval
    assert interval == pytest.approx(tuple(reference.confidence_interval), abs=0.03)


def test_a_comparison_uses_the_items_that_all_cover(cli, files, tmp_path):
    fewer = {word: 2 * vector for word, vector in VECTORS.items() if word != "w0"}
    other = write_vectors(tmp_path / "other.txt", fewer)
    first, second = cli("words", "evaluate", *files, "--compare", other, "--json").json()["results"]
    assert first["score"] == second["score"] == by_scipy(VECTORS, [pair for pair in PAIRS if "w0" not in pair])
    assert [(each["covered"], each["covered_alone"]) for each in (first, second)] == [(28, 30), (28, 28)]
    assert second["difference_interval"] == [0, 0]


def test_purity_sums_over_clusters_not_classes(cli, tmp_path):
    # Over the clusters below, (3 + 2 + 2) / 10. Over the classes it would be (3 + 2 + 1) / 10.
    members = [(axis, label) for axis, labels in enumerate(["aaabb", "aac", "aa"]) for label in labels]
    vectors = {f"w{n}": np.eye(3)[axis] + 0.001 * n for n, (axis, _) in enumerate(members)}
    rows = [(f"w{n}", label) for n, (_, label) in enumerate(members)]
    files = write_vectors(tmp_path / "v.txt", vectors), write(tmp_path / "classes.txt", [*rows, ("absent", "d")])
    for clusterer in (*scores.CLUSTERERS, "best"):
        (result,) = cli("words", "evaluate", *files, "--clusterer", clusterer, "--json").json()["results"]
        assert (result["metric"], result["score"], result["covered"], result["total"]) == ("purity", 0.7, 10, 11)
        assert result["optimistic"] == (clusterer == "best")
    assert "optimistic" in cli("words", "evaluate", *files, "--clusterer", "best").out


def test_best_is_the_highest_of_six_and_row_order_does_not_matter(cli, files, tmp_path):
    rows = [(word, "abcd"[n % 4]) for n, word in enumerate(VECTORS)]

    def purity(rows, clusterer):
        arguments = files[0], write(tmp_path / "classes.txt", rows), "--clusterer", clusterer, "--json"
        return cli("words", "evaluate", *arguments).json()["results"][0]["score"]

    each = [purity(rows, clusterer) for clusterer in scores.CLUSTERERS]
    assert min(each) < max(each) == purity(rows, "best")
    assert purity(rows[::-1], "kmeans") == each[0]


def test_the_relation_profile_by_arithmetic(cli, tmp_path):
    nearest = [0.9, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.0]
    vectors = {"owl": (1, 0), "far": (-1, 0), "axe": (0, 1)}
    vectors |= {f"r{n}": (value, (1 - value**2) ** 0.5) for n, value in enumerate(nearest)}
    rows = [("owl-n", "bird", name, f"{word}-n") for n, name in enumerate(RELATIONS) for word in (f"r{n}", "far")]
    rows += [("axe-n", "tool", "coord", "far-n"), ("axe-n", "tool", "hyper", "absent-n")]
    files = write_vectors(tmp_path / "v.txt", vectors), write(tmp_path / "bless.txt", rows)
    (profile,) = cli("words", "evaluate", *files, "--plot", tmp_path / "p.png", "--json").json()["profiles"]
    assert (profile["concepts"], profile["covered"], profile["total"]) == (1, 17, 18)
    expected = [(value - statistics.mean(nearest)) / statistics.stdev(nearest) for value in nearest]
    assert [profile["relations"][name]["mean"] for name in RELATIONS] == pytest.approx(expected, abs=1e-5)
    assert Image.open(tmp_path / "p.png").format == "PNG"


def test_nothing_covered_has_no_score(cli, files, tmp_path):
    foreign = write(tmp_path / "foreign.txt", [("x", "y", 1), ("y", "z", 2)])
    (result,) = cli("words", "evaluate", files[0], foreign, "--json").json()["results"]
    assert (result["score"], result["interval"], result["covered"]) == (None, None, 0)


def test_mistakes_are_one_message(cli, files, tmp_path):
    for arguments, cause in [
        (["absent.txt", files[1]], "no file of vectors"),
        ([tmp_path, files[1]], "neither a collection"),
        ([*files, "--plot", "p.png"], "bless-relations"),
    ]:
        outcome = cli("words", "evaluate", *arguments)
        assert outcome.code == 1 and cause in outcome.err


def test_an_encoder_and_a_probe_read_each_word_alone(cli, tiny_bert, trained_template, tmp_path):
    from probe.encoders.specs import load_model
    from probe.published import load_published
    from probe.query_encoder import QueryEncoder
    from probe.text.mentions import Mention
    from store import Collection

    words = ["cat", "dog", "bus", "kite", "chair", "zebra"]
    pairs = [(a, b, (7 * n + len(b)) % 5) for n, a in enumerate(words) for b in words[:n]]
    file, mentions = write(tmp_path / "pairs.txt", [*pairs, ("cat", "ملك", 1)]), [Mention.alone(w) for w in words]
    encoded = [each.sequence.mean(axis=0) for each in load_model(tiny_bert).encode(mentions)]
    with Collection(trained_template) as collection:
        probed = QueryEncoder(load_published(collection), "cpu", "torch").encode(mentions).vectors
    results = cli("words", "evaluate", tiny_bert, file, "--compare", trained_template, "--json").json()["results"]
    for result, vectors in zip(results, (encoded, probed), strict=True):
        assert result["score"] == by_scipy(dict(zip(words, vectors, strict=True)), pairs)
        assert result["covered_alone"] == len(pairs)


def test_the_glove_subset_against_scipy(cli, data):
    glove, men = data / "words/vectors/glove50_4k.txt", data / "words/men/EN-MEN-TR-3k.txt"
    rows = [line.split() for line in glove.read_text(encoding="utf-8").splitlines()[1:]]
    vectors = {row[0]: np.array(row[1:], float) for row in rows}
    pairs = [(a, b, float(r)) for a, b, r in map(str.split, men.read_text().splitlines()) if {a, b} <= vectors.keys()]
    (result,) = cli("words", "evaluate", glove, men, "--json").json()["results"]
    assert (result["score"], result["covered"], result["measures"]) == (by_scipy(vectors, pairs), 828, "relatedness")
