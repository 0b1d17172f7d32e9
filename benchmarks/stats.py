"""`decant stats` against datatrove's statistics blocks, and the speed and false matches of `decontaminate`.

    python benchmarks/stats.py --peer-python PYTHON_WITH_DATATROVE

Decant's times run from the Parquet file to the finished tables and plots, over the web texts taken `COPIES` times.
datatrove's cover only its blocks, on texts in memory. Start-up is left out on both.
"""

import tempfile
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from harness import arguments, ask_peer, cpu_seconds, print_table

import decant
from decant.analysis.corpus import metric_names
from decant.analysis.stats import MARKER_PHRASES
from decant.steps.decontaminate import Decontaminate
from decant.text.dclm_metrics import DCLM_METRICS

COPIES = 8


def megabytes(table: pa.Table) -> float:
    return sum(len(text.encode()) for text in table["text"].to_pylist()) / 1e6


def statistics(web: Path, peer_python: str | None) -> list[list[object]]:
    table, usual = pq.read_table(web), metric_names(None)
    cases = {
        "`decant stats`": (None, usual),
        "`decant stats --by domain`": ("domain", usual),
        "`decant stats`, with DCLM's metrics too": (None, [*usual, *DCLM_METRICS]),
    }
    speeds = []
    with tempfile.TemporaryDirectory() as folder:
        pq.write_table(pa.concat_tables([table] * COPIES), larger := Path(folder, "web.parquet"), row_group_size=4096)
        for name, (by, metrics) in cases.items():
            work = partial(decant.stats, larger, Path(folder, "out"), by=by, metrics=metrics, workers=0, overwrite=True)
            speeds.append((name, len(metrics), COPIES * megabytes(table) / cpu_seconds(work, repeats=2)))
    if peer_python:
        peer = ask_peer(peer_python, "datatrove_stats.py", web, *MARKER_PHRASES)
        speeds.append(("datatrove", peer["metrics"] - len(MARKER_PHRASES), megabytes(table) / peer["seconds"]))
    return [[*row[:2], f"{row[2]:.3g}", f"{row[2] / speeds[-1][2]:.0f}" if peer_python else ""] for row in speeds]


def decontamination(data: Path, min_words: int) -> list[object]:
    step = Decontaminate(benchmarks=(str(data / "benchmarks"),), action="flag", min_words=min_words)
    tables = [pq.read_table(data / "text" / f"{name}.parquet") for name in ("web", "edu-labels", "instructions")]
    flagged = [f"{sum(step.apply(table).batch['contaminated'].to_pylist())} of {len(table):,}" for table in tables]
    return [min_words, *flagged, f"{megabytes(tables[0]) / cpu_seconds(lambda: step.apply(tables[0]), repeats=5):.0f}"]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--no-peer", action="store_true")
    options = parser.parse_args()
    rows = statistics(options.data / "text" / "web.parquet", None if options.no_peer else options.peer_python)
    print_table(("", "Metrics", "MB of text a second", "Times faster"), rows)
    print()
    header = ("`min_words`", "Flagged: web", "FineWeb", "Questions and answers", "MB of text a second")
    print_table(header, [decontamination(options.data, min_words) for min_words in (4, 6, 8)])


if __name__ == "__main__":
    main()
