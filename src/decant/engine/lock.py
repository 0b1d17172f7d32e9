"""One run at a time in a folder."""

import json
import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from decant.errors import UsageError
from decant.formats.atomic import sole_writer
from decant.formats.storage import is_local, without_secrets

LOCK_NAME = ".decant-lock"
LEASE_SECONDS = 120


def locked(folder: Path) -> AbstractContextManager[None]:
    """A folder that cannot be written needs no lock, and a finished run in it can still be confirmed."""
    if is_local(folder) and folder.exists() and not os.access(folder, os.W_OK):
        return nullcontext()
    path = folder / LOCK_NAME
    return sole_writer(path, f"Another run is writing to {folder}.") if is_local(folder) else _lease(path)


@contextmanager
def _lease(path: Any) -> Iterator[None]:
    """Remote storage cannot tell when a process dies, so the holder renews a note, and a stale note is void."""

    def write(mode: str) -> None:
        note = {"host": socket.gethostname(), "pid": os.getpid(), "expires": time.time() + LEASE_SECONDS}
        path.fs.pipe_file(path.path, json.dumps(note).encode(), mode=mode)

    def renew() -> None:
        while not released.wait(LEASE_SECONDS / 6):
            with suppress(OSError):
                write("overwrite")

    refusal = UsageError(
        f"Another run is writing to {without_secrets(str(path.parent))}. "
        f"If it was killed on another machine, its claim ends within {LEASE_SECONDS} s."
    )
    with suppress(FileNotFoundError):
        if _is_held(path.read_bytes()):
            raise refusal
        path.unlink()
    try:
        write("create")
    except FileExistsError:
        raise refusal from None
    except PermissionError:
        yield
        return
    released = threading.Event()
    renewer = threading.Thread(target=renew, daemon=True)
    renewer.start()
    try:
        yield
    finally:
        released.set()
        renewer.join()
        path.unlink(missing_ok=True)


def _is_held(content: bytes) -> bool:
    try:
        note = json.loads(content)
        if note["host"] == socket.gethostname() and os.name == "posix":
            with suppress(PermissionError):
                os.kill(note["pid"], 0)
    except (ValueError, ProcessLookupError):
        return False
    return note["expires"] > time.time()
