"""What the benchmarks share. It needs only the standard library, so a peer's interpreter can import it too."""

import argparse
import json
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

# Everything is measured per core and offline.
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "RAYON_NUM_THREADS": "1", "DO_NOT_TRACK": "1"}


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared" / "data")
    parser.add_argument("--peer-python", default=sys.executable, help="the interpreter of the peer's environment")
    return parser


def cpu_seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The least CPU time, of all threads and of the workers that it starts, that `work` takes."""
    times = []
    for _ in range(repeats):
        start = _cpu_so_far()
        work()
        times.append(_cpu_so_far() - start)
    return min(times)


def _cpu_so_far() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def ask_peer(python: str, script: str, *words: object) -> Any:
    """Run a script of benchmarks/peers/ in the peer's environment; its last line of output is JSON."""
    here = Path(__file__).parent
    command = [python, str(here / "peers" / script), *map(str, words)]
    environment = os.environ | ONE_THREAD | {"PYTHONPATH": str(here)}
    output = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=True).stdout
    return json.loads(output.splitlines()[-1])


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Markdown, ready for docs/."""
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
