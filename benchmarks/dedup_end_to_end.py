"""`decant run fineweb --only minhash` against datatrove's four stages, Parquet to Parquet on one core.

The text is a seeded recombination of real sentences, with no copies. Both sides run as commands; a side's start-up is
its cost on three documents.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from dedup_corpus import joined, sentences, write_texts
from harness import ONE_THREAD, arguments, cpu_seconds, print_table

SENTENCES = 32  # in a document, which makes it about 3 kB


def run(command: list[object], source: Path, out: Path) -> None:
    shutil.rmtree(out, ignore_errors=True)
    subprocess.run([*command, out, source], env=os.environ | ONE_THREAD, check=True, capture_output=True)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--documents", type=int, default=36_000)
    options = parser.parse_args()
    pool = sentences(options.data, 20, 400)
    texts = joined(pool, np.random.default_rng(0).integers(len(pool), size=(options.documents, SENTENCES)))
    sides = {
        "datatrove": (1, [options.peer_python, Path(__file__).parent / "peers" / "dedup_datatrove.py"]),
        "Decant": (3, [sys.executable, "-m", "decant", "run", "fineweb", "--only", "minhash", "--workers", "1", "-o"]),
    }
    rows, costs = [], []
    with tempfile.TemporaryDirectory() as name:
        many, few, out = (Path(name, part) for part in ("many", "few", "out"))
        write_texts(texts, many, 0, 0)
        write_texts(texts.take([0, 0, 1]), few, 0, 0)
        for tool, (repeats, command) in sides.items():
            start = cpu_seconds(partial(run, command, few, out), repeats=3)
            whole = cpu_seconds(partial(run, command, many, out), repeats)
            kept = sum(pq.read_metadata(path).num_rows for path in out.glob("data/**/*.parquet"))
            rows.append((tool, f"{kept:,}", f"{whole:.2f}", f"{start:.2f}"))
            costs.append(np.array([whole, whole - start]))
    print_table(("Tool", "Kept", "CPU s", "Of which start-up"), rows)
    gross, net = costs[0] / costs[1]
    print(f"\nOn {texts.nbytes / 1e6:.0f} MB of text, Decant is {gross:.0f} times as fast; {net:.0f} without start-up.")


if __name__ == "__main__":
    main()
