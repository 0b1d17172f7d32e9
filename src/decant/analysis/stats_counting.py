"""What a task of `stats` counts, and how the counts of all tasks add up.

Tasks write whole numbers only, so the order of adding changes nothing. DuckDB adds them, and spills to disk when
there are many groups, so memory does not grow with the number of domains.
"""

import glob
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from decant.engine.findings import masked
from decant.errors import UsageError
from decant.formats.atomic import committed
from decant.formats.columns import languages_of
from decant.formats.piles import gathered
from decant.steps.where import FROM_URL, from_urls
from decant.text.histograms import BINS, bins_of
from decant.text.language_names import FULL_NAME
from decant.text.metrics import measure_by_language
from decant.text.spelling import ENGLISH

ALL, UNKNOWN, OTHERS = "all", "(unknown)", "(others)"
SCALE = 1 << 20  # sums are kept in fixed point

_PILE_BYTES = 8 << 20
_LONGEST_NAME = 200
_DOMAINS = -1  # in place of a metric: the row counts one domain's documents
_SCHEMA = pa.schema(
    {"group": pa.string(), "domain": pa.string(), "metric": pa.int16(), "bin": pa.int16()}
    | {"documents": pa.int64(), "total": pa.int64()}
)


@dataclass(frozen=True)
class Counting:
    """A task. Its columns are the metrics, then the occurrences of each phrase."""

    by: str | None
    metrics: Sequence[str]
    phrases: Sequence[str]

    def __call__(self, batches: Iterator[pa.Table], _share: float, path: Path) -> None:
        with committed(path) as partial, pq.ParquetWriter(partial, _SCHEMA, compression="zstd") as writer:
            for pile in gathered(map(self._measured, batches), _PILE_BYTES):
                for table in _counted(pile):
                    writer.write_table(table)

    def _measured(self, batch: pa.Table) -> pa.Table:
        measured = measure_by_language(batch["text"], self.metrics, _rows_by_language(batch))
        values = [*map(measured.__getitem__, self.metrics), *count_phrases(batch["text"], self.phrases)]
        domains = from_urls("domain", batch["url"])
        groups = domains if self.by == "domain" else group_names(batch, self.by)
        # Masking comes before the cut, which could leave half an address.
        groups = groups if self.by in (None, "dump", *FROM_URL) else masked(groups)
        names = {
            "group": pc.utf8_slice_codeunits(groups, 0, _LONGEST_NAME).fill_null(UNKNOWN),
            "domain": pa.nulls(len(batch), pa.string()) if self.by in FROM_URL else domains,
        }
        return pa.table(names | {str(number): column for number, column in enumerate(values)})


def _rows_by_language(batch: pa.Table) -> dict[str, np.ndarray]:
    """Under a name of fineweb-2's, such as `cmn_Hani`, a text has the words of its filters."""
    named = languages_of(batch)
    is_full = pc.match_substring_regex(named, f"^{FULL_NAME.pattern}$").fill_null(False)
    languages = pc.if_else(is_full, named, ENGLISH)
    return {language: np.asarray(pc.equal(languages, language)) for language in languages.unique().tolist()}


def group_names(batch: pa.Table, by: str | None) -> pa.Array:
    if by is None:
        return pa.repeat(ALL, len(batch))
    if by == "domain" or (by in FROM_URL and by not in batch.column_names):
        return from_urls(by, batch["url"])
    if by not in batch.column_names:
        return pa.nulls(len(batch), pa.string())
    try:
        return batch[by].cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        raise UsageError(f"--by needs a column of names or numbers, and '{by}' holds {batch[by].type}.") from None


def count_phrases(texts: pa.ChunkedArray, phrases: Sequence[str]) -> np.ndarray:
    """A row for each phrase, which is in lower case: its occurrences in each text, with either kind of apostrophe."""
    from decant.text.spans import document_blocks

    if not all(map(str.isascii, phrases)):
        texts = pc.utf8_lower(texts)
    spellings = [{phrase, phrase.replace("'", "’")} for phrase in phrases]
    blocks = [
        np.array([sum(block.count(each, any_case=True) for each in spelt) for spelt in spellings])
        for block in document_blocks(texts)
    ]
    return np.concatenate(blocks, axis=1, dtype=np.float64) if phrases else np.zeros((0, len(texts)))


def _counted(pile: pa.Table) -> Iterator[pa.Table]:
    groups = pile["group"].combine_chunks().dictionary_encode()
    first_cells, parts = np.asarray(groups.indices).astype(np.int64) * BINS, []
    for metric, column in enumerate(pile.columns[2:]):
        values = np.asarray(column)
        cells, which, documents = np.unique(first_cells + bins_of(values), return_inverse=True, return_counts=True)
        totals = np.zeros(len(cells), np.int64)
        np.add.at(totals, which, np.rint(values * SCALE).astype(np.int64))
        parts.append([cells // BINS, np.full(len(cells), metric), cells % BINS, documents, totals])
    codes, *numbers = np.concatenate(parts, axis=1)
    yield pa.table([groups.dictionary.take(codes), pa.nulls(len(codes)), *numbers], _SCHEMA.names).cast(_SCHEMA)
    domains = pile.group_by(["group", "domain"], use_threads=False).aggregate([([], "count_all")])
    marks, nothing = np.full(len(domains), _DOMAINS), pa.nulls(len(domains))
    columns = [domains["group"], domains["domain"], marks, nothing, domains["count_all"], nothing]
    yield pa.table(columns, _SCHEMA.names).cast(_SCHEMA)


@dataclass(frozen=True)
class Totals:
    groups: int  # how many there are, listed or not
    cells: pa.Table  # group, metric, bin, documents, total; in that order
    domains: pa.Table  # group, domain, documents: each group's top domains, in every group that has them


def add_up(files: Sequence[Path], work: Path, top: int, top_domains: int) -> Totals:
    """The `top` largest groups keep their names, and the rest become one."""
    import duckdb

    settings: dict[str, Any] = {"memory_limit": "1GB", "temp_directory": str(work / "spill"), "threads": 4}
    with duckdb.connect(config=settings | {"preserve_insertion_order": False}) as database:
        # DuckDB takes a path for a glob, and the user's folder may have brackets in its name.
        database.read_parquet([glob.escape(str(file)) for file in files], hive_partitioning=False).create_view("counts")
        database.execute(f"""
            SET enable_progress_bar = false;
            CREATE TABLE sizes AS
                SELECT "group", sum(documents) AS documents FROM counts WHERE metric = {_DOMAINS} GROUP BY ALL;
            CREATE TABLE listed AS SELECT "group" FROM sizes ORDER BY documents DESC, "group" LIMIT {top:d};
            CREATE VIEW named AS
                SELECT coalesce(listed."group", '{OTHERS}') AS "group", counts.* EXCLUDE ("group")
                FROM counts LEFT JOIN listed USING ("group");
            CREATE TABLE domains AS
                SELECT "group", domain, sum(documents)::BIGINT AS documents FROM named
                WHERE metric = {_DOMAINS} AND domain <> '' GROUP BY ALL;
        """)
        cells = database.sql(f"""
            SELECT "group", metric, bin, sum(documents)::BIGINT AS documents, sum(total)::DOUBLE / {SCALE} AS total
            FROM named WHERE metric <> {_DOMAINS} GROUP BY ALL ORDER BY ALL
        """).to_arrow_table()
        domains = database.sql(f"""
            FROM domains WHERE domain IN (
                SELECT unnest(min_by(domain, (-documents, domain), {top_domains:d})) FROM domains GROUP BY "group"
            ) ORDER BY ALL
        """).to_arrow_table()
        return Totals(database.sql("SELECT count(*) FROM sizes").fetchall()[0][0], cells, domains)
