"""Copies of the input in a local folder, for machines with no network."""

import json
import os
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from decant.errors import DecantError, UsageError
from decant.formats.atomic import committed, sole_writer
from decant.formats.files import END, InputFile
from decant.formats.storage import location, refuse_file_as_folder

Copies = dict[str, dict[str, Any]]

_RECORD = ".fetched.json"  # which version of which file each copy is, and whether all have arrived


def download(files: Sequence[InputFile], to: Path, workers: int, on_done: Callable[[InputFile], None]) -> None:
    """Copy each file to `to / file.name`, going on from an earlier attempt. `on_done` runs in the calling thread."""
    refuse_file_as_folder(to)
    try:
        to = location(to)
        with sole_writer(to / ".fetched.lock", f"Another `decant fetch` is writing to {to}."):
            copies = _claim(files, to)
            _save(to, copies, complete=False)
            _copy_all(files, to, copies, workers, on_done)
            present = {name: copy for name, copy in copies.items() if (to / name).exists()}
            _save(to, present, complete=True)
    except OSError as error:
        raise DecantError(f"Cannot write to {to}: {error.strerror}. The same command goes on from here.") from error


def fetched_from(folder: Path) -> dict[Path, str]:
    """Where each file came from, if `download` filled this folder. It must have finished."""
    record = _load(folder)
    if not record["complete"]:
        raise UsageError(f"`decant fetch` has not finished filling {folder}. Repeat its command to finish it.")
    return {folder / name: copy.get("origin", copy["path"]) for name, copy in record["files"].items()}


def _claim(files: Sequence[InputFile], to: Path) -> Copies:
    """The record with these files in it. Copies of their older versions go; nothing else is ever replaced.

    A copy gets its stamp as its time of modification, which tells it from a file that someone has put in its place.
    """
    copies = _load(to)["files"]
    now = int(time.time()) // 2 * 2 * 10**9  # which the coarsest file system can hold
    for file in files:
        target, earlier = to / file.name, copies.get(file.name, {})
        if not all(to in location(path).parents for path in (target, _partial(target))):
            raise UsageError(f"The copy of {file.path} would lie outside {to}.")
        if not file.remote and to in location(file.path).parents:
            raise UsageError(f"The input {file.path} lies within {to}. Choose a --to outside the input.")
        copy = file.public() | ({"origin": file.origin} if file.origin else {})
        stamp = earlier.pop("stamp", None)
        if target.exists():
            status = target.stat()
            # Records of 0.3.0 have no stamp.
            is_ours = earlier.get("path") == file.path and stamp in (None, status.st_mtime_ns)
            if is_ours and (earlier != copy or (file.size_known and status.st_size != file.size)):
                target.unlink()
            elif not is_ours and not _has_same_bytes(file, target):
                raise UsageError(
                    f"{target} is there already, and is no copy of {file.path}. Move it, or choose another --to."
                )
        if earlier != copy:
            _partial(target).unlink(missing_ok=True)
        copies[file.name] = copy | {"stamp": target.stat().st_mtime_ns if target.exists() else now}
    return copies


def _has_same_bytes(file: InputFile, target: Path) -> bool:
    from decant.formats.remote.transfer import Transfer

    transfer = Transfer(file)
    if not target.is_file() or target.stat().st_size != transfer.find_size():
        return False
    with target.open("rb") as here:
        return all(block == here.read(len(block)) for block in transfer.blocks(0, END))


def _copy_all(
    files: Sequence[InputFile], to: Path, copies: Copies, workers: int, on_done: Callable[[InputFile], None]
) -> None:
    from concurrent.futures import ThreadPoolExecutor, as_completed

    stopped = threading.Event()
    with ThreadPoolExecutor(workers) as pool:
        try:
            copying = {
                pool.submit(_copy, file, to / file.name, copies[file.name]["stamp"], stopped): file for file in files
            }
            for finished in as_completed(copying):
                finished.result()
                on_done(copying[finished])
        finally:
            stopped.set()
            pool.shutdown(cancel_futures=True)


def _copy(file: InputFile, target: Path, stamp: int, stopped: threading.Event) -> None:
    from decant.formats.remote.transfer import Transfer

    if target.exists():
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    with _partial(target).open("ab") as partial:
        partial.writelines(Transfer(file).blocks(partial.tell(), END, stopped))
        partial.flush()
        os.fsync(partial.fileno())
    if not stopped.is_set():
        file.check_unchanged()
        with suppress(OSError):  # Without its stamp, a copy is compared with its source the next time.
            os.utime(_partial(target), ns=(stamp, stamp))
        _partial(target).replace(target)


def _partial(target: Path) -> Path:
    return target.with_name(f".{target.name}.partial")


def _load(folder: Path) -> dict[str, Any]:
    try:
        return json.loads((folder / _RECORD).read_bytes())
    except FileNotFoundError:
        return {"complete": True, "files": {}}
    except ValueError:
        raise UsageError(f"{folder / _RECORD} is damaged. Delete it, and repeat `decant fetch`.") from None


def _save(folder: Path, copies: Copies, *, complete: bool) -> None:
    with committed(folder / _RECORD) as partial:
        partial.write_text(json.dumps({"complete": complete, "files": copies}))
