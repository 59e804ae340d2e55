"""Whether two paths with one file name and different folders can mean the same photo.

They do when a tool has copied the photo: /data/upload/4/dog.png for images/dog.png. They do not when two folders
each have a file of that name: val/1.jpg and train/1.jpg.
"""

import re
from collections.abc import Container

Parts = tuple[str, ...]

# Folders that say nothing about which photos are in them.
_GENERIC = re.compile(r"(jpeg|raw_?|all_?)?(images?|imgs?|photos?|pictures?|pics?|data(set)?|files|media|uploads?)")
_SPLIT = re.compile(r"train(ing)?|val(id(ation)?)?|test(ing)?|dev")
# What cameras and scripts call their files, in every folder anew: 1, IMG_0001, DSCF0001, frame-12.
_COUNTER = re.compile(r"[^\W\d]{0,10}[-_ ]?\(?\d+\)?")
_HASH_OR_TIME = re.compile(r"(?<![\da-f])(?!00)(?=[a-f]*\d)[\da-f]{8}")


def is_unique_name(stem: str) -> bool:
    """A name with a hash, a long id or a timestamp means one photo wherever it lies."""
    return bool(_HASH_OR_TIME.search(stem))


def could_be_same_folder(name: Parts, from_elsewhere: bool, path: Parts, tops: Parts, known: Container[Parts]) -> bool:
    """`name` and `path` end in the same stem. `tops` name the folder above `path`; `known` has all photos' folders."""
    stem = name[-1]
    if is_unique_name(stem):
        return True
    while name and path and name[-1] == path[-1]:
        name, path = name[:-1], path[:-1]
    if not name:
        return True
    theirs, ours = name[-1], path[-1:] or tops
    if any(_series(theirs) == _series(folder) for folder in ours):
        return False
    is_known = any((*parent, theirs) in known for parent in (path, path[:-1]))
    if (is_known and not _GENERIC.fullmatch(theirs)) or any(top in name[:-1] for top in tops):
        return False  # The name leads to another place among these photos' own folders.
    return not path or bool(_GENERIC.fullmatch(path[-1])) or (from_elsewhere and not _COUNTER.fullmatch(stem))


def _series(folder: str) -> str:
    """The same for train and val, for 2019 and 2020, and for day1 and day2."""
    return re.sub(r"\d+", lambda digits: "<year>" if len(digits[0]) == 4 else "<n>", _SPLIT.sub("<split>", folder))
