import json
import shutil

import pytest

from store import Collection
from tests.tiny import THINGS, draw_photo


@pytest.fixture(scope="session")
def detected_template(tmp_path_factory, tiny_owlvit, tiny_bert):
    """Made as a user would, with a detector, so that it can take uploads. Its probe uses the text tower."""
    from wordpatch import index, train

    folder = tmp_path_factory.mktemp("detected")
    for seed in range(40):
        draw_photo(folder / "photos" / f"{seed}.png", seed)
    (folder / "names.txt").write_text("\n".join(THINGS))
    index(folder / "collection", folder / "photos", weights=tiny_owlvit, vocabulary=folder / "names.txt", regions=4)
    with Collection(folder / "collection") as collection:
        rows = [{"file_name": photo.path, "text": " and ".join(photo.labels)} for photo in collection.photos()]
    (folder / "metadata.jsonl").write_text("\n".join(map(json.dumps, rows)))
    index(folder / "collection", folder / "photos", captions=folder / "metadata.jsonl")
    train(folder / "collection", encoder=tiny_bert)
    return folder / "collection"


@pytest.fixture
def detected(detected_template, tmp_path):
    return shutil.copytree(detected_template, tmp_path / "detected")
