"""Listing a crawl of 90,000 files, and reading and extracting a crawl from disk and from a web server on loopback.

Usage: python benchmarks/streaming.py CRAWL [--link MB_PER_SECOND]

CRAWL holds crawl-data/CC-MAIN-2025-13/warc.paths.gz. The server is another process, whose CPU time is not counted.
"""

import gzip
import multiprocessing
import resource
import time
from collections.abc import Callable
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from harness import arguments, print_table

from decant.formats.inputs import InputFile, find_inputs, split
from decant.formats.reading import ReadOptions, ReadReport, read
from decant.steps.extract import Extract

CRAWL, WHOLE_CRAWL = "CC-MAIN-2025-13", "CC-MAIN-2025-18"
STEP_BYTES = 256 << 10


def serve(folder: Path, port: "multiprocessing.Queue[int]") -> None:
    """The query is the speed of the link in MB/s. Time in which the client reads nothing is not made up."""
    segment = f"crawl-data/{WHOLE_CRAWL}/segments/1742004433093"
    names = (
        f"{segment}.{n // 900}/warc/CC-MAIN-20250315000000-20250315030000-{n:05d}.warc.gz\n" for n in range(90_000)
    )
    listing = gzip.compress("".join(names).encode())

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            path, _, speed = self.path.lstrip("/").partition("?")
            data = listing if WHOLE_CRAWL in path else (folder / path).read_bytes()
            self.send_response(206)
            self.send_header("Content-Range", f"bytes 0-{len(data) - 1}/{len(data)}")
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            for at in range(0, len(data), STEP_BYTES):
                time.sleep(STEP_BYTES / 1e6 / float(speed) if speed else 0)
                self.wfile.write(data[at : at + STEP_BYTES])

        def log_message(self, *_: object) -> None:
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    port.put(server.server_port)
    server.serve_forever()


def plan(base: str) -> None:
    assert len([split(file, 1 << 30) for file in find_inputs([f"cc://{WHOLE_CRAWL}"], cc_base=base)]) == 90_000


def download(file: InputFile) -> None:
    with file.open() as source:
        source.expect(0, file.size)
        while source.read(1 << 20):
            pass


def extract(file: InputFile) -> None:
    for batch in read(split(file, file.size)[0], ReadOptions(), ReadReport()):
        Extract().apply(batch)


def each_file(work: Callable[[InputFile], None], base: str) -> None:
    for file in find_inputs([f"cc://{CRAWL}"], cc_base=base):
        work(file)


def seconds(work: Callable[[], None]) -> list[str]:
    times = []
    for _ in range(3):
        wall, cpu = time.perf_counter(), time.process_time()
        work()
        times.append((time.perf_counter() - wall, time.process_time() - cpu))
    return [f"{min(column):.2f} s" for column in zip(*times, strict=True)]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("crawl", type=Path)
    parser.add_argument("--link", type=float, default=50)
    options = parser.parse_args()
    port: multiprocessing.Queue[int] = multiprocessing.Queue()
    multiprocessing.Process(target=serve, args=(options.crawl, port), daemon=True).start()
    fast = f"http://127.0.0.1:{port.get()}"
    slow, link = f"{fast}?{options.link}", f"at up to {options.link:g} MB/s"
    results = [["List and split 90,000 files", *seconds(partial(plan, fast))]]
    print(f"Peak memory after listing: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MiB")
    for name, work, base in [
        ("Read and extract from disk", extract, str(options.crawl)),
        ("Read and extract over HTTP", extract, fast),
        (f"Only download, {link}", download, slow),
        (f"Read and extract over HTTP, {link}", extract, slow),
    ]:
        results.append([name, *seconds(partial(each_file, work, base))])
    print_table(["Work", "Wall clock", "CPU"], results)


if __name__ == "__main__":
    main()
