"""What every kind of storage gives for a request."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from decant.formats.files import END

BLOCK_BYTES = 256 << 10


class Answer(NamedTuple):
    read: Callable[[int], bytes]  # at most so many bytes; none at the end
    size: int | None  # of the whole file
    version: str = ""
    # Whether the body starts where we asked. If not, it is the whole file, or whatever a proxy sends in its place.
    ranged: bool = True

    def blocks(self, limit: int = END) -> Iterator[bytes]:
        """Only the last is short. If the connection breaks, what arrived comes before the error."""
        parts, room = [], BLOCK_BYTES
        try:
            while limit and (data := self.read(min(room, limit))):
                parts.append(data)
                room, limit = room - len(data), limit - len(data)
                if not room:
                    yield b"".join(parts)
                    parts, room = [], BLOCK_BYTES
        except Exception:
            yield from [b"".join(parts)] if parts else ()
            raise
        yield from [b"".join(parts)] if parts else ()
