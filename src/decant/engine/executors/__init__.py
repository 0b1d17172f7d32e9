"""Executors only run tasks. This package imports lightly, so that a worker can start while the driver still loads."""

from collections.abc import Mapping

from decant.engine.executors.base import Executor
from decant.engine.executors.local import InProcess, Local, usable_cores
from decant.errors import UsageError, unknown_name

EXECUTORS = ("local", "ray", "slurm")


def open_executor(name: str, workers: int | None, slurm: Mapping[str, object]) -> Executor:
    if name not in EXECUTORS:
        raise unknown_name("executor", name, EXECUTORS)
    if workers is not None and workers < (0 if name == "local" else 1):
        raise UsageError(f"The {name} executor cannot run with {workers} workers.")
    if slurm and name != "slurm":
        raise UsageError("Slurm options need --executor slurm.")
    if name == "ray":
        from decant.engine.executors.ray import Ray

        return Ray(workers)
    if name == "slurm":
        from decant.engine.executors.slurm import Slurm

        return Slurm(workers, slurm)
    workers = usable_cores() if workers is None else workers
    return Local(workers) if workers else InProcess()
