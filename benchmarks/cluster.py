"""What a large run stands on: one big file on two workers, a plan of 90,000 files, and Ray against local workers.

`ray` needs a cluster with two CPUs at $RAY_ADDRESS. All times are wall-clock times of whole commands.
"""

import gzip
import itertools
import json
import shutil
import sys
import tempfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from harness import arguments, print_table
from main_job import Cost, make_crawl, measure

import decant
from decant.engine.progress import Progress

GIGABYTE = 10**9
CRAWL = "CC-MAIN-2025-13"
CRAWL_FILES = 90_000


def run_fineweb(source: Path, out: Path, *words: object) -> Cost:
    return measure([sys.executable, "-m", "decant", "run", "fineweb", source, "-o", out, "--embedded", *words], out)


def one_large_file(scratch: Path, data: Path) -> None:
    pages = b"".join(path.read_bytes() for path in sorted(make_crawl(scratch, data, 1).rglob("*-0*.warc.gz")))
    texts = pq.read_table(data / "text" / "web.parquet")
    lines = "".join(json.dumps(row) + "\n" for row in texts.to_pylist()).encode()
    rows = []
    for name in ("large.warc.gz", "large.jsonl", "large.parquet"):
        with (path := scratch / name).open("wb") as file:
            if name == "large.parquet":
                write_parquet(file, texts)
            while file.tell() < GIGABYTE:
                file.write(pages if name == "large.warc.gz" else lines)
        one, two = (run_fineweb(path, scratch / "out", "--workers", workers) for workers in (1, 2))
        rows.append((name, f"{one.wall:.1f}", f"{two.wall:.1f}", f"{one.wall / two.wall:.2f}", f"{two.peak_mb:.0f}"))
        path.unlink()
    print_table(["1 GB", "one worker, s", "two workers, s", "ratio", "peak MB"], rows)


def write_parquet(file: object, texts: pa.Table) -> None:
    with pq.ParquetWriter(file, texts.schema.append(pa.field("dump", pa.string()))) as writer:
        for copy in itertools.takewhile(lambda _: file.tell() < GIGABYTE, itertools.count()):
            writer.write_table(texts.append_column("dump", pc.cast(pa.repeat(copy % 4, len(texts)), pa.string())))


def ray(scratch: Path, data: Path) -> None:
    crawl = make_crawl(scratch, data, 10)
    # Hard links, for a run of over a minute.
    for copy in range(5):
        shutil.copytree(crawl, scratch / "long" / str(copy), copy_function=lambda old, new: Path(new).hardlink_to(old))
    local = run_fineweb(scratch / "long", scratch / "out", "--workers", 2)
    on_ray = run_fineweb(scratch / "long", scratch / "out", "--executor", "ray")
    shutil.rmtree(scratch / "long")
    print(f"\nTwo local workers: {local.wall:.1f} s. Ray: {on_ray.wall:.1f} s ({on_ray.wall / local.wall - 1:+.1%}).\n")


class StopAtFirstStage(Progress):
    """Ends the process once the first task has run, so that its cost is that of planning."""

    def advance(self, amount: float) -> None:
        sys.exit(0)


def planning(scratch: Path, data: Path) -> None:
    served, requests = scratch / "served", []
    names = [f"crawl-data/{CRAWL}/segments/{n // 900}/warc/{CRAWL}-{n:05d}.warc.gz" for n in range(CRAWL_FILES)]
    listing = served / "crawl-data" / CRAWL / "warc.paths.gz"
    listing.parent.mkdir(parents=True, exist_ok=True)
    listing.write_bytes(gzip.compress("".join(f"{name}\n" for name in names).encode()))
    any_file = next(make_crawl(scratch, data, 1).rglob("*-00000.warc.gz"))

    class Handler(SimpleHTTPRequestHandler):
        def translate_path(self, path: str) -> str:
            requests.append(path)
            return str(any_file if "/segments/" in path else listing)

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=served)) as server:
        server.handle_error = lambda *_: None  # a client that has seen enough hangs up
        threading.Thread(target=server.serve_forever, daemon=True).start()
        out, rows = scratch / "planned", []
        command = [sys.executable, __file__, "plan", out]
        for name in ("first", "resumed, half done"):
            requests.clear()
            cost = measure(command, scratch / "nothing", DECANT_CC_BASE=f"http://127.0.0.1:{server.server_port}")
            rows.append((name, f"{cost.wall:.1f}", f"{cost.peak_mb:.0f}", len(requests)))
            (done := out / ".decant-work" / "stage-0" / "done").mkdir(parents=True, exist_ok=True)
            for task in range(CRAWL_FILES // 2):
                (done / str(task)).touch()
        server.shutdown()
    shutil.rmtree(out)
    print_table([f"{CRAWL_FILES:,} files", "s until work has begun", "peak MB", "requests"], rows)


def main() -> None:
    parts = {part.__name__: part for part in (one_large_file, planning, ray)}
    parser = arguments(__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--scratch", type=Path, help="keep the generated crawls in this folder")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        for part in options.parts:
            parts[part](options.scratch or Path(temporary), options.data)


if __name__ == "__main__":
    if sys.argv[1:2] == ["plan"]:
        decant.run("fineweb", f"cc://{CRAWL}", sys.argv[2], embedded=True, workers=1, progress=StopAtFirstStage())
    main()
