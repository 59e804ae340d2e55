"""COCO's captions JSON: `annotations`, joined to `images` by id."""

from indexer.captions.formats.document import Captioned, Document
from indexer.captions.names import coco_number


def recognises(document: Document) -> bool:
    return "images" in document.sections and isinstance(document.sections.get("annotations"), list)


def read(document: Document) -> Captioned:
    names = _file_names(document)
    # In COCO's own files, an id that `images` lacks still names a photo. In others it is only a row's number.
    ids_name_photos = all(name == image_id or str(coco_number(name)) == image_id for image_id, name in names.items())
    for number, annotation in enumerate(document.sections["annotations"], start=1):
        place = f"annotation {number}"
        image_id = document.name(annotation, "image_id", place)
        if "bbox" in annotation and "caption" not in annotation:
            raise document.error("it holds COCO's boxes. The captions are in a file such as captions_val2017.json")
        name = names.get(image_id) or (image_id if ids_name_photos else f"id {image_id}, which 'images' lacks")
        key = document.column if document.column and document.column in annotation else "caption"
        yield from ((name, text) for text in document.texts(document.field(annotation, key, place), place))


def _file_names(document: Document) -> dict[str, str]:
    """Each image's name by its id. An image that has nothing but an id is named by it."""
    names: dict[str, str] = {}
    if not isinstance(images := document.sections["images"] or [], list):
        raise document.error("'images' must be a list")
    for number, image in enumerate(images, start=1):
        place = f"image {number}"
        image_id, key = document.name(image, "id", place), document.photo_column or "file_name"
        if len(image) > 1 and key not in image:
            raise document.error(f"{place} has no '{key}'. Pass --photo-column with one of: {', '.join(image):.300}")
        name = document.name(image, key, place) if key in image else image_id
        if names.setdefault(image_id, name) != name:
            raise document.error(f"{names[image_id]} and {name} share the id {image_id}")
    return names
