"""Kills a worker or the driver at a seeded random moment, resumes, and compares the output with an undisturbed one.

Each trial aims at one stage or phase in turn, and strikes a random time after that has begun. Needs psutil.
"""

import json
import random
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil
from harness import arguments, print_table

import decant
from decant.engine import plan
from decant.engine.progress import Progress

START_UP, PUBLISH = "start-up", "publish"


class Announcer(Progress):
    def start(self, title: str, total: int, done: int, unit: str) -> None:
        self.title, self.left = title, float(total - done)
        print(title, flush=True)

    def advance(self, amount: float) -> None:
        self.left -= amount
        if self.title == "write" and self.left <= 0:
            print(PUBLISH, flush=True)


def job(crawl: str, out: str) -> None:
    plan.MIN_TASK_BYTES = 1 << 20  # many tasks from a small crawl
    print(START_UP, flush=True)
    decant.run("fineweb", crawl, out, embedded=True, workers=2, keep_removed="all", progress=Announcer())


def launch(crawl: Path, out: Path) -> subprocess.Popen:
    return subprocess.Popen([sys.executable, __file__, "job", crawl, out], stdout=subprocess.PIPE, text=True)


def contents(out: Path) -> tuple:
    counts = json.loads((out / "run.json").read_text())["counts"]
    steps = {name: (step["documents"], step["removed"]) for name, step in counts["steps"].items()}
    files = {path.relative_to(out): path for path in out.rglob("*") if path.is_file()}
    return steps, {name: path.read_bytes() if path.suffix == ".parquet" else None for name, path in files.items()}


def undisturbed(crawl: Path, out: Path) -> dict[str, float]:
    """How long each stage takes."""
    with launch(crawl, out) as driver:
        starts = [(line.strip(), time.monotonic()) for line in driver.stdout]
    ends = [*(start for _, start in starts[1:]), starts[-1][1] + 0.02]
    return {title: end - start for (title, start), end in zip(starts, ends, strict=True)}


def strike(driver: subprocess.Popen, victim: str, stage: str, delay: float, chance: random.Random) -> bool:
    """Whether there was still somebody to kill."""
    next(line for line in driver.stdout if line.strip() == stage)
    threading.Thread(target=driver.stdout.read).start()
    time.sleep(delay)
    with suppress(psutil.NoSuchProcess, IndexError):
        process = psutil.Process(driver.pid)
        workers = [child for child in process.children() if "popen_loky" in " ".join(child.cmdline())]
        target = process if victim == "driver" else chance.choice(workers)
        target.kill()
        return victim == "worker" or driver.wait() != 0
    return False


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("crawl", type=Path, help="WARC files of two or more dumps, a few megabytes in all")
    parser.add_argument("--trials", type=int, default=100)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        calm, out = Path(scratch, "calm"), Path(scratch, "out")
        undisturbed(options.crawl, out)  # compiles the kernels
        seconds, expected = undisturbed(options.crawl, calm), contents(calm)
        targets = [(victim, stage) for stage in seconds for victim in ("driver", "worker")]
        struck: Counter[tuple[str, str]] = Counter()
        seed = 0
        while struck.total() < options.trials:
            (victim, stage), chance, seed = targets[seed % len(targets)], random.Random(seed), seed + 1
            shutil.rmtree(out)
            driver = launch(options.crawl, out)
            struck[victim, stage] += strike(driver, victim, stage, chance.uniform(0, seconds[stage]), chance)
            if driver.wait() and victim == "worker":
                raise SystemExit(f"Trial {seed - 1}: the run did not survive its worker.")
            if victim == "driver":
                undisturbed(options.crawl, out)
            if contents(out) != expected:
                raise SystemExit(f"Trial {seed - 1}: another output after killing the {victim} in '{stage}'.")
    rows = [(stage, struck["driver", stage], struck["worker", stage]) for stage in seconds]
    print_table(["aimed at", "drivers killed", "workers killed"], rows)
    print(f"\nAll {struck.total()} outputs equal the undisturbed one, byte for byte.")


if __name__ == "__main__":
    job(*sys.argv[2:]) if sys.argv[1:2] == ["job"] else main()
