"""The synthetic collections. Each release builds its own from the same regions, and a later run uses them again."""

import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from benchmarks.reporting import say
from benchmarks.speed import synthetic
from benchmarks.speed.marks import marked
from probe.published import load_published, shipped_for
from store import Collection
from store.index import publish
from wordpatch import Engine, teach

_CONCEPT_MARKS = 50
_BY_RELEASE = """
import sys
from pathlib import Path
from benchmarks import synthetic
from service.operations.publishing import refresh_index
from store import Collection
synthetic.grow(Collection(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))
with Collection(sys.argv[2]) as collection, collection.writer("benchmark") as writer:
    refresh_index(writer, "cpu")
"""


def environment_of(release: Path) -> dict[str, str]:
    return os.environ | {"PYTHONPATH": str(release), "PYTHONSAFEPATH": "1"}


def built_by_release(source: Collection, directory: Path, regions: int, release: Path) -> Path:
    if not directory.exists():
        say(f"Making {directory}")
        command = [sys.executable, "-c", _BY_RELEASE, str(source.directory), str(directory), str(regions)]
        subprocess.run(command, check=True, env=environment_of(release))
    return directory


def built(source: Collection, directory: Path, regions: int, concepts: Mapping[str, str], device: str) -> Path:
    """With today's shipped probe, and a concept for each of `concepts`' things."""
    if not directory.exists():
        say(f"Making {directory}")
        synthetic.grow(source, directory, regions)
    with Collection(directory) as collection:
        probe, taught = shipped_for(collection), {each.name for each in collection.concept_sets()}
        if probe and not (collection.manifest.publication and load_published(collection).card == probe.card):
            say(f"Indexing {directory}")
            with collection.writer("benchmark") as writer:
                publish(writer, probe, device)
    with Engine(directory, device) as engine:
        for name in concepts.keys() - taught:
            marks = marked(engine, concepts[name], _CONCEPT_MARKS)
            right, wrong = ([hit.id for hit, verdict in marks if verdict == side] for side in (True, False))
            teach(engine, name, f"a [{concepts[name]}]", right=right, wrong=wrong)
    return directory
