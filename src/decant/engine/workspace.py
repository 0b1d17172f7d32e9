"""Where a run keeps its unfinished work, and the journal of tasks that are done."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from decant.formats.atomic import committed
from decant.steps.base import Job


@dataclass(frozen=True, kw_only=True)
class Workspace:
    work: Path  # deleted at the end: it holds text from before PII masking
    staging: Path  # becomes the output at the end, so that half an output never looks like a whole one
    tasks: int

    def job(self, step: str) -> Job:
        return Job(scratch=self.work / "steps" / step, artifacts=self.staging / step, tasks=self.tasks)

    def spool(self, step: str, task: int) -> Path:
        """The documents of a task, waiting for a global step's decisions."""
        return self.work / "documents" / step / f"{task}.blocks"

    def entry(self, phase: str, task: int) -> "JournalEntry":
        return JournalEntry(self.work / "done" / phase / f"{task}.json")


@dataclass(frozen=True)
class JournalEntry:
    """A task's result, written after everything else that the task commits."""

    path: Path

    def record(self, task: Callable[[], Any]) -> None:
        result = task()
        with committed(self.path) as partial:
            partial.write_text(json.dumps(result))

    def result(self) -> Any:
        return json.loads(self.path.read_bytes())

    def is_done(self) -> bool:
        """A machine that lost power may have kept the entry, or the files it lists, only in part."""
        try:
            result = self.result()
            files = result.get("files", {}) if isinstance(result, dict) and "summary" in result else {}
            return all(Path(path).stat().st_size == size for path, size in files.items())
        except (FileNotFoundError, ValueError):
            return False
