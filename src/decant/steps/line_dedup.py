"""Removal of repeated lines and spans of lines, as FineWeb tried and C4 did."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field

from decant.dedup.digests import name_hashes
from decant.dedup.inbox import Inbox, deliver_to_tasks, stale_decisions
from decant.dedup.ranks import shuffled
from decant.dedup.shuffle import Shuffle
from decant.formats.blocks import BlockReader, write_blocks
from decant.formats.columns import PLACE, with_text
from decant.steps.base import GlobalStep, Job, Outcome, RunPhase, reasons
from decant.steps.duplicates import as_run_tasks
from decant.steps.minhash import Fold
from decant.text.metrics import measure

if TYPE_CHECKING:
    from decant.dedup.lines import Passages

_LOSS = pa.schema({"item": pa.uint64(), "key": pa.uint64()})
_REASONS = ("only_duplicate_lines", "too_few_sentences")


class LineDedup(GlobalStep):
    """Keeps one occurrence of each line, and cuts the others out of their documents."""

    span: int = Field(1, ge=1, le=100)
    """Compare runs of this many consecutive lines. Blank lines do not count."""
    min_words: int = Field(0, ge=0, lt=2**31)
    """Leave alone a line or span with fewer words."""
    min_sentences: int = Field(0, ge=0, lt=2**31)
    """Remove a document that lost lines and is left with fewer sentences."""
    normalise: tuple[Fold, ...] = ("case", "punctuation", "accents")
    """Differences to ignore, besides those in spacing."""
    scope: Literal["dump", "global"] = "global"
    """Compare within each dump, or across all."""
    keep: Literal["first", "random"] = "random"
    """Which document keeps a line."""
    seed: int = Field(1, ge=0, lt=2**63)
    """For keep=random."""

    @contextmanager
    def emit(self, job: Job, task: int) -> Iterator[Callable[[pa.Table], None]]:
        count = 0

        def add(batch: pa.Table) -> None:
            nonlocal count
            for rows, passages in self._passages(batch):
                items = np.arange(len(passages), dtype=np.uint64) + np.uint64((task << 32) + count)
                records = {"key": self._keys(rows, passages), "check": passages.hashes[:, 1], "item": items}
                if self.keep == "random":
                    # One rank for a whole document: two that share overlapping spans must not both lose lines.
                    records["rank"] = shuffled(rows[PLACE], self.seed)[passages.owners()]
                send(pa.table(records))
                count += len(passages)

        with _occurrences(job).writer(task) as send:
            yield add
        with write_blocks(_count_file(job, task)) as blocks:
            blocks.write(pa.table({"passages": np.array([count])}))

    def decide(self, job: Job, documents: Mapping[str, int], run: RunPhase) -> None:
        run_tasks = as_run_tasks(run)
        partitions = _occurrences(job).deliver_hashed(job.tasks, run_tasks)
        run_tasks("elect", partitions, partial(_elect, job))
        deliver_to_tasks(_losses(job), partitions, [_read_count(job, task) for task in range(job.tasks)], run_tasks)

    def apply(self, job: Job, task: int, batches: Iterator[pa.Table]) -> Iterator[Outcome]:
        inbox = Inbox(_losses(job), task, _LOSS)
        for batch in batches:
            edits = []
            for rows, passages in self._passages(batch):
                losers, losses = inbox.take(len(passages))
                if not np.array_equal(self._keys(rows, passages)[losers], losses["key"]):
                    raise stale_decisions()
                edits.append(passages.without(losers))
            texts, lost = zip(*edits, strict=True)
            yield self._outcome(batch, pa.concat_arrays(texts), np.concatenate(lost))
        inbox.close()

    def _outcome(self, batch: pa.Table, cut: pa.Array, lost: np.ndarray) -> Outcome:
        batch = with_text(batch, pc.if_else(lost > 0, cut, batch["text"].cast(cut.type)))
        codes = np.where((lost > 0) & np.asarray(pc.equal(batch["text"], "")), 0, -1)
        value, limit = np.full((2, len(batch)), np.nan)
        if self.min_sentences and len(edited := np.flatnonzero((lost > 0) & (codes < 0))):
            sentences = measure(batch["text"].take(edited), ["sentences"])["sentences"]
            short = sentences < self.min_sentences
            codes[edited[short]], value[edited[short]], limit[edited[short]] = 1, sentences[short], self.min_sentences
        counts = {"lines removed": int(lost.sum())}
        return Outcome(batch=batch, reason=reasons(_REASONS, codes), value=value, limit=limit, counts=counts)

    def _passages(self, batch: pa.Table) -> Iterator[tuple[pa.Table, "Passages"]]:
        from decant.dedup.lines import Passages
        from decant.text.normalise import folding_table
        from decant.text.spans import document_blocks

        table, first = folding_table(frozenset(self.normalise)), 0
        for documents in document_blocks(batch["text"]):
            yield batch.slice(first, len(documents.starts)), Passages.find(documents, table, self.span, self.min_words)
            first += len(documents.starts)

    def _keys(self, rows: pa.Table, passages: "Passages") -> np.ndarray:
        keys = passages.hashes[:, 0]
        return keys ^ name_hashes(rows["dump"])[passages.owners()] if self.scope == "dump" else keys


class SpanDedup(LineDedup):
    """Keeps one occurrence of each three consecutive lines, and cuts the others out of their documents."""

    span: int = Field(3, ge=1, le=100)
    """Compare runs of this many consecutive lines. Blank lines do not count."""
    normalise: tuple[Fold, ...] = ("case", "numbers", "punctuation", "accents")
    """Differences to ignore, besides those in spacing."""


def _elect(job: Job, partition: int) -> None:
    from decant.dedup.leaders import with_leaders

    with _losses(job).writer(partition) as send:
        for led in with_leaders(partial(_occurrences(job).read, partition)):
            send(led.records.select(_LOSS.names).take(led.followers()[0]))


def _read_count(job: Job, task: int) -> int:
    with BlockReader(_count_file(job, task)) as blocks:
        return blocks[0]["passages"][0].as_py()


def _count_file(job: Job, task: int) -> Path:
    return job.scratch / "counts" / str(task)


def _occurrences(job: Job) -> Shuffle:
    return Shuffle(job.scratch / "lines", "key")


def _losses(job: Job) -> Shuffle:
    return Shuffle(job.scratch / "losses", "item")
