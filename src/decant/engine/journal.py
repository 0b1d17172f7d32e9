"""The journal of tasks that are done, and the work files that they leave."""

import json
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from decant.engine.executors.trail import Trail
from decant.formats.atomic import write_text
from decant.formats.blocks import DamagedFileError
from decant.formats.storage import children, is_local

_KINDS = ("done", "documents", "output")
_READ_AT_ONCE = 256


@dataclass(frozen=True)
class Journal:
    """The folder of one stage or phase. A task's entry is written after everything else that it commits."""

    folder: Path

    def documents(self, task: int, part: int = 0) -> Path:
        """What the task hands to the next stage."""
        return self.folder / "documents" / f"{task}.{part}"

    def output(self, task: int) -> Path:
        """The task's rows for `data/` and `removed/`."""
        return self.folder / "output" / f"{task}"

    def record(self, function: Callable[[int, Any, Trail], Any], numbered: tuple[int, Any], trail: Trail) -> None:
        write_text(self._entry(numbered[0]), json.dumps(function(*numbered, trail)))

    def done(self) -> set[int]:
        return {int(path.name) for path in children(self.folder / "done") if path.name.isdigit()}

    def results(self, count: int) -> Iterator[Any]:
        with ThreadPoolExecutor(32) as threads:
            for start in range(0, count, _READ_AT_ONCE):
                tasks = range(start, min(start + _READ_AT_ONCE, count))
                yield from (map if is_local(self.folder) else threads.map)(self._result, tasks)

    def _result(self, task: int) -> Any:
        try:
            return json.loads(self._entry(task).read_bytes())
        except (FileNotFoundError, ValueError):
            raise DamagedFileError(self._entry(task)) from None

    def _entry(self, task: int) -> Path:
        return self.folder / "done" / f"{task}"


def forget_writer(damaged: Path) -> bool:
    """Mark the task that wrote a work file as not done; False if the file is a step's own, whose writer is unknown."""
    task = damaged.name.partition(".")[0]
    if damaged.parent.name not in _KINDS or not task.isdigit():
        return False
    Journal(damaged.parent.parent)._entry(int(task)).unlink(missing_ok=True)
    return True
