"""What the analyses of a corpus share: the choice of metrics, and where they work."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from decant.recipes.loader import Names, split_names
from decant.text.metrics import METRICS, find_metric
from decant.text.profile_metrics import PROFILE_METRICS


def metric_names(wanted: Names) -> list[str]:
    """By default all but DCLM's, which are near twins of Gopher's."""
    names = list(dict.fromkeys(split_names(wanted)))
    for name in names:
        find_metric(name)
    return names or [*METRICS, *PROFILE_METRICS]


@contextmanager
def work_folder(beside: Path) -> Iterator[Path]:
    """On the output's disk, since the system's temporary folder is often memory."""
    parent = next(folder for folder in (beside, *beside.parents) if folder.is_dir())
    with tempfile.TemporaryDirectory(prefix=".decant-", dir=parent) as folder:
        yield Path(folder)
