"""Benchmark decontamination by n-gram overlap (Brown et al. 2020, arXiv:2005.14165, appendix C)."""

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
import pyarrow as pa
from pydantic import Field, PrivateAttr, field_validator
from xxhash import xxh3_64_hexdigest

from decant.errors import UsageError
from decant.formats.columns import with_column
from decant.formats.compiled import Arrays, compiled_arrays
from decant.formats.downloads import Source, provenance
from decant.steps.base import LocalStep, Outcome, Provenance, reasons

if TYPE_CHECKING:
    from decant.formats.benchmarks import Benchmark
    from decant.text.overlap import Runs

MOST_NGRAMS = 50_000_000
ANY = "any benchmark"
_CHECKED = "documents checked"
_IN = " in "
_ITEMS_AT_ONCE = 512


class Decontaminate(LocalStep):
    """Remove or flag a document that holds a benchmark's item, in any case and punctuation."""

    benchmarks: tuple[Source, ...] = ()
    """JSONL, Parquet or CSV files, folders, or addresses such as hf://datasets/OWNER/NAME; each perhaps as NAME=..."""
    action: Literal["remove", "flag"] = "remove"
    """`flag` keeps every document, and adds the columns `contaminated` and `benchmark_items`."""
    ngram: int = Field(13, ge=3, le=100)
    """So many words in a row from an item are a match."""
    min_words: int = Field(6, ge=3, le=100)
    """A shorter question is a match if it stands whole and has this many words, or else if an answer follows it."""
    columns: tuple[str, ...] = ()
    """The columns that hold the question, if their names are unusual."""

    _found: "tuple[Benchmark, ...]" = PrivateAttr(())

    @field_validator("benchmarks", "columns", mode="before")
    @classmethod
    def _as_list(cls, given: object) -> object:
        if isinstance(given, Mapping):
            return [f"{name}={source}" for name, source in given.items()]
        return given if isinstance(given, list | tuple) else [given]

    def columns_set(self) -> dict[str, pa.DataType]:
        return {"contaminated": pa.bool_(), "benchmark_items": pa.list_(pa.string())} if self.action == "flag" else {}

    def prepare(self) -> Provenance:
        from decant.formats.benchmarks import find_benchmarks

        if not self.benchmarks:
            raise UsageError("decontaminate needs benchmarks, as in --set decontaminate.benchmarks=mmlu.jsonl,arc.csv")
        self._found = find_benchmarks(self.benchmarks)
        return {
            found.name: provenance(found.source, *(Path(file.path) for file in found.files))
            | {"items": str(items), "too_short": str(items - searched)}
            for found, (items, searched) in zip(self._found, _compiled(self._search())["sizes"], strict=True)
        }

    def apply(self, batch: pa.Table) -> Outcome:
        from decant.text.overlap import Index, find_runs

        if not self._found:
            self.prepare()
        arrays, names = _compiled(self._search()), [found.name for found in self._found]
        matches, items = find_runs(batch["text"], Index(*(arrays[part] for part in Index._fields)), len(names))
        hit, counts = matches.any(axis=1), _counts(batch, names, matches > 0)
        if self.action == "remove":
            reason = reasons(names, np.where(hit, matches.argmax(axis=1), -1))
            return Outcome(batch=batch, reason=reason, value=matches.max(axis=1), counts=counts)
        found = [f"{names[benchmark]}:{items[row, benchmark] + 1}" for row, benchmark in np.argwhere(matches)]
        bounds = np.append(0, np.cumsum((matches > 0).sum(axis=1))).astype(np.int32)
        listed = pa.ListArray.from_arrays(bounds, pa.array(found, pa.string()))
        batch = with_column(with_column(batch, "contaminated", pa.array(hit)), "benchmark_items", listed)
        return Outcome(batch=batch, counts=counts)

    def _search(self) -> "_Search":
        return _Search(self._found, self.ngram, self.min_words, self.columns)


class Rate(NamedTuple):
    dump: str
    benchmark: str
    contaminated: int
    documents: int


def rates(counts: Mapping[str, int]) -> list[Rate]:
    """What this step's counts in run.json say. The counts of any other step give nothing."""
    parts = {tuple(key.split(_IN, 1)): count for key, count in counts.items() if _IN in key}
    return [
        Rate(dump, name, count, parts[_CHECKED, dump])
        for (name, dump), count in sorted(parts.items(), key=lambda part: (part[0][1], part[0][0] != ANY, part[0][0]))
        if name != _CHECKED and (_CHECKED, dump) in parts
    ]


def _counts(batch: pa.Table, names: list[str], hits: np.ndarray) -> Counter[str]:
    dumps = batch["dump"] if "dump" in batch.column_names else pa.chunked_array([pa.nulls(len(batch), pa.string())])
    coded = dumps.fill_null("default").combine_chunks().dictionary_encode()
    codes, counts = np.asarray(coded.indices), Counter[str]()
    for name, chosen in zip([_CHECKED, ANY, *names], [slice(None), hits.any(axis=1), *hits.T], strict=True):
        totals = np.bincount(codes[chosen], minlength=len(coded.dictionary)).tolist()
        counts.update({name + _IN + dump: n for dump, n in zip(coded.dictionary.tolist(), totals, strict=True)})
    return counts


class _Search(NamedTuple):
    benchmarks: "tuple[Benchmark, ...]"
    ngram: int
    min_words: int
    columns: tuple[str, ...]


@lru_cache(maxsize=4)
def _compiled(search: _Search) -> Arrays:
    shape = repr(([len(benchmark.files) for benchmark in search.benchmarks], search[1:]))
    paths = [Path(file.path) for benchmark in search.benchmarks for file in benchmark.files]
    return compiled_arrays(f"benchmarks-3-{xxh3_64_hexdigest(shape.encode())}", paths, lambda: _compile(search))


def _compile(search: _Search) -> Arrays:
    from decant.text.overlap import Runs, build_index

    parts, groups, total, seen = [], [], 0, set[str]()
    sizes = np.zeros((len(search.benchmarks), 2), np.int64)  # items, and those that can be found
    for number, benchmark in enumerate(search.benchmarks):
        for runs, items in _item_runs(benchmark, search, seen):
            parts.append(runs)
            groups.append(np.full(len(runs.keys), number, np.int32))
            sizes[number] += items, len(np.unique(runs.passages))
            if (total := total + len(runs.keys)) > MOST_NGRAMS:
                raise UsageError(f"The benchmarks have over {MOST_NGRAMS:,} n-grams. Leave their training splits out.")
        if not sizes[number, 1]:
            raise UsageError(
                f"The benchmark '{benchmark.name}' yields no n-grams from its {sizes[number, 0]:,} rows, so nothing "
                "could match it. Check the file, name its question in decontaminate.columns, or lower min_words."
            )
    if missing := [name for name in search.columns if name.lower() not in seen]:
        raise UsageError(f"No benchmark has the column '{missing[0]}'. They have: {', '.join(sorted(seen))}.")
    runs = Runs(*map(np.concatenate, zip(*parts, strict=True)))
    return build_index(runs, np.concatenate(groups), runs.passages)._asdict() | {"sizes": sizes}


def _item_runs(benchmark: "Benchmark", search: _Search, seen: set[str]) -> Iterator[tuple["Runs", int]]:
    """For some items at a time: their distinct runs, with the item's number in place of the passage's; and how many."""
    from decant.formats.benchmarks import read_rows
    from decant.text.benchmark_items import as_item, passages
    from decant.text.overlap import cut_runs

    rows = enumerate(row for file in benchmark.files for row in read_rows(file))
    while chunk := list(islice(rows, _ITEMS_AT_ONCE)):
        seen.update(name.lower() for _, row in chunk for name in row)
        found = [
            (number, *passage)
            for number, row in chunk
            for passage in passages(as_item(row, search.columns), search.ngram, search.min_words)
        ]
        items, texts, longest, shortest = zip(*found, strict=True)
        runs = cut_runs(pa.array(texts, pa.large_string()), np.array(longest), np.array(shortest))
        runs = runs._replace(passages=np.array(items, np.int32)[runs.passages])
        distinct = np.sort(np.unique(runs.keys + runs.passages.astype(np.uint64), return_index=True)[1])
        yield runs.only(distinct), len(chunk)
