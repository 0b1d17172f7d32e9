"""Finding the record that makes a library crash its process.

After a crash the task runs again and tells its supervisor where it is. The batch in which it dies becomes a suspect
and next goes through that step row by row. A row that dies alone is condemned, and the next attempt passes over it.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple


class Spot(NamedTuple):
    step: str
    piece: int
    offset: int  # of the first row
    alone: bool = False  # one row, not a batch


@dataclass
class Trail:
    traced: bool = False
    crashes: set[Spot] = field(default_factory=set)  # a batch here is a suspect; a row, condemned
    tell: Callable[[str, object], None] | None = None

    @contextmanager
    def at(self, spot: Spot) -> Iterator[None]:
        if self.traced and self.tell:
            self.tell("spot", spot)
        yield
        if self.traced and self.tell:
            self.tell("spot", None)

    def reached(self, share: float) -> None:
        if self.tell:
            self.tell("share", share)
