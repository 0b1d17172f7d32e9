"""The extractor's options and limits, importable without Numba."""

from typing import Literal

Format = Literal["text", "markdown"]

DEFAULT_THRESHOLD = 0.55
MAX_PAGE_BYTES = 256 << 20  # positions in a page and in its text are 32-bit
