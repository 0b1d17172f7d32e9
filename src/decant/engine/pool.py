"""Runs tasks on this machine's cores."""

import gc
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from itertools import islice
from typing import Any, Self

import loky

from decant.errors import DecantError

Task = Callable[[], None]

# One worker per core already fills the machine.
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS"), "1")
_PARENT_POLL_SECONDS = 0.1


def usable_cores() -> int:
    """Within the limits of a container or a Slurm allocation."""
    return loky.cpu_count()


class LocalPool:
    """Worker processes; or, for one worker, this process. Unlike `multiprocessing`, loky needs no main guard."""

    def __init__(self, workers: int) -> None:
        self._workers = workers
        self._executor: Any = None

    def __enter__(self) -> Self:
        if self._workers > 1:
            self._executor = loky.ProcessPoolExecutor(
                self._workers, initializer=_start_worker, initargs=(os.getpid(),), env=ONE_THREAD
            )
        return self

    def __exit__(self, *_: object) -> None:
        # All that matters is committed, and an interpreter with Numba in it is slow to wind down.
        if self._executor:
            self._executor.shutdown(kill_workers=True)

    def run(self, tasks: Mapping[int, Task]) -> Iterator[int]:
        """The number of each task, as it ends."""
        if not self._executor:
            for number, task in tasks.items():
                task()
                yield number
            return
        waiting = iter(tasks.items())
        running: dict[Future[None], int] = {}
        try:
            while True:
                for number, task in islice(waiting, 2 * self._workers - len(running)):
                    running[self._executor.submit(_run_in_worker, task)] = number
                if not running:
                    return
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    future.result()
                    yield running.pop(future)
        except loky.process_executor.TerminatedWorkerError:
            raise DecantError(
                "A worker was killed, most often for lack of memory. The same command resumes; try fewer --workers."
            ) from None
        except BrokenExecutor as error:
            raise DecantError(f"A worker could not load its task: {error.__cause__ or error}") from error


def _start_worker(driver: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_driver, args=(driver,), daemon=True).start()


def _exit_with_driver(driver: int) -> None:
    """After a `kill -9` of the driver, its workers must not write beside the next run."""
    while os.getppid() == driver:
        time.sleep(_PARENT_POLL_SECONDS)
    os._exit(1)


def _run_in_worker(task: Task) -> None:
    task()
    # loky collects garbage between tasks, which would walk all of Numba's objects each time.
    gc.collect(1)
    gc.freeze()
