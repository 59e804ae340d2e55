"""Finding a name in whichever Unicode form it was stored.

Keys hold a name as it was given. A name that is stored in the normal form is found by normalising the query,
and the others through a map in memory.
"""

import threading

from store.changes import Revision
from store.lmdb import codec
from store.lmdb.tables import Tables
from store.records import Name, normal_form


def normal_name(name: Name) -> Name:
    return normal_form(name[0]), normal_form(name[1])


class Spellings:
    """Takes read transactions only, since what it learns from one must not be rolled back."""

    def __init__(self) -> None:
        self._stored_as: dict[Name, set[Name]] = {}
        self._seen: Revision | None = None
        self._lock = threading.Lock()

    def resolve(self, tables: Tables, name: Name) -> Name:
        """The name as it is stored, or as it was given if no photo has it. An exact match comes first."""
        if "".join(name).isascii() or tables.has("names", codec.name_key(*name)):
            return name
        normal = normal_name(name)
        with self._lock:
            self._catch_up(tables)
            candidates = [normal, *sorted(self._stored_as.get(normal, ()))]
        return next((each for each in candidates if tables.has("names", codec.name_key(*each))), name)

    def under(self, tables: Tables, prefix: str) -> list[tuple[int, str, str]]:
        """The id, root and path of each photo whose path starts with `prefix`, in order of path."""
        prefix = normal_form(prefix)
        entries = dict(tables.rows_under("names", codec.path_prefix(prefix)))
        if not prefix.isascii():
            with self._lock:
                self._catch_up(tables)
                others = [names for (_, path), names in self._stored_as.items() if path.startswith(prefix)]
                keys = [codec.name_key(*name) for names in others for name in names]
            entries.update(row for key in keys for row in tables.rows_under("names", key))
        names = (codec.decode_name(entries[key]) for key in sorted(entries))
        return [name for name in names if normal_form(name[2]).startswith(prefix)]

    def _catch_up(self, tables: Tables) -> None:
        """Names that have gone stay in the map, so callers look each one up."""
        seen, now = self._seen, tables.revision()
        if seen is None:
            names = [codec.decode_name(entry)[1:] for _, entry in tables.rows("names")]
        elif now.position > seen.position:
            photos = [codec.decode_photo(*row) for row in tables.rows("photos", codec.number_key(seen.next_id))]
            moves = (change for change in tables.changes(seen.changes, now.changes) if change.kind == "moved")
            photos += filter(None, (tables.photo(change.ids.start) for change in moves))
            names = [(photo.root, photo.path) for photo in photos]
        else:
            return
        for name in names:
            if (normal := normal_name(name)) != name:
                self._stored_as.setdefault(normal, set()).add(name)
        self._seen = now
