"""What the caption adds: the six figures, in other words and languages, and for other detectors and unseen names."""

import csv
from dataclasses import replace
from pathlib import Path

from benchmarks.quality.bench import Bench, copy_of, first_regions, held_out, is_unseen, percent
from benchmarks.quality.peer import TwoModelScript
from benchmarks.reporting import table
from indexer.vocabulary import DEFAULT_VOCABULARY, read_vocabulary
from probe.data.splits import position
from probe.evaluation.selection import held_out_pairs, pair_recall
from probe.model import recipe_module
from probe.published import shipped_probe
from probe.query_encoder import QueryEncoder
from probe.recipes.base import TrainingOptions
from probe.recipes.class_head import ClassHead
from probe.text.mentions import Mention
from store.boxes import overlaps
from store.progress import silent
from tools.fitting import shipping
from tools.fitting.suites import FIGURES, SuiteQuery, Wording

WORDNET = Path("/usr/share/wordnet/index.sense")  # From Debian's wordnet-sense-index.
# None of these words is in the standard suites or in the tasks that the probe was fitted on.
OTHER_WORDS = Wording(
    vague={
        "beast": "giraffe,zebra,elephant,cow,horse,sheep,bear",
        "critter": "dog,cat,bird",
        "craft": "airplane,boat",
        "ride": "bus,train,truck,motorcycle,bicycle",
        "treat": "cake,donut,pizza",
        "lunch": "sandwich,hot dog",
        "plaything": "kite,frisbee,teddy bear",
        "electronics": "laptop,cell phone,remote,tv",
        "deck": "surfboard,skateboard,snowboard",
    },
    verbs={
        "astride": "horse,motorcycle,bicycle",
        "balancing on": "skateboard,surfboard,snowboard,skis",
        "gripping": "tennis racket,baseball bat,umbrella,suitcase",
        "eating": "pizza,cake,sandwich,donut",
        "petting": "dog,elephant",
        "lying in": "bed",
    },
    people=("human", "individual"),
    nearness="close to",
    attributes=("wooden", "metal", "leather", "small", "large", "old", "baby", "striped", "open", "parked"),
)


def against_the_script(bench: Bench) -> None:
    peer, other = TwoModelScript(bench.engine.collection), bench.queries(wording=OTHER_WORDS)
    with held_out(bench.source, bench.instances, shipped_probe(bench.source.space)) as plain:
        searches = {
            "OWL-ViT, the word alone": peer.search(0),
            "Two-model script, w = 10": peer.search(10),
            "Two-model script, w = 20": peer.search(20),
            "wordpatch without embeddings": plain.search(),
            "wordpatch": bench.search(),
        }
        rows = [[name, *bench.figures(search)] for name, search in searches.items()]
        rows += [[f"wordpatch, context {weight}", *bench.figures(bench.search(context=weight))] for weight in (0, 2)]
        table(("Standard words", *FIGURES), rows)
        other = [query for query in other if query.suite != "kind"]
        table(("Other words", *FIGURES[2:]), [[name, *bench.figures(each, other)] for name, each in searches.items()])


def pairs(bench: Bench) -> None:
    chosen = held_out_pairs(bench.source, bench.engine.searcher().probe)
    probes = {
        "wordpatch without embeddings": shipped_probe(bench.source.space),
        "wordpatch": bench.engine.searcher().probe,
    }
    recalls = {name: pair_recall(bench.source, QueryEncoder(probe), chosen) for name, probe in probes.items()}
    rows = [
        [name, *(percent(found[kind]["1"]) for kind in ("instance_recall", "category_recall"))]
        for name, found in recalls.items()
    ]
    table((f"{len(chosen):,} pairs", "IR@1", "CR@1"), rows)


def languages(bench: Bench) -> None:
    with (Path(__file__).parent / "class-names.tsv").open(encoding="utf-8") as file:
        names = [row for row in csv.DictReader(file, delimiter="\t") if len(bench.truth.get(row["en"], ())) >= 10]
    codes = list(names[0])
    asked = [[SuiteQuery("kind", Mention.alone(row[code]), row["en"]) for row in names] for code in codes]
    table(
        (f"{len(names)} class names", *codes),
        [["kind P@10", *(bench.figures(bench.search(), each)[0] for each in asked)]],
    )


def other_detectors(bench: Bench) -> None:
    """OWL-ViT's features under another name, so that its class head is withheld, as a Faster R-CNN has none."""
    space, rows = replace(bench.source.space, detector="another"), []
    for name, change in (("With labels", None), ("Without labels", shipping.without_labels)):
        with copy_of(bench.source, lambda photo: not is_unseen(photo), change, space) as training:
            trained = recipe_module("context").fit(training, TrainingOptions(), silent)
        for when, probe in (("before `train`", None), ("after `train`", trained)):
            with held_out(bench.source, bench.instances, probe, change, space) as other:
                rows.append([f"{name}, {when}", *other.figures(other.search())])
    table(("No class head", *FIGURES), rows)


def unseen_names(bench: Bench) -> None:
    """A probe is fitted without a third of the classes: not in its lexicon, its tasks, or any caption that it reads."""
    withheld = frozenset(name for name in bench.truth if position(name) < 1 / 3 and name != "person")
    corpus = shipping.Corpus.read(bench.source, bench.instances, withheld)
    card, shipped = shipping.new_card(bench.source, corpus), bench.engine.searcher().probe
    texts = shipping.Texts(corpus, read_vocabulary(DEFAULT_VOCABULARY), WORDNET, card, silent)
    queries = [query for query in bench.queries("kind") if query.name in withheld]
    with held_out(
        bench.source, bench.instances, shipping.fit_model(card, corpus, texts, ClassHead.load(shipped.tensors))
    ) as other:
        searches = {
            "OWL-ViT, the word alone": TwoModelScript(bench.engine.collection).search(0),
            "wordpatch, fitted without them": other.search(),
            "wordpatch, as shipped": bench.search(),
        }
        rows = [[name, *bench.figures(search, queries)] for name, search in searches.items()]
    table((f"{len({query.name for query in queries})} withheld names", *FIGURES[:2]), rows)


def regions(bench: Bench) -> None:
    """With 36 regions a photo, and with all that the collection has."""
    with held_out(bench.source, bench.instances, change=first_regions(36)) as fewer:
        rows = [
            [
                max(len(photo.labels) for photo in each.engine.collection.photos()),
                *_reached(each),
                *each.figures(each.search()),
            ]
            for each in (fewer, bench)
        ]
    table(("Regions", "Boxes reached", "Bottles reached", *FIGURES), rows)


def _reached(bench: Bench) -> tuple[str, str]:
    """People's boxes that some region fits."""
    gallery = bench.engine.searcher().gallery
    fitted = {
        name: [fit >= 0.5 for p, boxes in photos.items() for fit in overlaps(boxes, gallery.boxes(p)).max(axis=1)]
        for name, photos in bench.truth.items()
    }
    every = [each for some in fitted.values() for each in some]
    return percent(sum(every) / len(every)), f"{sum(fitted['bottle'])} of {len(fitted['bottle'])}"
