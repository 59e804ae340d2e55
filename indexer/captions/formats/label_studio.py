"""Label Studio's full JSON export: tasks, each with its `data` and the `annotations` that people typed."""

from typing import Any

from indexer.captions.formats.columns import photo_column
from indexer.captions.formats.document import Captioned, Document


def recognises(document: Document) -> bool:
    tasks = document.records
    return bool(tasks) and all(isinstance(task.get("data"), dict) and "annotations" in task for task in tasks)


def read(document: Document) -> Captioned:
    for number, task in enumerate(document.records, start=1):
        place, data = f"task {number}", task["data"]
        name = document.name(data, photo_column(document, list(data), [data]), place)
        kept = [each for each in _objects(task["annotations"]) if not each.get("was_cancelled")]
        for result in (result for each in kept for result in _objects(each.get("result"))):
            if result.get("type") == "textarea":
                yield from ((name, text) for text in document.texts(result.get("value"), place))


def _objects(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
