"""How readers learn what has happened to a collection since they last looked."""

from dataclasses import dataclass
from typing import Literal

ChangeKind = Literal["removed", "attached", "moved", "dated"]


@dataclass(frozen=True)
class Change:
    """An entry of the change log. `ids` are one photo's patch ids, and `name` is an attached embedding's."""

    kind: ChangeKind
    ids: range
    name: str = ""


@dataclass(frozen=True)
class Revision:
    """Ids are handed out in order and changes to stored photos are logged, so two numbers say what is new.

    `removals` is the length of the change log, under the name that it has in format 1.
    """

    next_id: int
    removals: int

    @property
    def changes(self) -> int:
        return self.removals

    @property
    def position(self) -> int:
        """Grows with every new photo and every logged change."""
        return self.next_id + self.changes
