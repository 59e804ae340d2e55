"""Indexing with both models against a plain float32 loop over them, and the cost of a first page of crops.

    python -m benchmarks.indexing PHOTOS

PHOTOS is a folder of small JPEGs, such as COCO's. The large files are made from them. Each instruction set runs in a
process of its own, since the libraries choose theirs as they load.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageChops

from benchmarks.reporting import hardware, say, spread, table
from indexer.embedders import DEFAULT_EMBEDDER
from indexer.extractor import ExtractorOptions, detect_sources, load_extractor
from indexer.sources.files import Source
from indexer.vocabulary import DEFAULT_VOCABULARY, read_vocabulary
from service.pictures.crops import as_jpeg, crop
from store import Collection
from store.machine.hub import model_folder

SMALL = "480 px JPEG"
LARGE = {
    "12 MP JPEG": ("jpg", (4032, 3024), {"quality": 92}),
    "48 MP HEIC": ("heic", (8064, 6048), {"quality": 60, "enc_params": {"preset": "ultrafast"}}),
}
INSTRUCTIONS = {
    "all": {},
    "vnni": {"ONEDNN_MAX_CPU_ISA": "AVX512_CORE_VNNI"},
    "avx2": {"ONEDNN_MAX_CPU_ISA": "AVX2", "ATEN_CPU_CAPABILITY": "avx2", "MKL_ENABLE_INSTRUCTIONS": "AVX2"},
}
# wordpatch turns OpenMP's spinning off for the whole process. The plain loop gets the default that it would have alone.
SPINNING = {"GOMP_SPINCOUNT": "300000"}
NAMES = {"all": "All", "vnni": "VNNI, no bfloat16", "avx2": "AVX2 alone"}
PAGE, TILE = 30, 320
_PLAIN_REGIONS = 64


class PlainLoop:
    """OWL-ViT for regions and SigLIP 2 for the whole photo, through transformers. It makes no previews."""

    def __init__(self) -> None:
        import torch
        import transformers

        from indexer.detectors.owlvit import DEFAULT_WEIGHTS

        siglip = model_folder(DEFAULT_EMBEDDER)
        self._owlvit: Any = transformers.OwlViTForObjectDetection.from_pretrained(model_folder(DEFAULT_WEIGHTS))
        self._siglip: Any = transformers.SiglipVisionModel.from_pretrained(siglip)
        self._for_owlvit = transformers.OwlViTImageProcessor(size={"height": 768, "width": 768}, do_center_crop=False)
        self._for_siglip = transformers.SiglipImageProcessor.from_pretrained(siglip)
        # Prompts are embedded before any timing, and only their number affects it.
        self._prompts = torch.randn(1, len(read_vocabulary(DEFAULT_VOCABULARY)), self._owlvit.config.projection_dim)

    def index(self, files: Sequence[Path]) -> list[tuple[np.ndarray, np.ndarray]]:
        import torch
        from torchvision.ops import box_convert, nms

        results = []
        with torch.inference_mode():
            for file in files:
                image = Image.open(file).convert("RGB")
                grid = self._owlvit.image_embedder(self._for_owlvit(image, return_tensors="pt").pixel_values)[0]
                tokens = grid.flatten(1, 2)
                scores = self._owlvit.class_predictor(tokens, self._prompts)[0][0].max(dim=1).values
                boxes = box_convert(self._owlvit.box_predictor(tokens, grid)[0], "cxcywh", "xyxy")
                whole = self._siglip(self._for_siglip(image, return_tensors="pt").pixel_values).pooler_output
                results.append((tokens[0, nms(boxes, scores, 0.7)[:_PLAIN_REGIONS]].numpy(), whole.numpy()))
        return results


def enlarged(photo: Path, kind: str, folder: Path, copies: int) -> list[str]:
    """With grain, without which an enlarged photo would be far quicker to decode than a camera's."""
    suffix, size, options = LARGE[kind]
    grain = Image.effect_noise((size[0] // 2, size[1] // 2), 4).resize(size, Image.Resampling.BILINEAR).convert("RGB")
    image = ImageChops.add(Image.open(photo).convert("RGB").resize(size), grain, offset=-128)
    image.save(folder / f"large.{suffix}", **options)
    return [str(folder / f"large.{suffix}")] * copies


def seconds(work: Callable[[], object], clock: Callable[[], float]) -> float:
    start = clock()
    work()
    return clock() - start


def measure(kinds: dict[str, list[str]], rounds: int, cpu_time: bool) -> dict[str, dict[str, Any]]:
    extractor, plain = load_extractor(ExtractorOptions(embedder=DEFAULT_EMBEDDER), "cpu"), PlainLoop()
    clock, results = time.process_time if cpu_time else time.perf_counter, {}

    def ours(files: Sequence[Path], collection: Collection) -> None:
        with collection.writer("benchmark") as writer:
            sources = [Source(writer.add_root(file.parent), file.name, str(file)) for file in files]
            writer.put([outcome for outcome in detect_sources(extractor, sources) if isinstance(outcome, tuple)])

    for kind, names in kinds.items():
        with tempfile.TemporaryDirectory() as folder, Collection.create(folder, extractor.space) as collection:
            with collection.writer("benchmark") as writer:
                extractor.declare(writer)
            files, loops = list(map(Path, names)), (plain.index, partial(ours, collection=collection))
            if not results:
                for loop in loops:
                    loop(files[:1])
            times = [[seconds(partial(loop, files), clock) / len(files) for loop in loops] for _ in range(rounds)]
            results[kind] = {"times": times, **first_page(collection)}
    return results


def first_page(collection: Collection) -> dict[str, float]:
    """Nothing of a preview is kept in memory, so patches of a few photos cost as much as those of thirty."""
    photos = list(collection.photos())
    ids = islice(cycle(patch_id for photo in photos for patch_id in photo.patch_ids), PAGE)
    patches = [collection.patch(patch_id) for patch_id in ids]
    page = seconds(lambda: [as_jpeg(crop(collection, patch, TILE)) for patch in patches], time.process_time)
    return {
        "page": page,
        "bytes": sum(file.stat().st_size for file in collection.directory.glob("previews/*/*")) / len(photos),
    }


def measure_apart(instructions: str, *arguments: object) -> dict[str, dict[str, Any]]:
    say(f"Instructions: {NAMES[instructions]}")
    command = [sys.executable, "-m", "benchmarks.indexing", ".", "--measure", json.dumps(arguments)]
    return json.loads(subprocess.check_output(command, env=os.environ | SPINNING | INSTRUCTIONS[instructions]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--count", type=int, default=8, help="small photos in a round; half as many large ones")
    parser.add_argument("--instructions", nargs="+", choices=INSTRUCTIONS, default=list(INSTRUCTIONS))
    parser.add_argument("--large", nargs="*", choices=LARGE, default=list(LARGE))
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine, with OMP_NUM_THREADS=1")
    parser.add_argument("--measure", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        print(json.dumps(measure(*json.loads(options.measure))))
        return
    small, rows, pages = sorted(options.photos.resolve().glob("*.jpg"))[: options.count], [], []
    with tempfile.TemporaryDirectory() as folder:
        large = {kind: enlarged(small[0], kind, Path(folder), max(options.count // 2, 1)) for kind in options.large}
        for instructions in options.instructions:
            kinds = {SMALL: list(map(str, small))} | (large if instructions == "all" else {})
            for kind, result in measure_apart(instructions, kinds, options.rounds, options.cpu_time).items():
                plain, ours = 1000 * np.array(result["times"]).T
                rows.append((NAMES[instructions], kind, spread(ours, 0), spread(plain, 0), spread(plain / ours)))
                if instructions == "all":
                    pages.append((kind, f"{result['page']:.2f}", f"{result['bytes'] / 1000:.0f}"))
    unit = "CPU ms" if options.cpu_time else "ms"
    print(f"{hardware()}\n")
    table(["Instructions", "Photos", f"wordpatch, {unit} a photo", f"Plain, {unit} a photo", "Times faster"], rows)
    table(["Photos", f"First page of {PAGE} crops, CPU seconds", "Preview, KB a photo"], pages)


if __name__ == "__main__":
    main()
