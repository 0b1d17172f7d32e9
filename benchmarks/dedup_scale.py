"""Time, memory and scratch disk of one deduplication at several sizes.

By default, documents have about 300 bytes, and one in twenty is the same text: a million of 20 million.
`--like-dclm` gives them DCLM's length instead, and its 4.8 copies of each. Memory is the peak resident set of the
largest process, mapped files included. The time per document leaves out start-up.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import suppress
from multiprocessing import get_context
from pathlib import Path
from time import sleep

from harness import arguments, print_table

FILE_BYTES = 30_000_000
DCLM_COPIES = 2949.3 / 615.2


def write_corpus(data: Path, folder: Path, documents: int, like_dclm: bool) -> None:
    import numpy as np
    from dedup_corpus import joined, sentences, write_texts

    rng, pool = np.random.default_rng(0), sentences(data, 40, 120)
    length = 72 if like_dclm else 4
    originals = rng.integers(len(pool), size=(round(documents / DCLM_COPIES) if like_dclm else 1, length))
    per_file = FILE_BYTES // (length * 75)
    for number, first in enumerate(range(0, documents, per_file)):
        count = min(per_file, documents - first)
        if like_dclm:
            choices = originals[np.arange(first, first + count) % len(originals)]
        else:
            choices = rng.integers(len(pool), size=(count, length))
            choices[::20] = originals[0]
        write_texts(joined(pool, choices), folder, number, first)


def measure(words: list[object], out: Path) -> tuple[float, int, Counter[str], int]:
    """CPU seconds, peak memory, the peak bytes of each kind of work file, and their peak number."""
    command = [sys.executable, "-m", "decant", "run", *map(str, words), "-o", out, "--workers", "1", "--overwrite"]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    scratch, files = Counter[str](), 0
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        with suppress(FileNotFoundError):
            shuffled, everything = _sizes(out / ".decant-work" / "steps"), _sizes(out / ".decant-work")
            scratch |= Counter(shuffle=sum(shuffled), all=sum(everything))
            files = max(files, len(everything))
        sleep(0.5)
    process.returncode = os.waitstatus_to_exitcode(ended[1])
    if process.returncode:
        sys.exit(process.returncode)
    return ended[2].ru_utime + ended[2].ru_stime, ended[2].ru_maxrss * 1024, scratch, files


def _sizes(folder: Path) -> list[int]:
    return [path.stat().st_size for path in folder.rglob("*") if path.is_file()]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--documents", type=int, nargs="+", default=[2_000_000, 20_000_000])
    parser.add_argument("--recipe", default="fineweb")
    parser.add_argument("--only", default="minhash")
    parser.add_argument("--set", action="append", default=[])
    parser.add_argument("--like-dclm", action="store_true")
    options = parser.parse_args()
    choices = ["--only", options.only, *(f"--set={setting}" for setting in options.set)]
    rows, times = [], []
    for documents in (100, 100, *options.documents):  # the first compiles the kernels, the second is the start-up
        with tempfile.TemporaryDirectory() as name:
            source, out = Path(name, "in"), Path(name, "out")
            # A child's peak memory starts at its parent's, so this process stays small.
            with get_context("spawn").Pool(1) as maker:
                maker.apply(write_corpus, (options.data, source, documents, options.like_dclm))
            seconds, memory, scratch, files = measure([options.recipe, source, *choices], out)
            counts = json.loads((out / "run.json").read_text())["counts"]
            steps = ", ".join(f"{name} {step['cpu_seconds']:.1f}" for name, step in counts["steps"].items())
            sizes = (scratch["all"], scratch["shuffle"], sum(_sizes(out / "minhash")))
        times.append(seconds)
        net = seconds - times[:2][-1]
        figures = (f"{1e6 * net / documents:.2f}", f"{memory / 1e6:.0f}", *(size // documents for size in sizes))
        rows.append((f"{documents:,}", f"{counts['removed']:,}", *figures, files, f"{seconds:.1f}: {steps}"))
    sizes_header = ("Scratch B/document", "Of which shuffle", "Index B/document")
    print_table(("Documents", "Removed", "µs/document", "Peak MB", *sizes_header, "Work files", "CPU s"), rows[2:])


if __name__ == "__main__":
    main()
