"""Files that appear whole or not at all, from one writer at a time."""

import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from decant.errors import UsageError
from decant.formats.storage import is_local, is_object_store


@contextmanager
def committed(path: Path) -> Iterator[Path]:
    """A local path to write to, which becomes `path` if the block succeeds."""
    # Two machines may run the same task at once, so a process id would not be unique enough.
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex[:12]}.partial")
    if not is_local(path):
        with tempfile.TemporaryDirectory(prefix="decant-") as folder:
            yield Path(folder, path.name)
            _upload(Path(folder, path.name), path, partial)
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with committed(path) as partial:
        partial.write_text(text, encoding="utf-8")


@contextmanager
def sole_writer(lock_file: Path, refusal: str) -> Iterator[None]:
    """On a local disk, where a lock ends with its process."""
    from filelock import FileLock, Timeout

    lock_file.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(lock_file).acquire(blocking=False)
    except Timeout:
        raise UsageError(refusal) from None
    with lock:
        try:
            yield
        finally:
            with suppress(OSError):
                lock_file.unlink()


def _upload(source: Path, path: Any, partial: Any) -> None:
    if is_object_store(path):
        path.fs.put_file(str(source), path.path)
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    path.fs.put_file(str(source), partial.path)
    path.fs.mv(partial.path, path.path)
