"""A uniform sample of a corpus with its metrics. Each document draws a lot from its place, and the lowest lots win."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from decant.dedup.ranks import shuffled
from decant.engine.corpus import Pass
from decant.engine.findings import masked
from decant.formats.blocks import BlockReader, write_blocks
from decant.formats.columns import PLACE
from decant.steps.rules import Rule
from decant.steps.url import Url
from decant.text.metrics import measure
from decant.text.spelling import ENGLISH

_LOT, _URL, _EXCERPT = "(lot)", "(url)", "(excerpt)"
_NO_BAR = int(np.iinfo(np.uint64).max)
_SPARE = 3  # a task's share of the bytes only hints at its share of the documents
_LEAST_PER_TASK = 100
_END_CHARACTERS = 350
_CANDIDATES = 50


@dataclass(frozen=True)
class Sampling:
    """A task. It keeps its lowest lots, and returns the bar up to which it has kept them all."""

    metrics: Sequence[str]
    size: int
    seed: int
    language: str = ENGLISH

    def __call__(self, batches: Iterator[pa.Table], share: float, path: Path) -> int:
        lowest = _Lowest(min(self.size, math.ceil(_SPARE * share * self.size) + _LEAST_PER_TASK))
        for batch in batches:
            lots = shuffled(batch[PLACE], self.seed)
            if (chosen := lots <= lowest.bar).any():
                lowest.add(self._measured(batch.select(["text", "url"]).filter(chosen), lots[chosen]))
        with write_blocks(path, "lz4") as blocks:
            for table in lowest.settled():
                blocks.write(table)
        return lowest.bar

    def _measured(self, batch: pa.Table, lots: np.ndarray) -> pa.Table:
        # Masking comes before the cut, which could leave half an address.
        shown = {_LOT: lots, _URL: batch["url"], _EXCERPT: _both_ends(masked(batch["text"]))}
        return pa.table(shown | measure(batch["text"], self.metrics, language=self.language))

    def gather(self, scanned: Pass) -> "Drawn":
        """Below the lowest of the tasks' bars no document is missing, so the sample favours no file."""
        bar = min(scanned.results)
        lots = np.concatenate([np.array(table[_LOT]) for table in _tables(scanned.files)])
        lowest = _Lowest(self.size, int(np.sort(lots[lots <= bar])[: self.size][-1]))
        for table in _tables(scanned.files):
            lowest.add(table.filter(np.asarray(table[_LOT]) <= lowest.bar))
        [table] = lowest.settled()
        return Drawn({name: np.asarray(table[name]) for name in self.metrics}, table.select([_URL, _EXCERPT]))


@dataclass(frozen=True)
class Example:
    url: str
    text: str  # masked; of a long one, the two ends
    value: float


@dataclass(frozen=True)
class Drawn:
    """In random order."""

    values: dict[str, np.ndarray]
    shown: pa.Table

    def __len__(self) -> int:
        return len(self.shown)

    @property
    def excerpts(self) -> pa.ChunkedArray:
        return self.shown[_EXCERPT]

    def examples(self, rule: Rule, count: int, before: Sequence[Rule] = ()) -> list[Example]:
        """Documents that the rule removes and those `before` it do not. None has a URL with adult words."""
        removed = rule.removes(self.values[rule.metric])
        for earlier in before:
            removed &= ~earlier.removes(self.values[earlier.metric])
        rows = np.flatnonzero(removed)[:_CANDIDATES]
        if (blocked := Url(blocklist=None).apply(pa.table({"url": self.shown[_URL].take(rows)})).reason) is not None:
            rows = rows[np.asarray(blocked.is_null())]
        rows = rows[:count]
        urls, texts = masked(self.shown[_URL].take(rows)).to_pylist(), self.excerpts.take(rows).to_pylist()
        values = self.values[rule.metric][rows].tolist()
        return [Example(url or "", text, value) for url, text, value in zip(urls, texts, values, strict=True)]


class _Lowest:
    def __init__(self, size: int, bar: int = _NO_BAR) -> None:
        self.bar, self._size = bar, size  # a lot above the bar has lost
        self._held: list[pa.Table] = []

    def add(self, rows: pa.Table) -> None:
        self._held.append(rows)
        if sum(map(len, self._held)) > 1.5 * self._size:
            self.settled()

    def settled(self) -> list[pa.Table]:
        """The winners so far as one table, if there are any."""
        if self._held:
            table = pa.concat_tables(self._held)
            lots = np.asarray(table[_LOT])
            order = np.argsort(lots, kind="stable")[: self._size]
            self._held = [table.take(order)]
            self.bar = int(lots[order[-1]]) if len(order) == self._size else self.bar
        return self._held


def _tables(paths: Sequence[Path]) -> Iterator[pa.Table]:
    for path in paths:
        with BlockReader(path) as blocks:
            yield from blocks


def _both_ends(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    texts = texts.cast(pa.large_string())
    head, tail = pc.utf8_slice_codeunits(texts, 0, _END_CHARACTERS), pc.utf8_slice_codeunits(texts, -_END_CHARACTERS)
    ends = pc.binary_join_element_wise(head, tail, pa.scalar(" […] ", pa.large_string()))
    return pc.if_else(pc.greater(pc.utf8_length(texts), 2 * _END_CHARACTERS), ends, texts)
