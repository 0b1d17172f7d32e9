"""Tasks on this machine's cores and GPUs."""

import os
import pickle
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import partial
from typing import Self

from loky import cpu_count

from decant.engine.executors.base import Assignment, Executor, Report, Shipment
from decant.engine.executors.trail import Trail
from decant.engine.executors.worker import Worker


def usable_cores() -> int:
    """Within the limits of a container or a Slurm allocation."""
    return cpu_count()


class Local(Executor):
    def __init__(self, workers: int) -> None:
        self._most, self._workers = workers, [Worker()]

    def __enter__(self) -> Self:
        self._workers[0].start()
        return self

    def __exit__(self, *_: object) -> None:
        _close(self._workers)

    def run(self, assignment: Assignment, report: Report) -> None:
        arguments = {number: pickle.dumps(argument) for number, argument in assignment.arguments.items()}
        self.run_shipped(Shipment.of(assignment.function), arguments, assignment.gpus, report)

    def run_shipped(self, shipment: Shipment, arguments: Mapping[int, bytes], gpus: int, report: Report) -> None:
        visible = [name for name in os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",") if name]
        on_gpus = [Worker({"CUDA_VISIBLE_DEVICES": device}) for device in (visible or map(str, range(gpus)))][:gpus]
        wanted = min(len(arguments), self._most)
        self._workers += [Worker() for _ in range(len(self._workers), wanted)]
        crew = (on_gpus or self._workers)[:wanted]
        self.workers = max(self.workers or 0, len(crew))
        waiting, lock = iter(arguments.items()), threading.Lock()

        def tell(number: int, share: float) -> None:
            with lock:
                report(number, share)

        def supervise(worker: Worker) -> None:
            while True:
                with lock:
                    number, argument = next(waiting, (-1, b""))
                if number < 0:
                    return
                worker.run(shipment, argument, partial(tell, number))
                tell(number, 1)

        with ThreadPoolExecutor(len(crew)) as threads:
            try:
                for supervisor in as_completed([threads.submit(supervise, worker) for worker in crew]):
                    supervisor.result()
            except BaseException:
                _close(self._workers)
                self._workers = [Worker()]
                raise
            finally:
                _close(on_gpus)


class InProcess(Executor):
    """No worker at all, for debuggers and profilers. A crash takes the driver with it."""

    workers = 0

    def run(self, assignment: Assignment, report: Report) -> None:
        for number, argument in assignment.arguments.items():
            assignment.function(argument, Trail())
            report(number, 1)


def _close(workers: Sequence[Worker]) -> None:
    for worker in workers:
        worker.close()
