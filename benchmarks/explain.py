"""`decant explain` on a large ledger, and what the report, the sample and the index cost a run.

The ledger comes from a real run over generated rows, of which one in a hundred is kept. Linux only.
"""

import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from unittest import mock

import duckdb
from harness import arguments, cpu_seconds, print_table
from main_job import make_crawl

import decant
from decant.analysis import report
from decant.analysis.lookup import find
from decant.analysis.saved_run import SavedRun
from decant.engine import driver, notes, observer, row_index

ROWS_PER_FILE = 500_000
KEPT_ONE_IN = 100
PROSE = "The tide comes in twice a day, and each time it leaves a line of weed along the shore. " * 4
PARTS = {
    "tasks' notes": [(observer.Observer, "see"), (observer.Observer, "finish"), (notes.Notes, "attach_to")],
    "merging and masking": [(driver, "write_findings")],
    "index": [(row_index, "_hashes"), (row_index, "_write_buckets")],
    "rendering (serial)": [(report, "write_report")],
}


def documents(start: int, stop: int) -> duckdb.DuckDBPyRelation:
    return duckdb.connect(config={"threads": 1}).sql(f"""
        SELECT '<urn:uuid:' || hex::UUID || '>' AS id,
            'https://www.site-' || hex[:5] || '.example/articles/' || number || '/' || hex[6:17] || '.html' AS url,
            if(number % {KEPT_ONE_IN} = 0, '{PROSE}', 'Home') AS text
        FROM (SELECT range AS number, md5(range::VARCHAR) AS hex FROM range({start}, {stop}))""")


def document(number: int) -> dict[str, str]:
    return dict(zip(("id", "url", "text"), documents(number, number + 1).fetchall()[0], strict=True))


def make_output(scratch: Path, removed: int) -> tuple[Path, int]:
    total = removed * KEPT_ONE_IN // (KEPT_ONE_IN - 1) + 1
    (scratch / "rows").mkdir(exist_ok=True)
    for start in range(0, total, ROWS_PER_FILE):
        if not (path := scratch / "rows" / f"{start:010d}.parquet").exists():
            documents(start, min(start + ROWS_PER_FILE, total)).to_parquet(str(path), row_group_size=50_000)
    return decant.run({"steps": ["gopher_quality"]}, scratch / "rows", scratch / "ledger", workers=1).out, total


def bytes_read() -> int:
    return int(Path("/proc/self/io").read_text().split()[1])


def explain_speed(out: Path, total: int) -> None:
    def size(folder: str) -> float:
        return sum(path.stat().st_size for path in (out / folder).rglob("*") if path.is_file()) / 1e6

    run, table = SavedRun.open(out), []
    print(f"{run.manifest['counts']['removed']:,} removed rows in {size('removed'):,.0f} MB, ", end="")
    print(f"kept rows in {size('data'):,.0f} MB, index {size('_inspect/index'):,.0f} MB\n")
    middle = total // 2 // KEPT_ONE_IN * KEPT_ONE_IN
    asked = {"removed, by URL": document(total - 2)["url"], "kept, by id": document(middle)["id"], "absent": "none"}
    find(run, asked["kept, by id"], 1)  # or the files of imports would count as read
    for case, name in asked.items():
        before, start = bytes_read(), time.perf_counter()
        assert len(find(run, name, 10)) == (case != "absent")
        search, read = time.perf_counter() - start, bytes_read() - before
        command, walls, cpus = [sys.executable, "-m", "decant", "explain", out, name], [], []
        for _ in range(3):
            start = time.perf_counter()
            cpus.append(cpu_seconds(partial(subprocess.run, command, capture_output=True, check=case != "absent")))
            walls.append(time.perf_counter() - start)
        times = (f"{statistics.median(each):.2f}" for each in (walls, cpus))
        table.append([case, *times, f"{search:.3f}", f"{read / 1e6:.1f}"])
    query, before = f"FROM '{out}/removed/*/*.parquet' WHERE url = $1 OR id = $1", bytes_read()
    scan = cpu_seconds(lambda: duckdb.connect(config={"threads": 1}).execute(query, ["https://www.site-8"]).fetchall())
    table.append(["DuckDB scan, one thread", "", "", f"{scan:.3f}", f"{(bytes_read() - before) / 1e6:.1f}"])
    print_table(["Document", "Command, s", "Command, CPU s", "Search alone, s", "MB that the search reads"], table)


def cost_to_a_run(crawl: Path, out: Path) -> None:
    spent: Counter[str] = Counter()

    def timed(part: str, function):
        def call(*given):
            start = time.process_time()
            result = function(*given)
            spent[part] += time.process_time() - start
            return result

        return call

    decant.run("fineweb", crawl, out, embedded=True, workers=0, overwrite=True, files=1)
    report._template.cache_clear()
    with ExitStack() as patches:
        for part, places in PARTS.items():
            for owner, name in places:
                patches.enter_context(mock.patch.object(owner, name, timed(part, getattr(owner, name))))
        whole = cpu_seconds(lambda: decant.run("fineweb", crawl, out, embedded=True, workers=0, overwrite=True))
    rows = [*spent.items(), ("all four", spent.total()), ("the whole run, without start-up", whole)]
    print_table(["Part", "CPU s", "Share"], [(part, f"{cpu:.3f}", f"{cpu / whole:.1%}") for part, cpu in rows])


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--rows", type=int, default=20_000_000, help="in the ledger; 0 leaves that part out")
    parser.add_argument("--dumps", type=int, default=10, help="copies of the page crawl; 0 leaves that part out")
    parser.add_argument("--scratch", type=Path, help="a folder that is kept, so that a second call is quick")
    options = parser.parse_args()
    scratch = options.scratch or Path(tempfile.mkdtemp())
    scratch.mkdir(parents=True, exist_ok=True)
    try:
        if options.rows:
            explain_speed(*make_output(scratch, options.rows))
        if options.dumps:
            cost_to_a_run(make_crawl(scratch, options.data, options.dumps), scratch / "fineweb")
    finally:
        if not options.scratch:
            shutil.rmtree(scratch)


if __name__ == "__main__":
    main()
