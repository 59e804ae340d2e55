"""Small random models and made-up collections, built offline."""

import hashlib
import string

import numpy as np
from PIL import Image, ImageDraw

from store import Collection, FeatureSpace, Photo, Regions

SPACE = FeatureSpace("toy", "none", "", 32)
THINGS = ["cat", "dog", "bus", "kite", "hot dog", "chair", "bird", "boat"]
COLOURS = {"red": (220, 40, 40), "green": (40, 170, 70), "blue": (50, 80, 220), "yellow": (235, 200, 40)}
WORDS = [*" ".join(THINGS).split(), *COLOURS, *["a", "an", "the", "photo", "of", "and", "near", "on", "with"]]


def save_tokenizer(folder, longest):
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors
    from transformers import PreTrainedTokenizerFast

    letters = string.ascii_lowercase + string.digits
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[MASK]", *WORDS, *letters, *(f"##{c}" for c in letters), *",.", "[SEP]"]
    vocabulary = {piece: number for number, piece in enumerate(dict.fromkeys(pieces))}
    tokenizer = Tokenizer(models.WordPiece(vocabulary, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    ends = [(name, vocabulary[name]) for name in ("[CLS]", "[SEP]")]
    tokenizer.post_processor = processors.TemplateProcessing(single="[CLS] $A [SEP]", special_tokens=ends)
    special = {f"{name}_token": f"[{name.upper()}]" for name in ("pad", "unk", "cls", "sep", "mask")}
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, model_max_length=longest, **special).save_pretrained(folder)
    return len(vocabulary)


def save_bert(folder):
    import torch
    from transformers import BertConfig, BertModel

    torch.manual_seed(0)
    sizes = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 3, "num_attention_heads": 2}
    config = BertConfig(
        vocab_size=save_tokenizer(folder, 48), max_position_embeddings=48, initializer_range=0.08, **sizes
    )
    model = BertModel(config)
    model.embeddings.position_embeddings.weight.data *= 0.1
    model.save_pretrained(folder)
    return str(folder)


def save_owlvit(folder):
    import torch
    from transformers import OwlViTConfig, OwlViTForObjectDetection

    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
    text = sizes | {"vocab_size": save_tokenizer(folder, 16), "bos_token_id": 2, "eos_token_id": 3}
    vision = sizes | {"image_size": 64, "patch_size": 16}
    model = OwlViTForObjectDetection(OwlViTConfig(text_config=text, vision_config=vision, projection_dim=32))
    for head in (model.box_head, model.class_head):
        for parameter in head.parameters():
            torch.nn.init.normal_(parameter, std=0.1)
    model.save_pretrained(folder)
    return str(folder)


def draw_photo(path, seed=0, size=(96, 64)):
    """A few coloured rectangles that differ with the seed."""
    rng = np.random.default_rng(seed)
    image = Image.new("RGB", size, tuple(rng.integers(0, 256, 3).tolist()))
    for _ in range(4):
        x, y = rng.integers(0, size[0] - 20), rng.integers(0, size[1] - 20)
        ImageDraw.Draw(image).rectangle([x, y, x + 20, y + 20], tuple(rng.integers(0, 256, 3).tolist()))
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path)
    return path


def random_regions(seed, count=4, width=SPACE.width):
    """Boxes side by side, so that none overlaps another."""
    rng = np.random.default_rng(seed)
    boxes = np.array([[24 * n, 8, 24 * n + 22, 56] for n in range(count)], np.float32).reshape(count, 4)
    labels = tuple(THINGS[n] for n in rng.integers(0, len(THINGS), count))
    return Regions(boxes, rng.uniform(0.1, 1, count).astype("f4"), labels, rng.normal(size=(count, width)).astype("f2"))


def make_toy_collection(directory, pictures, photos=160, labelled=True):
    """A world that can be learned: a region's feature is its thing plus its colour, and the captions name both.

    Photo n is `day/n.png` or `night/n.png` under the root `photos`, with four regions drawn in their colours.
    """
    meanings = dict(zip([*THINGS, *COLOURS], np.random.default_rng(0).normal(size=(12, SPACE.width)), strict=True))
    entries, captions = [], []
    for number in range(photos):
        rng = np.random.default_rng(number + 1)
        things, colours = rng.choice(THINGS, 4, replace=False).tolist(), rng.choice(list(COLOURS), 4).tolist()
        noise = random_regions(number)
        features = np.array([meanings[t] + 0.7 * meanings[c] for t, c in zip(things, colours, strict=True)])
        path = f"{'night' if number % 4 == 0 else 'day'}/{number}.png"
        image = Image.new("RGB", (96, 64), "white")
        for box, colour in zip(noise.boxes.tolist(), colours, strict=True):
            ImageDraw.Draw(image).rectangle(box, COLOURS[colour])
        (pictures / path).parent.mkdir(parents=True, exist_ok=True)
        image.save(pictures / path)
        photo = Photo("photos", path, 96, 64, path)
        labels = tuple(things) if labelled else ("",) * 4
        entries.append((photo, Regions(noise.boxes, noise.confidences, labels, features + 0.2 * noise.features)))
        named = [f"a {colour} {thing}" for thing, colour in zip(things, colours, strict=True)]
        captions.append((photo, [f"{named[0]} near {named[1]}", f"a photo of {named[2]}", named[0]]))
    with Collection.create(directory, SPACE) as collection, collection.writer("test") as writer:
        writer.add_root(pictures, "photos")
        writer.put(entries)
        writer.add_captions(captions)
    return directory


def fingerprint(file):
    """As every release has stored it."""
    status = file.stat()
    return f"{status.st_size}:{status.st_mtime_ns}:{hashlib.sha256(file.read_bytes()).hexdigest()[:32]}"
