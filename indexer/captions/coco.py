"""COCO's captions JSON: `annotations`, joined to `images` by id."""

from indexer.captions.document import Captioned, Document


def recognises(document: Document) -> bool:
    return isinstance(document.sections.get("annotations"), list)


def read(document: Document) -> Captioned:
    annotations, images = document.sections["annotations"], document.sections.get("images") or []
    if (
        annotations
        and isinstance(annotations[0], dict)
        and "bbox" in annotations[0]
        and "caption" not in annotations[0]
    ):
        raise document.error("it holds COCO's boxes. The captions are in a file such as captions_val2017.json")
    if not isinstance(images, list):
        raise document.error("'images' must be a list")
    names: dict[str, str] = {}
    for number, image in enumerate(images, start=1):
        place = f"image {number}"
        image_id = document.name(document.field(image, "id", place), place)
        name = document.name(image.get("file_name") or image_id, place)
        if names.setdefault(image_id, name) != name:
            raise document.error(f"{names[image_id]} and {name} share the id {image_id}")
    for number, annotation in enumerate(annotations, start=1):
        place = f"annotation {number}"
        image_id = document.name(document.field(annotation, "image_id", place), place)
        for caption in document.texts(document.field(annotation, "caption", place), place):
            yield names.get(image_id, image_id), caption
