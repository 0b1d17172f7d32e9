"""`decant run fineweb --only minhash` against datatrove's four stages, Parquet to Parquet on one core.

The text is a seeded recombination of real sentences, with no copies. Each side first runs on a few documents, so that
imports are left out; Decant's whole command is timed as well.
"""

import resource
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from dedup_corpus import joined, sentences, write_texts
from harness import arguments, ask_peer, cpu_seconds, print_table

import decant

SENTENCES = 32  # in a document, which makes it about 3 kB


def command_seconds(source: Path, out: Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    words = ["run", "fineweb", source, "-o", out, "--only", "minhash", "--workers", "1"]
    subprocess.run([sys.executable, "-m", "decant", *words], check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--documents", type=int, default=36_000)
    options = parser.parse_args()
    pool = sentences(options.data, 20, 400)
    texts = joined(pool, np.random.default_rng(0).integers(len(pool), size=(options.documents, SENTENCES)))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_texts(texts, folder / "in", 0, 0)
        write_texts(texts.take([0, 0, 1]), folder / "few", 0, 0)
        run = partial(decant.run, "fineweb", out=folder / "out", only="minhash", workers=1, overwrite=True)
        run(folder / "few")
        kept = run(folder / "in").kept
        own = cpu_seconds(partial(run, folder / "in"), repeats=3)
        whole = command_seconds(folder / "in", folder / "command")
        peer = ask_peer(options.peer_python, "dedup_datatrove.py", folder / "in", folder / "peer")
    print(f"{len(texts):,} documents, {texts.nbytes / 1e6:.0f} MB of text")
    times = (
        ("datatrove", peer["seconds"], peer["kept"]),
        ("Decant", own, kept),
        ("Decant, with start-up", whole, kept),
    )
    rows = [
        (tool, f"{count:,}", f"{seconds:.2f}", f"{peer['seconds'] / seconds:.0f}") for tool, seconds, count in times
    ]
    print_table(("Tool", "Kept", "CPU s", "Speed, datatrove = 1"), rows)


if __name__ == "__main__":
    main()
