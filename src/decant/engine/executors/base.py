"""What an executor is given, and what it does with it."""

import os
import pickle
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import cloudpickle

from decant.engine.executors.trail import Trail
from decant.errors import UsageError

# Hears a task's number and the share of it that is done.
Report = Callable[[int, float], None]
TaskFunction = Callable[[Any, Trail], None]


@dataclass(frozen=True, kw_only=True)
class Assignment:
    """Idempotent tasks that may run in any order, and more than once. They leave their results on storage."""

    function: TaskFunction
    arguments: Mapping[int, Any]  # by task number
    gpus: int = 0  # how many the driver's machine offers; if any, each task needs one
    done: Callable[[], set[int]]  # asks the storage which tasks have ended


@dataclass(frozen=True)
class Shipment:
    """A task function as bytes, so that only the process that runs it imports what it needs."""

    pickled: bytes
    import_path: list[str]
    folder: str

    @classmethod
    def of(cls, function: TaskFunction) -> Self:
        try:
            return cls(cloudpickle.dumps(function), list(sys.path), str(Path.cwd()))
        except (pickle.PicklingError, TypeError) as error:
            raise UsageError(f"A step cannot be sent to the workers ({error}). workers=0 runs it here.") from error

    def unpack(self) -> TaskFunction:
        """The user's own steps and relative paths are found as the driver finds them."""
        sys.path.extend(entry for entry in self.import_path if entry not in sys.path)
        with suppress(OSError):
            os.chdir(self.folder)
        return pickle.loads(self.pickled)


class Executor:
    """Use it in a `with`: leaving stops whatever still runs."""

    name = "local"
    on_other_machines = False
    workers: int | None = None  # the most that have worked at once, if that is known

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def begin(self, work: Path) -> None:
        """The run has claimed its work folder."""

    def run(self, assignment: Assignment, report: Report) -> None:
        """Return when every task has ended, or raise the first error."""
        raise NotImplementedError
