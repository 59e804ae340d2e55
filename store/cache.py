"""Where files that can be made again are kept."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder(name: str) -> Path:
    folder = Path(os.environ.get("WORDPATCH_CACHE") or user_cache_path("wordpatch")) / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder
