"""CPU time of reading: a crawl against FastWARC alone, and short JSONL and Parquet rows against Arrow alone.

Usage: python benchmarks/reading.py CRAWL [--rows N]
"""

import json
import tempfile
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.json
import pyarrow.parquet as pq
from fastwarc import ArchiveIterator, WarcRecordType
from harness import arguments, cpu_seconds, print_table

from decant.formats.inputs import find_inputs, split
from decant.formats.reading import ReadOptions, ReadReport, read

PIECE_BYTES = 32 << 20


def decant_reads(path: Path) -> int:
    pieces = [piece for file in find_inputs([path]) for piece in split(file, PIECE_BYTES)]
    return sum(len(batch) for piece in pieces for batch in read(piece, ReadOptions(), ReadReport()))


def fastwarc_reads(crawl: Path) -> None:
    for file in find_inputs([crawl]):
        with file.open() as source:
            for record in ArchiveIterator(source, record_types=WarcRecordType.response):
                record.reader.read()


def arrow_reads_jsonl(path: Path) -> int:
    return sum(map(len, pyarrow.json.open_json(path, pyarrow.json.ReadOptions(use_threads=False))))


def arrow_reads_parquet(path: Path) -> int:
    return sum(map(len, pq.ParquetFile(path).iter_batches(use_threads=False)))


def write_short_rows(data: Path, count: int, folder: Path) -> tuple[Path, Path]:
    """Rows of about 300 bytes, cut from real web text."""
    texts = pq.read_table(data / "text" / "web.parquet")["text"].to_pylist()
    parts = [json.dumps(text[at : at + 220]) for text in texts for at in range(0, len(text) - 220, 220)]
    jsonl, parquet = folder / "rows.jsonl", folder / "rows.parquet"
    with jsonl.open("w") as file:
        for row in range(count):
            file.write(f'{{"id": {row}, "url": "https://example.org/{row}", "text": {parts[row % len(parts)]}}}\n')
    batches = pyarrow.json.open_json(jsonl, pyarrow.json.ReadOptions(block_size=PIECE_BYTES))
    with pq.ParquetWriter(parquet, batches.schema, compression="zstd") as writer:
        for batch in batches:
            writer.write_table(pa.Table.from_batches([batch]))
    return jsonl, parquet


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("crawl", type=Path)
    parser.add_argument("--rows", type=int, default=1_000_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        jsonl, parquet = write_short_rows(options.data, options.rows, Path(folder))
        cases = [
            ("WARC, a page", options.crawl, fastwarc_reads),
            ("JSONL, a row", jsonl, arrow_reads_jsonl),
            ("Parquet, a row", parquet, arrow_reads_parquet),
        ]
        results = []
        for name, path, library_reads in cases:
            count = decant_reads(path)
            seconds = [cpu_seconds(partial(reads, path), repeats=3) for reads in (decant_reads, library_reads)]
            results.append([name, *(f"{time / count * 1e6:.2f} µs" for time in seconds)])
    print_table(["Input", "Decant", "FastWARC or Arrow alone"], results)


if __name__ == "__main__":
    main()
