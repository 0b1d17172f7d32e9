"""Where compiled kernels, models and lists are kept between runs."""

import os
from pathlib import Path

from platformdirs import user_cache_path

from decant.errors import DecantError


def cache_folder(*parts: str) -> Path:
    """A folder under `$DECANT_CACHE` or the user's cache, never under the install folder."""
    folder = Path(os.environ.get("DECANT_CACHE") or user_cache_path("decant"), *parts)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise DecantError(f"Cannot create {folder}: {error.strerror}. Set DECANT_CACHE to a writable one.") from None
    return folder
