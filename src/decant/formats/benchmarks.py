"""Benchmark files: finding them, keeping a copy of remote ones, and reading their rows."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from filelock import FileLock
from xxhash import xxh3_64_hexdigest

from decant.cache import cache_folder
from decant.errors import UsageError
from decant.formats import sheets
from decant.formats.columns import INTERNAL, UNREADABLE, without
from decant.formats.damage import ReadReport
from decant.formats.fetching import download, fetched_from
from decant.formats.files import InputFile, whole
from decant.formats.inputs import find_inputs
from decant.formats.readers import PAGE, TEXT, reader_of
from decant.formats.schemas import python_values
from decant.formats.sheet_rows import Dialect
from decant.formats.storage import protocol, without_secrets
from decant.text.benchmark_items import is_known_column

MOST_BENCHMARKS = 256
MOST_BYTES = 1 << 30  # of one source, as stored

_NAMED = re.compile(r"([\w.-]+)=(.+)", re.DOTALL)
_SUFFIXES = re.compile(r"(\.(jsonl?|ndjson|parquet|csv|tsv|gz|zstd?|bz2|xz|lz4))+$", re.IGNORECASE)
_DOWNLOADS_AT_ONCE = 4
_MOST_UNNAMED_COLUMNS = 64


class Benchmark(NamedTuple):
    name: str
    source: str
    files: tuple[InputFile, ...]  # on this machine


def find_benchmarks(sources: Sequence[str]) -> tuple[Benchmark, ...]:
    """Each local file is a benchmark. An address is one with all its files, and so is `NAME=SOURCE`."""
    found: dict[str, Benchmark] = {}
    for entry in dict.fromkeys(sources):
        name, source = split_name(entry)
        if protocol(source) in (None, "file"):
            files = _within_limit(find_inputs([source]), source)
        else:
            name, files = name or _name_of_address(source), find_inputs([_copy_of(source)])
        parts = [(name, source, files)] if name else [(_name(file.name), file.path, [file]) for file in files]
        for benchmark in (Benchmark(name, source, tuple(files)) for name, source, files in parts):
            if (other := found.setdefault(benchmark.name, benchmark)).source != benchmark.source:
                raise UsageError(
                    f"{without_secrets(other.source)} and {without_secrets(benchmark.source)} would both be the "
                    f"benchmark '{other.name}'. Name them, as in NAME=PATH."
                )
    if len(found) > MOST_BENCHMARKS:
        raise UsageError(f"There are over {MOST_BENCHMARKS} benchmarks. NAME=FOLDER makes one of a folder's files.")
    return tuple(found.values())


def split_name(entry: str) -> tuple[str, str]:
    """The two parts of NAME=SOURCE. A plain source, or a path that exists, has an empty name."""
    named = None if Path(entry[:255]).exists() else _NAMED.fullmatch(entry)
    return (named[1], named[2]) if named else ("", entry)


def read_rows(file: InputFile) -> Iterator[dict[str, Any]]:
    """Damage is an error here: the items that were lost would pass as absent from the corpus."""
    report = ReadReport()
    with file.open() as source:
        reader = reader_of(source, is_text=_is_heading)
        if reader in (PAGE, TEXT):
            raise UsageError(f"The benchmark {file.path} is one text, not a table. Save it with an item in each row.")
        tables = (
            sheets.tables(source, report, _header) if reader.is_sheet else reader.batches(source, whole(file), report)
        )
        for table in tables:
            if UNREADABLE in table.column_names:
                report.damage += [f"{file.name}: a row is {why}" for why in table[UNREADABLE].drop_null().to_pylist()]
            if report.damage:
                break
            own = without(table, INTERNAL)
            columns = [python_values(column.combine_chunks()) for column in own.columns]
            yield from (dict(zip(own.column_names, row, strict=True)) for row in zip(*columns, strict=True))
    if report.damage:
        raise UsageError(f"A benchmark file is damaged. {report.damage[0]}")


def _header(head: bytes, path: str) -> Dialect:
    """MMLU's own files have no header, so their columns get numbers. They start with a question, which is no name."""
    for row in sheets.possible_headers(head):
        if any(map(_is_heading, row.names)) and sheets.COLUMN_NAME.fullmatch(row.names[0]):
            return row
    delimiters = "\t" if ".tsv" in Path(path).name.lower() else ",;\t"
    first = next(sheets.possible_headers(head, delimiters), Dialect(["0"], ",", False, b"\n", 0))
    if all(map(sheets.COLUMN_NAME.fullmatch, first.names)) and (len(first.names) > 1 or first.names[0].isidentifier()):
        return first
    delimiter = first.delimiter if len(first.names) > 1 else delimiters[0]
    start = len(BOM_UTF8) * head.startswith(BOM_UTF8)
    return Dialect(list(map(str, range(_MOST_UNNAMED_COLUMNS))), delimiter, False, first.line_end, start)


def _is_heading(name: str) -> bool:
    """Not A to J, which are also the answers themselves."""
    return len(name) > 1 and is_known_column(name)


def _copy_of(address: str) -> Path:
    """Like a model, it is downloaded once, so that later runs need no network and give the same result."""
    folder = cache_folder("benchmarks", xxh3_64_hexdigest(address.encode()))
    with FileLock(folder / ".lock"):
        with suppress(UsageError):  # an interrupted download goes on
            if (copies := fetched_from(folder)) and all(path.exists() for path in copies):
                return folder
        download(_within_limit(find_inputs([address]), address), folder, _DOWNLOADS_AT_ONCE, lambda _: None)
    return folder


def _within_limit(files: list[InputFile], source: str) -> list[InputFile]:
    if sum(file.size for file in files) > MOST_BYTES:
        raise UsageError(f"{without_secrets(source)} is over 1 GiB, too large for a benchmark. Name one split of it.")
    return files


def _name_of_address(address: str) -> str:
    path = without_secrets(address).rstrip("/")
    return _name(path.split("/", 4)[-1] if protocol(address) == "hf" else PurePosixPath(path).name)


def _name(path: str) -> str:
    return re.sub(r"[^\w./-]+", "_", _SUFFIXES.sub("", path)) or "benchmark"
