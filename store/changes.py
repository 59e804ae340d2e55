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

    @property
    def removed(self) -> range:
        """The patch ids that it took away."""
        return self.ids if self.kind == "removed" else range(0)


@dataclass(frozen=True)
class Revision:
    """Ids are handed out in order and changes to stored photos are logged, so two numbers say what is new."""

    next_id: int
    changes: int  # The length of the change log.

    @property
    def position(self) -> int:
        """Grows with every new photo and every logged change."""
        return self.next_id + self.changes
