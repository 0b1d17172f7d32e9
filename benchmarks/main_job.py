"""The whole FineWeb recipe: Decant against datatrove, two workers against one, memory, and start-up.

Both sides run as commands, with the same language model and block list. A side's start-up is its cost on the
sample crawl, where every step loads what it needs and has next to nothing to do.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from harness import ONE_THREAD, arguments, ask_peer, print_table

from decant.demo import sample_crawl

PEER_SCRIPT = "datatrove_fineweb.py"
DUMPS = 10


@dataclass(frozen=True)
class Cost:
    cpu: float  # seconds, child processes included
    wall: float
    peak_mb: float  # of the largest process
    output: str


def measure(command: list[object], out: Path, repeats: int = 1, **environment: str) -> Cost:
    """The quickest of several runs of a command that writes to `out`."""
    costs = []
    for _ in range(repeats):
        shutil.rmtree(out, ignore_errors=True)
        with tempfile.TemporaryFile("w+") as log:
            start = time.perf_counter()
            process = subprocess.Popen(
                list(map(str, command)), stdout=log, stderr=log, env=os.environ | ONE_THREAD | environment
            )
            _, status, usage = os.wait4(process.pid, 0)
            wall = time.perf_counter() - start
            log.seek(0)
            costs.append(Cost(usage.ru_utime + usage.ru_stime, wall, usage.ru_maxrss / 1024, log.read()))
        if status:
            raise SystemExit(costs[-1].output)
    return min(costs, key=lambda cost: cost.wall)


def make_crawl(scratch: Path, data: Path, dumps: int) -> Path:
    """The page crawl, under as many names as there are dumps."""
    folder = scratch / f"crawl-{dumps}"
    for number in range(dumps) if not folder.exists() else ():
        maker = [sys.executable, data.parent / "tools" / "make_crawl.py", folder]
        subprocess.run([*maker, "--crawl", f"CC-MAIN-2025-{13 + number}"], check=True, stdout=subprocess.DEVNULL)
    return folder


class Benchmark:
    def __init__(self, scratch: Path, data: Path, model: Path, peer_python: str) -> None:
        self.scratch, self.data, self.model, self.peer_python = scratch, data, model, peer_python
        self.out = scratch / "out"
        self.blocklist = ask_peer(peer_python, PEER_SCRIPT)
        self.sample = sample_crawl().parent

    def crawl(self, dumps: int) -> Path:
        return make_crawl(self.scratch, self.data, dumps)

    def decant(self, crawl: Path, workers: int = 1, repeats: int = 3) -> Cost:
        settings = ["--set", f"language.model={self.model}", "--set", f"url.blocklist={self.blocklist}"]
        command = [sys.executable, "-m", "decant", "run", "fineweb", crawl, "-o", self.out, "--workers", workers]
        return measure([*command, *settings], self.out, repeats)

    def datatrove(self, crawl: Path, repeats: int = 1) -> Cost:
        script = Path(__file__).parent / "peers" / PEER_SCRIPT
        return measure([self.peer_python, script, crawl, self.out, self.model], self.out, repeats)

    def against_datatrove(self) -> None:
        our_start, ours = self.decant(self.sample), self.decant(self.crawl(1))
        counts = json.loads((self.out / "run.json").read_text())["counts"]
        their_start, theirs = self.datatrove(self.sample, repeats=2), self.datatrove(self.crawl(1))
        sides = [
            ("datatrove", theirs, their_start, theirs.output.split()[-1]),
            ("Decant", ours, our_start, counts["kept"]),
        ]
        per_page = [(run.cpu - start.cpu) / counts["documents"] * 1000 for _, run, start, _ in sides]
        rows = [
            (name, f"{run.cpu:.2f}", f"{start.cpu:.2f}", f"{ms:.2f}", kept, f"{run.peak_mb:.0f}")
            for (name, run, start, kept), ms in zip(sides, per_page, strict=True)
        ]
        print_table(["", "CPU s", "of which start-up", "ms a page", "pages kept", "peak MB"], rows)
        print(f"\nDecant is {per_page[0] / per_page[1]:.1f} times as fast.\n")

    def scaling(self) -> None:
        small = self.decant(self.crawl(1), workers=2)
        one = self.decant(self.crawl(DUMPS), workers=1)
        counts = json.loads((self.out / "run.json").read_text())["counts"]
        two = self.decant(self.crawl(DUMPS), workers=2)
        runs = [(1, 2, small), (DUMPS, 1, one), (DUMPS, 2, two)]
        rows = [(dumps, workers, f"{run.wall:.2f}", f"{run.peak_mb:.0f}") for dumps, workers, run in runs]
        print_table(["dumps", "workers", "wall s", "peak MB of a process"], rows)
        print(f"\nTwo workers are {one.wall / two.wall:.2f} times as fast as one.\n")
        steps = [(name, f"{s['cpu_seconds'] / counts['documents'] * 1000:.3f}") for name, s in counts["steps"].items()]
        print_table(["step", "ms a page"], steps)

    def start_up(self) -> None:
        demo = [sys.executable, "-m", "decant", "demo", "-o", self.out]
        cache = str(self.scratch / "cache")
        first, later = measure(demo, self.out, DECANT_CACHE=cache), measure(demo, self.out, 5, DECANT_CACHE=cache)
        print(f"\n`decant demo` takes {first.wall:.1f} s the first time, and then {later.wall:.2f} s.")


def main() -> None:
    parts = ("against_datatrove", "scaling", "start_up")
    parser = arguments(__doc__)
    parser.add_argument("--model", type=Path, required=True, help="lid.176.ftz")
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--scratch", type=Path, help="keep the generated crawls in this folder")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        benchmark = Benchmark(options.scratch or Path(temporary), options.data, options.model, options.peer_python)
        for part in options.parts:
            getattr(benchmark, part)()


if __name__ == "__main__":
    main()
