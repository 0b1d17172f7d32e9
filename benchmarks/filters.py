"""The four FineWeb filters against datatrove's, on the same texts: CPU time and agreement.

    python benchmarks/filters.py --peer-python PYTHON_WITH_DATATROVE

Both sides pass a document on only if the step before kept it. Start-up is left out on both.
"""

import tempfile
from collections.abc import Callable
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from harness import arguments, ask_peer, cpu_seconds, print_table

from decant.extraction.extractor import extract_column
from decant.recipes.options import build_step

STEPS = {name: build_step(name) for name in ("gopher_repetition", "gopher_quality", "c4", "fineweb_quality")}
BATCH_BYTES = 4 << 20
HEADER = (
    *("Texts", "Documents", "MB", "datatrove, s", "Decant, s", "Times faster"),
    *("Same keep or drop", "Same reason too", "Same text, of those both keep"),
)


def extracted_pages(data: Path) -> pa.ChunkedArray:
    files = sorted((data / "pages").glob("*.parquet"))
    return pa.chunked_array([extract_column(pq.read_table(file)["html"]) for file in files])


def text_file(name: str) -> Callable[[Path], pa.ChunkedArray]:
    return lambda data: pq.read_table(data / "text" / f"{name}.parquet")["text"]


SETS = {"web": text_file("web"), "pages": extracted_pages, "edu-labels": text_file("edu-labels")}


def run_filters(texts: pa.ChunkedArray) -> tuple[list[pa.Table], list[pa.Table]]:
    """The kept rows and the removed ones, in pieces."""
    table = pa.table({"text": texts, "row": range(len(texts))})
    rows = max(1, len(table) * BATCH_BYTES // table.nbytes)
    kept, removed = [], []
    for start in range(0, len(table), rows):
        batch = table.slice(start, rows)
        for name, step in STEPS.items():
            outcome = step.apply(batch)
            removed.append(pa.table({"row": batch["row"], "step": pa.repeat(name, len(batch)), "why": outcome.reason}))
            batch = outcome.batch.filter(outcome.reason.is_null())
        kept.append(batch)
    return kept, [part.drop_null() for part in removed]


def compare(texts: pa.ChunkedArray, peer_python: str) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        given, answered = Path(folder, "texts.parquet"), Path(folder, "results.parquet")
        pq.write_table(pa.table({"text": texts}), given)
        peer_seconds = ask_peer(peer_python, "datatrove_filters.py", given, answered)
        theirs = pq.read_table(answered).to_pylist()
    kept, removed = run_filters(texts)
    seconds = cpu_seconds(lambda: run_filters(texts), repeats=5)

    edited = {row["row"]: row["text"] for part in kept for row in part.select(["row", "text"]).to_pylist()}
    reasons = {row["row"]: f"{row['step']}/{row['why']}" for part in removed for row in part.to_pylist()}
    agreements = (
        [(row in edited) == (peer["reason"] is None) for row, peer in enumerate(theirs)],
        [reasons.get(row) == peer["reason"] for row, peer in enumerate(theirs)],
        [text == theirs[row]["text"] for row, text in edited.items() if theirs[row]["reason"] is None],
    )
    return [
        *(f"{len(texts):,}", f"{texts.nbytes / 1e6:.1f}", f"{peer_seconds:.1f}", f"{seconds:.3f}"),
        f"{peer_seconds / seconds:.0f}",
        *(f"{sum(same):,} of {len(same):,}" for same in agreements),
    ]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    options = parser.parse_args()
    print_table(HEADER, [[name, *compare(SETS[name](options.data), options.peer_python)] for name in options.sets])


if __name__ == "__main__":
    main()
