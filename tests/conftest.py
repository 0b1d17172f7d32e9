import os
from pathlib import Path

import pytest
from hypothesis import settings

# Numba checks no bounds unless asked; the kernel cache is keyed by this flag.
os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """Other people's data, kept beside the checkout."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the optional data in ../shared")
    return folder
