"""A process that runs tasks, and its supervisor, which replaces it when it dies. Every executor stands on this."""

import os
import pickle
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection, Pipe
from typing import Any

import cloudpickle
from loky.backend import get_context

from decant.engine.executors.base import Shipment
from decant.engine.executors.trail import Spot, Trail
from decant.engine.warm_up import load_engine, skip_needless_imports
from decant.errors import DecantError

MAX_UNEXPLAINED_DEATHS = 4
MAX_CONDEMNED = 20
# One worker per core already fills the machine.
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS"), "1")
# Arrow's allocator soon hands freed memory back, and the next batch then pays for fresh pages: a tenth of a run.
_REUSE_MEMORY = {"MIMALLOC_PURGE_DELAY": "30000"}
# The out-of-memory killer sends SIGKILL, and a full disk under a mapped file SIGBUS: no record is to blame for those.
_FAULTS = (signal.SIGSEGV, signal.SIGABRT, signal.SIGILL, signal.SIGFPE)
_PARENT_POLL_SECONDS = 0.1


class _WorkerTracebackError(Exception):
    """Shown as the cause of an error that a worker raised."""


class Worker:
    def __init__(self, environment: Mapping[str, str] | None = None) -> None:
        self._environment = ONE_THREAD | _REUSE_MEMORY | dict(environment or {})
        self._process: Any = None
        self._closed = False
        self._lock = threading.Lock()

    def start(self) -> None:
        with self._lock:
            if self._closed:
                raise DecantError("The run was stopped.")
            if self._process is None:
                self._pipe, far_end = Pipe()
                # Unlike `multiprocessing`, loky does not run the user's script again in the child.
                process = get_context("loky").Process(target=_serve, args=(far_end, os.getpid()), env=self._environment)
                with _interrupts_held():
                    process.start()
                far_end.close()
                self._process = process

    def close(self) -> None:
        """All that matters is committed, and an interpreter with Numba in it is slow to wind down."""
        self._closed = True
        self._bury()

    def run(self, shipment: Shipment, argument: bytes, on_share: Callable[[float], None] = lambda _: None) -> None:
        trail, unexplained = Trail(), 0
        while death := self._attempt(shipment, argument, trail, on_share):
            status, spot = death
            if -status in _FAULTS and spot and spot not in trail.crashes:
                trail.crashes.add(spot)
            else:
                unexplained += 1
            trail.traced = trail.traced or -status in _FAULTS
            if unexplained == MAX_UNEXPLAINED_DEATHS:
                raise DecantError(f"{_describe_death(status)} on the same task {unexplained} times.{_advice(status)}")
            if spot and sum(crash.alone for crash in trail.crashes) > MAX_CONDEMNED:
                raise DecantError(f"Step '{spot.step}' crashes on over {MAX_CONDEMNED} records of one task.")

    def _attempt(
        self, shipment: Shipment, argument: bytes, trail: Trail, on_share: Callable[[float], None]
    ) -> tuple[int, Spot | None] | None:
        """If the process dies: its exit status, and where it last said it was."""
        self.start()
        spot, process = None, self._process
        with suppress(EOFError, OSError):
            self._pipe.send((shipment, argument, trail))
            while (message := self._pipe.recv())[0] != "end":
                if message[0] == "spot":
                    spot = message[1]
                else:
                    on_share(message[1])
            process = None
        if process is not None:
            self._bury(grace=5)
            return process.exitcode or 0, spot
        if failure := message[1]:
            raise _rebuild_error(*failure) from _WorkerTracebackError(failure[1])
        return None

    def _bury(self, grace: float = 0) -> None:
        with self._lock:
            if process := self._process:
                process.join(grace)
                if process.exitcode is None:
                    os.kill(process.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
                    process.join()
                self._process = None


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """Ctrl-C reaches the workers too. One that starts with it blocked prints no traceback while it still imports."""
    if os.name != "posix":
        yield
        return
    resource_tracker.ensure_running()  # loky needs it, and its start would unblock the signal
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _describe_death(status: int) -> str:
    return f"A worker {f'died of {signal.Signals(-status).name}' if status < 0 else f'exited with status {status}'}"


def _advice(status: int) -> str:
    memory = " That is most often a lack of memory: try fewer --workers." if status == -9 else ""
    return f"{memory} The same command resumes."


def _rebuild_error(pickled: bytes, trace: str) -> BaseException:
    try:
        return pickle.loads(pickled)
    except Exception:  # an exception's own constructor may raise anything
        return DecantError(f"A task failed:\n{trace}")


def _serve(pipe: Connection, parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, args=(parent,), daemon=True).start()
    load_engine()
    unpacked, function = None, None
    with suppress(EOFError, OSError):
        while True:
            shipment, argument, trail = pipe.recv()
            try:
                if function is None or shipment != unpacked:
                    unpacked, function = shipment, shipment.unpack()
                    skip_needless_imports()
                function(pickle.loads(argument), replace(trail, tell=lambda *message: pipe.send(message)))
                failure = None
            except Exception as error:
                failure = _pickle_error(error), traceback.format_exc()
            sys.stdout.flush()
            pipe.send(("end", failure))


def _pickle_error(error: Exception) -> bytes:
    with suppress(Exception):
        return cloudpickle.dumps(error)
    return b""


def _exit_with_parent(parent: int) -> None:
    """After a `kill -9` of the driver, its workers must not write beside the next run."""
    while os.getppid() == parent:
        time.sleep(_PARENT_POLL_SECONDS)
    os._exit(1)
