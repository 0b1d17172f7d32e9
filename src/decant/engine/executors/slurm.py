"""Tasks as Slurm job arrays, through submitit. Tasks whose job was lost or ran out of time are submitted again."""

import pickle
import re
import shutil
import subprocess
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, PositiveInt
from xxhash import xxh3_64_hexdigest

from decant.cache import cache_folder
from decant.engine.executors.base import Assignment, Executor, Report, Shipment
from decant.engine.executors.local import Local, usable_cores
from decant.errors import DecantError, UsageError, missing_extra
from decant.formats.storage import delete_tree, is_local
from decant.recipes.options import build_model

DEFAULT_WORKERS = 256
MAX_FRUITLESS_ROUNDS = 3
MAX_POLL_SECONDS = 30


class SlurmOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    partition: str | None = None
    gpu_partition: str | None = None
    account: str | None = None
    qos: str | None = None
    constraint: str | None = None
    time: str | None = None
    memory: str = "2G"
    gpu_memory: str = "16G"
    cpus: PositiveInt = 1
    array_limit: PositiveInt | None = None
    cluster: Literal["slurm", "local"] = "slurm"


class Slurm(Executor):
    name = "slurm"
    on_other_machines = True

    def __init__(self, workers: int | None, options: Mapping[str, object]) -> None:
        self._options = build_model(SlurmOptions, "slurm", options)
        self._real = self._options.cluster == "slurm"
        try:
            import submitit
        except ImportError:
            raise missing_extra("--executor slurm", "slurm") from None
        if self._real and not shutil.which("sbatch"):
            raise UsageError("There is no sbatch here. Run on a login node, or try it with --slurm cluster=local.")
        self._submitit: Any = submitit
        self.workers = workers or (DEFAULT_WORKERS if self._real else usable_cores())
        self._folder: Path | None = None
        self._jobs: list[Any] = []

    def begin(self, work: Path) -> None:
        self._job_name = f"decant-{xxh3_64_hexdigest(str(work).encode())}"
        self._folder = work / "slurm" if is_local(work) else cache_folder("slurm", self._job_name)
        self._cancel()  # what a killed driver left in the queue

    def __exit__(self, *failure: object) -> None:
        if self._folder and not any(failure):
            delete_tree(self._folder)

    def run(self, assignment: Assignment, report: Report) -> None:
        shipment, left, fruitless = Shipment.of(assignment.function), set(assignment.arguments), 0
        while left:
            before = len(left)
            try:
                self._submit(shipment, {n: pickle.dumps(assignment.arguments[n]) for n in sorted(left)}, assignment)
                self._wait(assignment, left, report)
            finally:
                self._cancel()
            fruitless = 0 if len(left) < before else fruitless + 1
            if fruitless == MAX_FRUITLESS_ROUNDS:
                raise DecantError(
                    f"{fruitless} rounds of Slurm jobs ended without finishing a task. Their logs are in "
                    f"{self._folder}. Check --slurm time=... and memory=...; the same command resumes."
                )

    def _submit(self, shipment: Shipment, arguments: dict[int, bytes], assignment: Assignment) -> None:
        gpus = min(assignment.gpus, 1)
        cpus = 1 if gpus else self._options.cpus
        count = min(-(-len(arguments) // cpus), max(1, (self.workers or 1) // cpus))
        tasks = list(arguments.items())
        if self._folder:
            # The jobs' files hold the input's addresses, with any credentials.
            self._folder.mkdir(exist_ok=True)
            self._folder.chmod(0o700)
        bundles = [_Bundle(shipment, dict(tasks[job::count]), cpus, gpus) for job in range(count)]
        limit, self._jobs = self._array_limit(), []
        try:
            for start in range(0, count, limit):
                self._jobs += self._submitter(gpus).submit_array(bundles[start : start + limit])
        except self._submitit.core.utils.FailedJobError as error:
            raise DecantError(f"Slurm refused the jobs: {error}") from None

    def _submitter(self, gpus: int) -> Any:
        options = self._options
        if not self._real:
            submitter = self._submitit.LocalExecutor(self._folder)
            submitter.update_parameters(timeout_min=7 * 24 * 60)
            return submitter
        submitter = self._submitit.SlurmExecutor(self._folder)
        submitter.update_parameters(
            job_name=self._job_name,
            partition=(gpus and options.gpu_partition) or options.partition,
            cpus_per_task=options.cpus,
            mem_per_cpu=options.gpu_memory if gpus else options.memory,
            gres="gpu:1" if gpus else None,
            array_parallelism=self.workers,
            wckey=None,  # submitit's own is refused by clusters that enforce them
            **options.model_dump(include={"account", "qos", "constraint", "time"}),
        )
        return submitter

    def _array_limit(self) -> int:
        if self._options.array_limit or not self._real:
            return self._options.array_limit or DEFAULT_WORKERS
        stated = re.search(r"MaxArraySize\s*=\s*(\d+)", _ask("scontrol", "show", "config") or "")
        return max(1, int(stated[1])) if stated else 1000

    def _wait(self, assignment: Assignment, left: set[int], report: Report) -> None:
        """Until no task is left, or no job."""
        pause, alive, unheard = 0.2, True, self._jobs
        while left and alive:
            time.sleep(pause)
            pause = min(pause * 1.2, MAX_POLL_SECONDS)
            alive = self._any_alive()
            for number in left & assignment.done():
                left.remove(number)
                report(number, 1)
            unheard = [job for job in unheard if not _has_answered(job)]

    def _any_alive(self) -> bool:
        # submitit asks sacct, which needs an accounting database. A controller that does not answer has lost nothing.
        if self._real:
            return _ask("squeue", "--me", "--noheader", "--name", self._job_name, "--format", "%i") != ""
        return any(job.state == "RUNNING" for job in self._jobs)

    def _cancel(self) -> None:
        if self._real:
            _ask("scancel", "--me", "--quiet", "--name", self._job_name)
        for job in () if self._real else self._jobs:
            job.cancel(check=False)


class _Bundle:
    """One job's share of the tasks. It returns a task's error, as raising means that the job itself was lost."""

    def __init__(self, shipment: Shipment, arguments: dict[int, bytes], cpus: int, gpus: int) -> None:
        self._work, self._cpus = (shipment, arguments, gpus), cpus

    def __call__(self) -> Exception | None:
        with Local(self._cpus) as local:
            try:
                local.run_shipped(*self._work, report=lambda *_: None)
            except Exception as error:
                if type(error).__module__.startswith("submitit"):
                    raise
                return error
        return None


def _has_answered(job: Any) -> bool:
    """Raises what a task of the job raised."""
    if not job.paths.result_pickle.exists():
        return False
    outcome, answer = pickle.loads(job.paths.result_pickle.read_bytes())
    if outcome == "success" and answer is not None:
        raise answer
    return True


def _ask(*command: str) -> str | None:
    answer = subprocess.run(command, capture_output=True, text=True, check=False)
    return None if answer.returncode else answer.stdout.strip()
