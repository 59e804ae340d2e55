"""Changing the table of excluded photos and folders within a writer's transaction."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from store.lmdb import codec
from store.lmdb.editing import Editor
from store.lmdb.spellings import normal_name
from store.records import WHOLE_ROOT, Exclusion, Name


def put(editor: Editor, exclusion: Exclusion) -> None:
    editor.put("excluded", _key(exclusion), codec.encode_exclusion(exclusion))


def delete(editor: Editor, exclusion: Exclusion) -> None:
    editor.delete("excluded", _key(exclusion))


def exclude_folder(editor: Editor, folder: Name) -> None:
    """Photos of it that were asked back, and have not yet returned, stay out after all."""
    for each in editor.exclusions():
        if each.readmitted and _lies_in(each.name, [folder]):
            put(editor, replace(each, readmitted=False))
    put(editor, Exclusion(*folder))


def readmit(editor: Editor, names: Iterable[Name]) -> int:
    """A photo's row stays until it returns, if it has captions or has to get past an excluded folder."""
    wanted = set(map(normal_name, names))
    excluded = [each for each in editor.exclusions() if not each.readmitted]
    named = {each for each in excluded if wanted.intersection(map(normal_name, each.names))}
    folders = [name for each in named if each.is_folder for name in each.names]
    chosen = {_key(each): each for each in excluded if each in named or _lies_in(each.name, folders)}
    other_folders = any(each.is_folder and _key(each) not in chosen for each in excluded)
    for each in chosen.values():
        if not each.is_folder and (each.captions or other_folders):
            put(editor, replace(each, readmitted=True))
        else:
            delete(editor, each)
    return sum(not each.is_folder for each in chosen.values())


def _lies_in(name: Name, folders: Sequence[Name]) -> bool:
    root, path = normal_name(name)
    return any(root == at and (top == WHOLE_ROOT or path.startswith(top)) for at, top in map(normal_name, folders))


def _key(exclusion: Exclusion) -> bytes:
    return codec.name_key(*normal_name(exclusion.name)) + codec.number_key(exclusion.id)
