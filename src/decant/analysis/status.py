"""How far a run is."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from decant.analysis.saved_run import SavedRun
from decant.engine.board import StageStatus, read_board
from decant.engine.lock import LOCK_NAME
from decant.formats.storage import location, protocol


@dataclass(frozen=True, kw_only=True)
class Status:
    out: Path
    finished: bool
    locked: bool  # a run is at work here, or was killed
    stages: list[StageStatus]  # of an unfinished run
    manifest: dict[str, Any] = field(repr=False)  # the content of run.json


def status(out: str | Path) -> Status:
    """It takes no lock, so it is safe beside a run."""
    run = SavedRun.open(out, unfinished=True)
    finished, stages = run.manifest["complete"], []
    if not finished:
        # The folder may have been moved, or be mounted elsewhere than on the run's machine.
        stages, work = read_board(run.path / ".decant-work"), run.manifest.get("work", "")
        if not stages and work and protocol(work) in (None, protocol(run.path)):
            stages = read_board(location(work))
    locked = (run.path / LOCK_NAME).exists()
    return Status(out=run.path, finished=finished, locked=locked, stages=stages, manifest=run.manifest)
