"""Karpathy's dataset_coco.json and its Flickr siblings: `images`, each with its `sentences`."""

from indexer.captions.formats.document import Captioned, Document


def recognises(document: Document) -> bool:
    images = document.sections.get("images")
    return isinstance(images, list) and any(isinstance(image, dict) and "sentences" in image for image in images)


def read(document: Document) -> Captioned:
    for number, image in enumerate(document.sections["images"], start=1):
        place = f"image {number}"
        name = document.name(image, "filename", place)
        folder, sentences = str(image.get("filepath") or "").strip(), image.get("sentences") or []
        for sentence in sentences if isinstance(sentences, list) else [sentences]:
            for caption in document.texts(document.field(sentence, "raw", f"a sentence of {name}"), place):
                yield f"{folder}/{name}" if folder else name, caption
