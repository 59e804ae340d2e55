"""python -m tools.fitting.carriers COLLECTION VOCABULARY

The texts are made from the captions of the collection's training photos, and from the vocabulary's names.
"""

import sys
from collections.abc import Sequence
from pathlib import Path

import torch

from indexer.vocabulary import read_vocabulary
from probe.data.splits import split_of
from probe.encoders.image_text.carriers import SHIPPED
from probe.encoders.image_text.tokens import TowerTokenizer
from probe.text.mentions import Mention
from store import Collection
from store.machine.hub import model_folder
from store.records import IMAGE_TEXT
from tools.fitting.carriers.fitting import WholePass, fit_carriers, whole_pass
from tools.fitting.carriers.texts import training_texts
from tools.fitting.carriers.tower import LayeredTower

LONGEST_TEXT = 20  # Tokens. A longer text computes every position.
_TEXTS, _TEXTS_PER_LENGTH = 16_000, 24


def carrier_count(length: int) -> int:
    """Chosen on the validation photos' captions and on short phrases."""
    return round(11.5 + 1.05 * length)


def passes_over(texts: Sequence[str], folder: Path, tower: LayeredTower, longest: int) -> dict[int, WholePass]:
    tokenizer, passes = TowerTokenizer.load(folder), {}
    windows = [tokenizer.window(Mention.alone(text), tower.shape.length) for text in texts]
    for length in range(longest + 1):
        if alike := [window for window in windows if len(window.ids) == length][:_TEXTS_PER_LENGTH]:
            passes[length] = whole_pass(tower, torch.as_tensor(tower.shape.padded(alike, tokenizer.pad)))
    return passes


def main(directory: Path, vocabulary: Path) -> None:
    with Collection(directory) as collection:
        folder = model_folder(collection.manifest.embeddings[IMAGE_TEXT].model)
        training = [photo for photo in collection.photos() if split_of(photo.identity) == "train"]
        captions = [text for photo in training for text in collection.captions(photo)]
    torch.manual_seed(0)
    texts, tower = training_texts(captions, read_vocabulary(vocabulary), folder, _TEXTS), LayeredTower(folder)
    carriers = fit_carriers(tower, passes_over(texts, folder, tower, LONGEST_TEXT), carrier_count)
    carriers.save(SHIPPED / f"{folder.name}.safetensors")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
