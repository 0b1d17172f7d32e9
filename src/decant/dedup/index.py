"""The saved index: `index.json` and Parquet files of keys and ids, without text. docs/dedup.md defines the format."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, Self

import pyarrow as pa

from decant.errors import DecantError, UsageError
from decant.formats.atomic import committed, write_text
from decant.formats.storage import file_hash, location

FORMAT = "decant-dedup-index"
VERSION = 1
MANIFEST = "index.json"
UNNAMED_DUMP = "default"
_BATCH_ROWS = 8192


@dataclass(frozen=True)
class Part:
    path: Path
    sha256: str

    def read(self) -> Iterator[pa.Table]:
        import pyarrow.parquet as pq

        if not self.path.is_file() or file_hash(self.path) != self.sha256:
            raise DecantError(f"{self.path}, a part of an index, is damaged or missing.")
        with self.path.open("rb") as file:
            for batch in pq.ParquetFile(file, pre_buffer=False).iter_batches(_BATCH_ROWS, use_threads=False):
                yield pa.Table.from_batches([batch])


@dataclass(frozen=True, kw_only=True)
class Index:
    folder: Path
    sha256: str  # of the manifest, which holds those of the parts
    dumps: dict[str, dict[str, Any]]
    parts: list[Part]

    @classmethod
    def open(cls, given: str, parameters: Mapping[str, Any]) -> Self:
        """`given` is the index's folder, or the output folder of the run that saved it."""
        path = _find_manifest(location(given), parameters["method"])
        try:
            manifest = json.loads(path.read_bytes())
            if manifest["format"] != FORMAT:
                raise ValueError
            if manifest["version"] > VERSION:
                raise UsageError(f"The index {path.parent} is from a newer Decant (format {manifest['version']}).")
            _check_parameters(path.parent, manifest["parameters"], parameters)
            parts = [Part(path.with_name(part["file"]), part["sha256"]) for part in manifest["parts"]]
            index = cls(folder=path.parent, sha256=file_hash(path), dumps=manifest["dumps"], parts=parts)
        except (ValueError, KeyError, TypeError):
            raise UsageError(f"{path} is damaged, or is not an index of Decant's.") from None
        if missing := [part.path for part in parts if not part.path.is_file()]:
            raise UsageError(f"{missing[0]}, a part of an index, is missing.")
        return index

    def refuse_held(self, dumps: Mapping[str, Mapping[str, Any] | None]) -> None:
        """A named dump is known by its name; input with no name, by its summary of counts and digests."""
        for dump, summary in dumps.items():
            if dump in self.dumps and (dump != UNNAMED_DUMP or summary == self.dumps[dump]):
                what = "these very documents" if dump == UNNAMED_DUMP else f"the dump '{dump}'"
                raise UsageError(
                    f"The index {self.folder} already holds {what}, so each document would be removed as a copy of "
                    "itself. Leave that index out; or, if this is other data, name it with --set input.dump=NAME."
                )


def write_part(folder: Path, number: int, tables: Iterable[pa.Table]) -> dict[str, Any] | None:
    """The part's entry in the manifest, or None if it has no rows."""
    import pyarrow.parquet as pq

    filled = filter(len, tables)
    if (first := next(filled, None)) is None:
        return None
    path, rows = folder / f"part-{number:05d}.parquet", 0
    options = {"compression": "zstd", "use_dictionary": False, "write_statistics": False}
    with committed(path) as partial:
        with pq.ParquetWriter(partial, first.schema, **options) as writer:
            for table in chain([first], filled):
                writer.write_table(table)
                rows += len(table)
        return {"file": path.name, "rows": rows, "sha256": file_hash(partial)}


def write_manifest(
    folder: Path, parameters: Mapping[str, Any], dumps: Mapping[str, Any], parts: Sequence[Mapping[str, Any] | None]
) -> None:
    content = {"parameters": parameters, "dumps": dict(sorted(dumps.items())), "parts": list(filter(None, parts))}
    write_text(folder / MANIFEST, json.dumps({"format": FORMAT, "version": VERSION} | content, indent=1) + "\n")


def _find_manifest(given: Path, method: str) -> Path:
    for path in (given / MANIFEST, given / method / MANIFEST, given):
        if path.is_file():
            return path
    found = sorted(given.glob(f"[!.]*/{MANIFEST}"))
    if len(found) != 1:
        hint = f"Name one, such as {found[0].parent}." if found else "A run saves one when its scope is global."
        raise UsageError(f"{given} holds {'several indexes' if found else 'no index'}. {hint}")
    return found[0]


def _check_parameters(folder: Path, saved: Mapping[str, Any], wanted: Mapping[str, Any]) -> None:
    for name in (*wanted, *saved):
        if saved.get(name) != wanted.get(name):
            raise UsageError(
                f"The index {folder} was made with {name}={saved.get(name)}, but this run has "
                f"{name}={wanted.get(name)}. Their keys cannot be compared."
            )
