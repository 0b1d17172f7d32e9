"""Arrays that the system may page out to the work folder."""

import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

MEMORY_BYTES = 256 << 20


def spilled_zeros(count: int, dtype: DTypeLike, folder: Path) -> np.ndarray:
    """Zeros that take no room until they are written. A large array is a mapped file with no name."""
    if count * np.dtype(dtype).itemsize <= MEMORY_BYTES:
        return np.zeros(count, dtype)
    with tempfile.TemporaryFile(dir=folder) as file:
        return np.asarray(np.memmap(file, dtype, "w+", shape=count))
