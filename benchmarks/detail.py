"""What `--detail auto` costs against `low`, in CPU time and stored bytes. The two take turns on each photo.

python -m benchmarks.detail FOLDER [FOLDER ...] [--photos 100]
"""

import argparse
import time
from pathlib import Path

import numpy as np

from benchmarks.reporting import hardware, table
from indexer.embedders import DEFAULT_EMBEDDER
from indexer.extractor import Extractor, ExtractorOptions, load_extractor
from indexer.pictures import open_picture


def costs(extractor: Extractor, file: Path) -> tuple[float, int, int]:
    """CPU seconds, regions, and the bytes of the features, embeddings and preview."""
    start = time.process_time()
    regions = extractor.extract(open_picture(file))
    embeddings = sum(each.regions.nbytes + each.photo.nbytes for each in regions.embeddings.values())
    return time.process_time() - start, len(regions), regions.features.nbytes + embeddings + len(regions.preview or b"")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--photos", type=int, default=100, help="How many of each folder, evenly spaced.")
    given, rows = parser.parse_args(), []
    auto = load_extractor(ExtractorOptions(embedder=DEFAULT_EMBEDDER), "cpu")
    low = Extractor(auto.detector, auto.embedders, "low")
    for folder in given.folders:
        files = sorted(folder.iterdir())
        files = files[:: max(len(files) // given.photos, 1)][: given.photos]
        costs(low, files[0])  # The first pass compiles kernels.
        one, tiled = np.mean([[costs(each, file) for each in (low, auto)] for file in files], axis=0)
        ratios = tiled / one
        rows.append([str(folder), f"{one[0]:.2f}", f"{ratios[0]:.2f}", f"{tiled[1]:.0f}", f"{ratios[2]:.2f}"])
    print(f"{hardware()}\n")
    table(("Photos", "low, CPU seconds", "auto, times that", "auto, regions", "auto, times low's bytes"), rows)


if __name__ == "__main__":
    main()
