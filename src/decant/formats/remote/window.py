"""A remote file that readers can seek in: one long request runs ahead of them, and short ones fetch the rest."""

import io
import queue
import threading
from collections import deque
from contextlib import suppress
from errno import EINVAL
from typing import Any

from decant.formats.files import WINDOW_BYTES, InputFile, Source
from decant.formats.remote.answers import BLOCK_BYTES
from decant.formats.remote.transfer import Transfer

AHEAD_BYTES = 32 << 20
_LONGEST_SHORT_REQUEST = WINDOW_BYTES // 2


class RemoteSource(Source):
    def __init__(self, file: InputFile) -> None:
        self._window = _Window(Transfer(file))
        super().__init__(file, self._window)

    def expect(self, start: int, stop: int, window: int = WINDOW_BYTES) -> None:
        self._window.expect(range(start, stop), window)


class _Feed:
    """A thread that downloads while the reader computes."""

    def __init__(self, transfer: Transfer, start: int, stop: int) -> None:
        self.at = start  # where the next block starts
        self._blocks: queue.Queue[bytes | Exception] = queue.Queue(AHEAD_BYTES // BLOCK_BYTES)
        self._stopped = threading.Event()
        threading.Thread(target=self._download, args=(transfer, start, stop), daemon=True).start()

    def next_block(self) -> bytes:
        """Empty at the end."""
        block = self._blocks.get()
        if isinstance(block, Exception) or not block:
            self._blocks.put(block)  # for any later call
        if isinstance(block, Exception):
            raise block
        self.at += len(block)
        return block

    def close(self) -> None:
        self._stopped.set()
        with suppress(queue.Empty):
            while True:
                self._blocks.get_nowait()

    def _download(self, transfer: Transfer, start: int, stop: int) -> None:
        try:
            for block in transfer.blocks(start, stop, self._stopped):
                self._blocks.put(block)
            self._blocks.put(b"")
        except Exception as error:
            self._blocks.put(error)


class _Window(io.RawIOBase):
    """Holds the blocks that arrived last."""

    def __init__(self, transfer: Transfer) -> None:
        self._transfer = transfer
        self._at = 0
        self._blocks: deque[tuple[int, bytes]] = deque()
        self._held, self._room = 0, WINDOW_BYTES
        self._expected = range(0)
        self._feed: _Feed | None = None
        self._last_request = range(0)

    def expect(self, span: range, room: int) -> None:
        self._stop_feed()
        self._expected, self._room = span, room

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        offset += self._transfer.find_size() if whence == io.SEEK_END else self._at if whence == io.SEEK_CUR else 0
        if offset < 0:
            raise OSError(EINVAL, "Invalid argument")
        self._at = offset
        return offset

    def readinto(self, buffer: Any) -> int:
        while self._at < self._transfer.size:
            for start, block in reversed(self._blocks):
                if start <= self._at < start + len(block):
                    data = memoryview(block)[self._at - start :][: len(buffer)]
                    buffer[: len(data)] = data
                    self._at += len(data)
                    return len(data)
            if self._at in self._expected:
                self._follow_feed()
            else:
                self._request(len(buffer))
        return 0

    def close(self) -> None:
        self._stop_feed()
        self._blocks.clear()
        super().close()

    def _follow_feed(self) -> None:
        if self._feed is None or self._at < self._feed.at:
            self._stop_feed()
            self._feed = _Feed(self._transfer, self._at, self._expected.stop)
        self._hold(self._feed.at, self._feed.next_block())

    def _request(self, wanted: int) -> None:
        """Requests grow while they follow one another."""
        grown = 2 * len(self._last_request) if self._at == self._last_request.stop else 0
        length = min(max(wanted, grown, BLOCK_BYTES), _LONGEST_SHORT_REQUEST)
        self._last_request = range(self._at, self._at + length)
        self._hold(self._at, b"".join(self._transfer.blocks(self._at, self._at + length)))

    def _hold(self, start: int, block: bytes) -> None:
        self._blocks.append((start, block))
        self._held += len(block)
        while self._held - len(self._blocks[0][1]) >= self._room:
            self._held -= len(self._blocks.popleft()[1])

    def _stop_feed(self) -> None:
        if self._feed:
            self._feed.close()
        self._feed = None
