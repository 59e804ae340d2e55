"""COCO's captions JSON: `annotations`, joined to `images` by id."""

from indexer.captions.formats.columns import SAMPLE_ROWS, photo_column, read_records
from indexer.captions.formats.document import Captioned, Document
from indexer.captions.names import coco_number, is_picture


def recognises(document: Document) -> bool:
    return isinstance(document.sections.get("annotations"), list)


def read(document: Document) -> Captioned:
    annotations = document.sections["annotations"]
    first = annotations[0] if annotations and isinstance(annotations[0], dict) else {}
    if "bbox" in first and "caption" not in first:
        raise document.error("it holds COCO's boxes. The captions are in a file such as captions_val2017.json")
    names = _file_names(document)
    if not names and first and any(is_picture(str(value)) for value in first.values()):
        yield from read_records(document, list(first), annotations)
        return
    # In COCO's own files, an id that `images` lacks still names a photo. In others it is only a row's number.
    ids_name_photos = all(name == image_id or str(coco_number(name)) == image_id for image_id, name in names.items())
    key = document.column if document.column and document.column in first else "caption"
    for number, annotation in enumerate(annotations, start=1):
        place = f"annotation {number}"
        image_id = document.name(document.field(annotation, "image_id", place), place)
        name = names.get(image_id) or (image_id if ids_name_photos else f"id {image_id}, which 'images' lacks")
        for caption in document.texts(document.field(annotation, key, place), place):
            yield name, caption


def _file_names(document: Document) -> dict[str, str]:
    """Each image's name by its id. If no image has a name, the ids are the names."""
    images = document.sections.get("images") or []
    if not isinstance(images, list):
        raise document.error("'images' must be a list")
    sample = [image for image in images[:SAMPLE_ROWS] if isinstance(image, dict)]
    keys = [key for key in {key: None for image in sample for key in image} if key != "id"]
    if "file_name" in keys and not document.photo_column:
        key: str | None = "file_name"
    else:
        keys = [key for key in keys if key != "flickr_url"]  # It names the same photo by Flickr's id.
        at = photo_column(document, keys, [[image.get(key) for key in keys] for image in sample]) if keys else None
        key = None if at is None else keys[at]
    names: dict[str, str] = {}
    for number, image in enumerate(images, start=1):
        place = f"image {number}"
        image_id = document.name(document.field(image, "id", place), place)
        name = document.name(document.field(image, key, place), place) if key else image_id
        if names.setdefault(image_id, name) != name:
            raise document.error(f"{names[image_id]} and {name} share the id {image_id}")
    return names
