"""Tasks on a Ray cluster. Ray places them, and runs them again when their node is lost."""

import logging
import os
import pickle
from functools import cache
from itertools import islice
from typing import Any, Self

from decant.engine.executors.base import Assignment, Executor, Report, Shipment
from decant.engine.executors.worker import Worker
from decant.errors import DecantError, UsageError, missing_extra

# Tasks wait in Ray's queue beyond what can run now, so that its autoscaler sees the demand.
MAX_SUBMITTED = 10_000


class Ray(Executor):
    """Joins the cluster that this process is connected to, or $RAY_ADDRESS, or the one on this machine."""

    name = "ray"
    on_other_machines = True

    def __init__(self, workers: int | None) -> None:
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        try:
            import ray
        except ImportError:
            raise missing_extra("--executor ray", "ray") from None
        self._ray, self.workers = ray, workers
        self._connected_here = not ray.is_initialized()

    def __enter__(self) -> Self:
        if self._connected_here:
            try:
                self._ray.init(os.environ.get("RAY_ADDRESS") or "auto", logging_level=logging.ERROR)
            except ConnectionError:
                raise UsageError("Found no Ray cluster. Set RAY_ADDRESS, or start one: ray start --head") from None
        return self

    def __exit__(self, *_: object) -> None:
        if self._connected_here:
            self._ray.shutdown()

    def run(self, assignment: Assignment, report: Report) -> None:
        ray = self._ray
        # A process that has used a GPU ends with its task, or its model would stay on the device.
        needs = {"num_gpus": 1, "max_calls": 1} if assignment.gpus else {}
        remote = ray.remote(num_cpus=1, max_retries=-1, **needs)(_run_on_node)
        shipment = ray.put(Shipment.of(assignment.function))
        waiting = iter(assignment.arguments.items())
        running: dict[Any, int] = {}
        try:
            while True:
                for number, argument in islice(waiting, (self.workers or MAX_SUBMITTED) - len(running)):
                    running[remote.remote(shipment, pickle.dumps(argument))] = number
                if not running:
                    return
                ray.wait(list(running))
                for ended in ray.wait(list(running), num_returns=len(running), timeout=0)[0]:
                    ray.get(ended)
                    report(running.pop(ended), 1)
        except ray.exceptions.RayTaskError as error:
            raise error.cause from error
        except ray.exceptions.RayError as error:
            raise DecantError(f"Ray failed: {error}\nThe same command resumes.") from error
        finally:
            for unfinished in running:
                ray.cancel(unfinished, force=True)


@cache
def _worker() -> Worker:
    """It outlives a task, so that kernels and models load once for each of Ray's processes."""
    return Worker()


def _run_on_node(shipment: Shipment, argument: bytes) -> None:
    _worker().run(shipment, argument)
