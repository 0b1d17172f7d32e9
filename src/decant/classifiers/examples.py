"""Labelled texts to train or evaluate on, from any input that Decant reads."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from xxhash import xxh3_64_intdigest

from decant.classifiers.scorer import CHUNK_TEXTS, TOP_GRADE, Advance, Scorer
from decant.errors import DecantError, UsageError
from decant.formats.columns import CHARSET, HTML, INTERNAL, PIECE, with_column, without
from decant.formats.files import whole
from decant.formats.inputs import find_inputs
from decant.formats.reading import ReadOptions, ReadReport, read_together

Inputs = Sequence[str | Path]

MAX_EXAMPLES = 500_000
_LABEL_NAMES = ("label", "score", "int_score")
_WORDS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0} | dict.fromkeys(("", "na", "n/a", "null", "none"), np.nan)
_SCHEMA = pa.schema({"text": pa.large_string(), "label": pa.float64(), "key": pa.uint64()})


@dataclass(frozen=True)
class Examples:
    """In a seeded order that depends on the texts alone, not on their files or rows."""

    table: pa.Table
    notes: tuple[str, ...] = ()  # what was assumed of the input, or left out of it

    def __len__(self) -> int:
        return len(self.table)

    def __add__(self, other: "Examples") -> "Examples":
        return Examples(_in_order([self.table, other.table]), self.notes + other.notes)

    @property
    def texts(self) -> pa.ChunkedArray:
        return self.table["text"]

    @property
    def labels(self) -> np.ndarray:
        return np.asarray(self.table["label"])

    @property
    def keys(self) -> np.ndarray:
        """Rising, and equal for equal texts."""
        return np.asarray(self.table["key"])

    def with_labels(self, labels: np.ndarray) -> Self:
        return replace(self, table=with_column(self.table, "label", pa.array(labels, pa.float64())))

    def on_the_scale(self) -> Self:
        """Labels of only 0 and 1 say no and yes."""
        if set(self.labels) != {0, 1}:
            return self
        note = f"Every label is 0 or 1, so they stand for no and yes: 0 and {TOP_GRADE} on the scale."
        return replace(self.with_labels(self.labels * TOP_GRADE), notes=(*self.notes, note))


@dataclass(frozen=True, kw_only=True)
class ExampleReader:
    """Of more than `limit` rows it keeps a seeded sample, and never holds more than twice as many."""

    options: ReadOptions = field(default_factory=ReadOptions)
    label_column: str | None = None
    limit: int = MAX_EXAMPLES
    seed: int = 0
    keeps_text: bool = True

    def __post_init__(self) -> None:
        if self.limit < 1 or not 0 <= self.seed < 1 << 31:
            raise UsageError("--max-examples must be 1 or more, and --seed 0 to 2147483647.")

    def read(self, inputs: Inputs, label: float | None = None) -> Examples:
        """Every text gets `label`, if one is given, and otherwise the one in its row."""
        columns = [name for name in _SCHEMA.names if self.keeps_text or name != "text"]
        held, holding, usable, skipped = [_SCHEMA.empty_table().select(columns)], 0, 0, 0
        for batch, path in self._batches(inputs):
            texts, keys = self._keyed(batch)
            has_text = np.asarray(pc.not_equal(pc.utf8_trim_whitespace(texts), ""))
            labels = self._labels(batch, path) if label is None else np.full(len(batch), float(label))
            rows = pa.table([texts, labels, keys], schema=_SCHEMA).select(columns).filter(has_text & ~np.isnan(labels))
            held.append(rows)
            holding, usable, skipped = holding + len(rows), usable + len(rows), skipped + len(batch) - len(rows)
            if holding > 2 * self.limit:
                held, holding = [_in_order(held, self.limit)], self.limit
        where, what = ", ".join(map(str, inputs)), "text with a label" if label is None else "text"
        if not usable:
            raise UsageError(f"Found no {what} in {where}.")
        notes = [f"Left out {skipped:,} rows of {where} that have no {what}."] * (skipped > 0)
        notes += [f"Drew {self.limit:,} of the {usable:,} texts of {where}."] * (usable > self.limit)
        return Examples(_in_order(held, self.limit), tuple(notes))

    def grades(
        self, sets: Iterable[Inputs], keys: np.ndarray, scorers: Sequence[Scorer], advance: Advance | None
    ) -> np.ndarray:
        """By scorer and example. It reads the texts again, so that they need not be held, and grades only these."""
        waiting, done = np.ones(len(keys), bool), 0
        grades = np.empty((len(scorers), len(keys)))
        for batch, _ in chain.from_iterable(map(self._batches, sets)):
            texts, found = self._keyed(batch)
            places = np.searchsorted(keys, found).clip(max=len(keys) - 1)
            rows = np.flatnonzero((keys[places] == found) & waiting[places])
            for start in range(0, len(rows), CHUNK_TEXTS):
                chunk = rows[start : start + CHUNK_TEXTS]
                grades[:, places[chunk]] = [scorer.grade(texts.take(chunk)) for scorer in scorers]
                waiting[places[chunk]], done = False, min(done + len(chunk), len(keys))
                if advance:
                    advance(done, len(keys))
        first_copies = np.searchsorted(keys, keys)
        if waiting[first_copies].any():
            raise DecantError("The examples changed while they were being read.")
        return grades[:, first_copies]

    def _keyed(self, batch: pa.Table) -> tuple[pa.ChunkedArray, np.ndarray]:
        texts = batch["text"].cast(pa.large_string()).fill_null("")
        keys = [xxh3_64_intdigest(text, self.seed) for text in texts.cast(pa.large_binary()).to_pylist()]
        return texts, np.array(keys, np.uint64)

    def _batches(self, inputs: Inputs) -> Iterator[tuple[pa.Table, str]]:
        """With the path of the file in which each starts."""
        pieces, report = [whole(file) for file in find_inputs(inputs)], ReadReport()
        try:
            for batch in read_together(pieces, self.options, report):
                if report.damage:
                    break
                yield _extracted(batch), pieces[batch[PIECE][0].as_py()].file.path
        except UsageError as error:
            raise UsageError(str(error).replace("--set input.text_column=", "--text-column ")) from None
        if report.damage:
            raise UsageError(f"Examples would be lost, as the input is damaged: {report.damage[0]}")

    def _labels(self, batch: pa.Table, path: str) -> np.ndarray:
        names = {name.strip().lower(): name for name in batch.column_names}
        wanted = [self.label_column.strip().lower()] if self.label_column else _LABEL_NAMES
        if (name := next((names[name] for name in wanted if name in names), None)) is None:
            listed = ", ".join(without(batch, INTERNAL).column_names)
            raise UsageError(
                f"{path} has no column '{wanted[0]}'; it has {listed}. "
                "Name one with --label-column, or give unlabelled text as --positive and --negative, or a --teacher."
            )
        return np.array([_label(value, name, path) for value in batch[name].to_pylist()], np.float64)


def _extracted(batch: pa.Table) -> pa.Table:
    """Pages give their main text, which is what the classifier will score in a run."""
    if HTML not in batch.column_names or batch[HTML].null_count == len(batch):
        return batch
    from decant.extraction.extractor import extract_column

    texts = extract_column(batch[HTML], batch[CHARSET] if CHARSET in batch.column_names else None)
    return with_column(batch, "text", pc.coalesce(batch["text"].cast(texts.type), texts))


def _label(value: object, column: str, path: str) -> float:
    text = str(value).strip(' \t"').lower()
    try:
        label = _WORDS[text] if text in _WORDS else float(text.replace(",", "."))
    except ValueError:
        label = np.inf
    # A classifier's own scores, which may serve as labels, overshoot the scale a little.
    if label <= -1 or label >= TOP_GRADE + 1:
        raise UsageError(f"{path} has {str(value)[:40]!r} in '{column}'. A label is a number from 0 to 5.")
    return float(np.clip(label, 0, TOP_GRADE))


def _in_order(tables: list[pa.Table], limit: int | None = None) -> pa.Table:
    table = pa.concat_tables(tables)
    return table.take(np.lexsort((np.asarray(table["label"]), np.asarray(table["key"])))[:limit])
