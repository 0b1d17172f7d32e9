"""Models and lists as arrays in the cache: converted once, then memory-mapped and so shared between processes."""

import threading
from collections.abc import Callable, Sequence
from functools import lru_cache, wraps
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
from xxhash import xxh3_64_hexdigest

from decant.cache import cache_folder
from decant.formats.atomic import committed
from decant.formats.downloads import file_identity, sha256

Arrays = dict[str, np.ndarray]
Loader = TypeVar("Loader", bound=Callable[..., Any])


def compiled_arrays(kind: str, sources: Sequence[Path], convert: Callable[[], Arrays]) -> Arrays:
    """What `convert` makes of the source files, read-only. `kind` holds a version, raised when `convert` changes."""
    key = xxh3_64_hexdigest(" ".join(path.name + sha256(path) for path in sources).encode())
    folder = cache_folder("compiled", f"{kind}-{key}")
    if arrays := _open(folder):
        return arrays
    from filelock import FileLock

    with FileLock(folder / "lock"):
        if not _open(folder):
            _save(folder, convert())
    return _open(folder)


def once_per_file(load: Loader) -> Loader:
    """Remember the result of a function of paths, for each thread, until one of the files changes."""

    @lru_cache(maxsize=8)
    def remembered(paths: tuple[Path, ...], *_: object) -> Any:
        return load(*paths)

    @wraps(load)
    def lookup(*paths: Path) -> Any:
        return remembered(paths, threading.get_ident(), *map(file_identity, paths))

    lookup.cache_clear = remembered.cache_clear  # type: ignore[attr-defined]
    return cast(Loader, lookup)


def _save(folder: Path, arrays: Arrays) -> None:
    for name, array in arrays.items():
        with committed(folder / f"{name}.npy") as partial, partial.open("wb") as file:
            np.save(file, array)
    with committed(folder / "names") as partial:
        partial.write_text(" ".join(arrays))


def _open(folder: Path) -> Arrays:
    """Nothing, if a file is missing or cut short."""
    try:
        names = (folder / "names").read_text().split()
        return {name: np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r")) for name in names}
    except (FileNotFoundError, ValueError, EOFError):
        return {}
