"""Folders on this machine or on any fsspec storage, behind the one interface of `pathlib`."""

import hashlib
import os
import re
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, cast

from decant.errors import UsageError, missing_extra

Inputs = str | Path | Iterable[str | Path]

_ADDRESS = re.compile(r"([a-z][a-z0-9+]+)://", re.IGNORECASE)
_USER_AND_PASSWORD = re.compile(r"(?<=://)[^/\s]*@")
_QUERY = re.compile(r"(\bhttps?://[^\s?]*)\?[^\s'\"]*", re.IGNORECASE)


def protocol(address: str | Path) -> str | None:
    """As in "s3"; None for a plain path."""
    found = _ADDRESS.match(str(address))
    return found[1].lower() if found else None


def expanded(path: str | Path) -> Path:
    """As in a shell, ~name is a plain name if there is no such user. `Path.expanduser` raises an error."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def location(given: str | Path) -> Path:
    """An absolute `Path`; for an address, a `UPath`, which has the same methods."""
    scheme = protocol(given)
    if scheme in (None, "file"):
        # Before Python 3.13, `Path.resolve` raises RuntimeError for a loop of links.
        return Path(os.path.realpath(expanded(_ADDRESS.sub("", str(given), 1) if scheme else given)))
    from upath import UPath

    try:
        # Other processes write beside this one, so a remembered listing would be wrong.
        path = UPath(given, use_listings_cache=False)
        _ = path.fs
    except ImportError as error:
        raise missing_extra("Storage on S3", "s3") if scheme in ("s3", "s3a") else UsageError(f"{error}.") from None
    except ValueError:
        raise UsageError(f"No storage is known for addresses that start with {scheme}://.") from None
    return cast(Path, path)


def local_output(out: str | Path) -> Path:
    if not str(out) or protocol(out) not in (None, "file"):
        raise UsageError(f"The output must be a path on this machine, unlike '{out}'.")
    return location(out)


def refuse_file_as_folder(folder: Path) -> None:
    if is_local(folder) and (file := next(filter(Path.is_file, (folder, *folder.parents)), None)):
        raise UsageError(f"{file} is a file, so it cannot hold the output. Choose another name.")


def real_paths() -> Callable[[str], str]:
    """As `location` for local paths, but quick for many files in few folders, each of which it resolves once."""
    real_folder = cache(os.path.realpath)

    def real_path(path: str) -> str:
        folder, name = os.path.split(path)
        if not os.path.isabs(path) or name in ("", ".", "..") or os.path.islink(path):  # noqa: PTH114, PTH117
            return str(location(path))
        return os.path.join(real_folder(folder), name)  # noqa: PTH118

    return real_path


def listed(inputs: Inputs) -> list[str | Path]:
    """One path or address, or several."""
    return list(inputs) if isinstance(inputs, Iterable) and not isinstance(inputs, str) else [inputs]


def file_hash(path: Path, algorithm: str = "sha256") -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest()


def is_local(path: Path) -> bool:
    return not hasattr(path, "fs")


def is_object_store(path: Path) -> bool:
    """There an upload is atomic, a folder is only a prefix, and a rename is a copy."""
    return not is_local(path) and protocol(path) in ("s3", "s3a", "gs", "gcs", "az", "abfs", "abfss", "oss", "r2")


def children(folder: Path) -> list[Path]:
    """What a folder holds; nothing if there is no such folder."""
    with suppress(FileNotFoundError, NotADirectoryError):
        return sorted(folder.iterdir())
    return []


def files_under(folder: Path) -> list[Path]:
    if is_local(folder):
        return sorted(path for path in folder.rglob("*") if not path.is_dir())
    remote: Any = folder
    return [folder / name[len(remote.path) :].lstrip("/") for name in sorted(remote.fs.find(remote.path))]


def delete_tree(folder: Path) -> None:
    remote: Any = folder
    with suppress(FileNotFoundError):
        if is_local(folder):
            shutil.rmtree(folder)
        else:
            remote.fs.rm(remote.path, recursive=True)


def without_secrets(text: str) -> str:
    """The text with no user, password or signed query in its addresses."""
    return _QUERY.sub(r"\1", _USER_AND_PASSWORD.sub("", text))
