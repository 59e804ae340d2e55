"""Label Studio's full JSON export: tasks, each with its `data` and the `annotations` that people typed."""

from typing import Any

from indexer.captions.formats.columns import no_photo_column, photo_column
from indexer.captions.formats.document import Captioned, Document


def recognises(document: Document) -> bool:
    tasks = document.values[0] if len(document.values) == 1 else None
    return isinstance(tasks, list) and bool(tasks) and all(map(_is_task, tasks))


def read(document: Document) -> Captioned:
    for number, task in enumerate(document.values[0], start=1):
        place, keys, values = f"task {number}", list(task["data"]), list(task["data"].values())
        if (name_at := photo_column(document, keys, [values])) is None:
            raise no_photo_column(document, keys)
        kept = [each for each in _objects(task["annotations"]) if not each.get("was_cancelled")]
        for result in (result for each in kept for result in _objects(each.get("result"))):
            if result.get("type") == "textarea":
                for caption in document.texts(result.get("value"), place):
                    yield document.name(values[name_at], place), caption


def _is_task(task: Any) -> bool:
    return isinstance(task, dict) and isinstance(task.get("data"), dict) and "annotations" in task


def _objects(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
