"""A few photos to try things on, taken from scikit-image's wheel so that nothing is downloaded."""

import shutil
from importlib.util import find_spec
from pathlib import Path

from store.errors import MissingExtraError
from store.machine.cache import cache_folder

_PHOTOS = ("chelsea.png", "astronaut.png", "camera.png", "coffee.png", "motorcycle_left.png", "rocket.jpg", "coins.png")


def sample_photos() -> Path:
    package = find_spec("skimage")
    if package is None or package.origin is None:
        raise MissingExtraError("The demo without a folder", "demo")
    folder = cache_folder("samples")
    for name in _PHOTOS:
        if (source := Path(package.origin).parent / "data" / name).is_file():
            shutil.copy2(source, folder / name)
    return folder
