"""Arrays that the system may page out to the work folder."""

import tempfile
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import DTypeLike

from decant.formats.storage import is_local

MEMORY_BYTES = 256 << 20


def spill_file(folder: Path) -> IO[bytes]:
    """A file with no name. Remote storage cannot be mapped, so there the system's temporary folder stands in."""
    return tempfile.TemporaryFile(dir=folder if is_local(folder) else None)


def spilled_zeros(count: int, dtype: DTypeLike, folder: Path) -> np.ndarray:
    """Zeros that take no room until they are written. A large array is a mapped file."""
    if count * np.dtype(dtype).itemsize <= MEMORY_BYTES:
        return np.zeros(count, dtype)
    with spill_file(folder) as file:
        return np.asarray(np.memmap(file, dtype, "w+", shape=count))
