"""Watches a task's outcomes and takes its notes. It measures no text, and looks at many batches at once."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from decant.dedup.ranks import shuffled
from decant.engine.notes import EXAMPLES_PER_GROUP, LARGEST_CLUSTERS, SCHEMAS, Notes, Quota
from decant.engine.summary import WRITE
from decant.formats.columns import PLACE
from decant.recipes.recipe import READ
from decant.steps.base import Outcome, Step
from decant.steps.extract import Extract
from decant.steps.url import Url
from decant.text.histograms import BINS, bins_of

EXCERPT_CHARACTERS = 800
MAX_SAMPLED_TEXT_BYTES = 1 << 20
SCORE = ""  # the measure of a step that has only `value` and `limit`
SIDES = (
    "passed",
    "removed",
    "otherwise",
)  # a measured document passed the step, or was removed by this or another rule
_MOST_REASONS = 200  # a user's step that gives each document a reason of its own must not have them all sampled
_SEED = 0x5EE
_URL_CHARACTERS = 300  # enough for any host
_HELD_BYTES = 8 << 20
_HELD_ROWS = 1 << 15


@dataclass(frozen=True, kw_only=True)
class Sampling:
    """Where in a recipe documents may be sampled."""

    unshown: frozenset[str]  # steps that see pages which a URL filter may yet block
    entry: str  # the first step after those and after extraction: the sample is of what reaches it
    sampled: frozenset[str]  # that step and all later ones

    @classmethod
    def of(cls, steps: Mapping[str, Step]) -> Self:
        names = [READ, *steps, WRITE]

        def after_last(*kinds: type) -> int:
            return max((names.index(name) + 1 for name, step in steps.items() if isinstance(step, kinds)), default=0)

        entry = max(after_last(Url, Extract), 1)
        return cls(unshown=frozenset(names[: after_last(Url)]), entry=names[entry], sampled=frozenset(names[entry:]))


class Observer:
    def __init__(self, sampling: Sampling, quota: Quota) -> None:
        self._sampling, self._notes = sampling, Notes(quota)
        self._held: dict[str, list[_Batch]] = defaultdict(list)
        self._fill: dict[str, float] = defaultdict(float)

    def see(self, step: str, given: pa.Table, outcome: Outcome) -> None:
        if step == READ or not len(given):
            return
        batch = _Batch.of(given, outcome)
        self._held[step].append(batch)
        self._fill[step] += max(batch.documents.get_total_buffer_size() / _HELD_BYTES, len(given) / _HELD_ROWS)
        if self._fill[step] >= 1:
            self._take_notes(step)

    def finish(self) -> Notes:
        for step in list(self._held):
            self._take_notes(step)
        return self._notes

    def _take_notes(self, step: str) -> None:
        seen, quota = _Seen(step, self._held.pop(step)), self._notes.quota
        del self._fill[step]
        self._notes.add("sums", seen.sums())
        wanted: dict[str, Callable[[int], pa.Table | None]] = {}
        if step not in self._sampling.unshown:
            wanted |= {"examples": seen.examples, "clusters": seen.clusters}
        if step in self._sampling.sampled:
            wanted |= {"fates": seen.fates, "scores": seen.scores}
        if step == self._sampling.entry:
            wanted |= {"texts": seen.texts}
        for kind, choose in wanted.items():
            if (table := choose(quota.rows(kind))) is not None:
                self._notes.add(kind, table)


class _Batch(NamedTuple):
    """What is needed of a batch and its outcome. The pages themselves must not be held."""

    documents: pa.Table
    language: pa.ChunkedArray | None
    reason: pa.Array | None
    measures: Mapping[str, tuple[np.ndarray, Any]]  # the values, and the limit or one for each
    value: np.ndarray | None
    limit: np.ndarray | None
    cluster_size: np.ndarray | None

    @classmethod
    def of(cls, given: pa.Table, outcome: Outcome) -> Self:
        counted = ["token_count"] if given.schema.get_field_index("token_count") >= 0 else []
        edited = outcome.batch
        measures: Mapping[str, tuple[np.ndarray, Any]] = outcome.measures
        if not measures and outcome.value is not None and outcome.limit is not None and outcome.cluster_size is None:
            measures = {SCORE: (outcome.value, outcome.limit)}
        return cls(
            given.select(["id", "url", "text", PLACE, *counted]),
            edited["language"] if edited.schema.get_field_index("language") >= 0 else None,
            *(outcome.reason, measures, outcome.value, outcome.limit, outcome.cluster_size),
        )


class _Choice(NamedTuple):
    """Rows for the notes, by their rank among the lots."""

    keys: Sequence[str]
    key_of_row: np.ndarray
    rows: np.ndarray
    distance: np.ndarray
    value: np.ndarray
    limit: np.ndarray


class _Seen:
    """Batches of one step. Every array here is in the order of the lots, so the first of equals is the one to take."""

    def __init__(self, step: str, batches: list[_Batch]) -> None:
        self.step, self.batches = step, batches
        self.documents = pa.concat_tables((batch.documents for batch in batches), promote_options="permissive")
        lots = shuffled(self.documents[PLACE], _SEED)
        self.lots, self.order = np.unique(lots, return_index=True)  # of a document's copies, one
        self.reasons, self.codes = [], np.full(len(self.lots), -1)
        if any(batch.reason is not None and batch.reason.null_count < len(batch.reason) for batch in batches):
            encoded = self._strings([batch.reason for batch in batches]).dictionary_encode()
            self.reasons = encoded.dictionary.tolist()
            self.codes = np.asarray(encoded.indices.fill_null(-1))[self.order]
        self.measures = list(dict.fromkeys(name for batch in batches for name in batch.measures))
        self.clustered = any(batch.cluster_size is not None for batch in batches)

    def sums(self) -> pa.Table:
        totals = {"bytes": pc.sum(pc.binary_length(self._text)).as_py() or 0}
        if "token_count" in self.documents.column_names and self.documents["token_count"].type == pa.int64():
            tokens = self.documents["token_count"]
            totals |= {"tokens": pc.sum(tokens).as_py() or 0, "counted": len(tokens) - tokens.null_count}
        keys = [f"{name}\t{self.step}\t" for name in (*totals, "cluster")]
        cells = [np.zeros(0, np.int64)]
        if self.clustered:
            cells.append(len(totals) * BINS + bins_of(self._cluster_size[self._cluster_size > 0]))
        if self.measures:
            values, _, sides = self._measured
            first = len(keys) + len(SIDES) * np.arange(len(self.measures))[:, None]
            cells.append(((first + sides) * BINS)[sides >= 0] + bins_of(values[sides >= 0]))
            keys += [f"{side}\t{self.step}\t{name}" for name in self.measures for side in SIDES]
        cell, count = np.unique(np.concatenate(cells), return_counts=True)
        cell, count = np.append(np.arange(len(totals)) * BINS, cell), np.append(list(totals.values()), count)
        return pa.table([pa.array(keys).take(cell // BINS), cell % BINS, count], schema=SCHEMAS["sums"])

    def examples(self, _quota: int) -> pa.Table | None:
        return self._excerpts([*self._of_each_reason(), *self._nearest_to_limits()])

    def clusters(self, _quota: int) -> pa.Table | None:
        if not self.clustered:
            return None
        sizes = self._cluster_size
        rows = np.flatnonzero(sizes > 1)
        rows = rows[np.argsort(-sizes[rows], kind="stable")[:LARGEST_CLUSTERS]]
        key = [f"cluster\t{self.step}\t"]
        return self._excerpts([_Choice(key, rows * 0, rows, -sizes[rows], sizes[rows], rows * np.nan)])

    def texts(self, quota: int) -> pa.Table | None:
        rows = np.arange(min(quota + 1, len(self.lots)))
        chosen, rows = self._filtered(rows)
        text = _as_strings(chosen["text"])
        if pc.any(too_long := pc.greater(pc.binary_length(text), MAX_SAMPLED_TEXT_BYTES)).as_py():
            text = pc.if_else(too_long, None, text)
        return self._drawn("texts", "", rows, chosen["id"], chosen["url"], text)

    def scores(self, quota: int) -> pa.Table | None:
        if self.measures != [SCORE]:
            return None
        values, _, sides = self._measured
        # A step that only scores has no limit yet, and is where one is most often looked for.
        rows = np.flatnonzero((sides[0] >= 0) | (np.isfinite(values[0]) & (self.codes < 0)))[: quota + 1]
        return self._drawn("scores", self.step, rows, values[0, rows])

    def fates(self, quota: int) -> pa.Table | None:
        """Of the documents that go no further."""
        rows = np.flatnonzero((self.codes >= 0) | (self.step == WRITE))[: quota + 1]
        if not len(rows):
            return None
        at, codes = self.order[rows], self.codes[rows]
        return self._drawn(
            *("fates", "", rows, pa.repeat(self.step, len(rows))),
            pa.array(self.reasons, pa.string()).take(pa.array(codes, mask=codes < 0)),
            pc.utf8_slice_codeunits(_as_strings(self.documents["url"].take(at)), 0, _URL_CHARACTERS),
            pc.utf8_slice_codeunits(self._strings([batch.language for batch in self.batches]).take(at), 0, 40),
        )

    def _of_each_reason(self) -> Iterator[_Choice]:
        if 0 < len(self.reasons) <= _MOST_REASONS:
            firsts = [np.flatnonzero(self.codes == code)[:EXAMPLES_PER_GROUP] for code in range(len(self.reasons))]
            rows, keys = np.concatenate(firsts), [f"reason\t{self.step}\t{reason}" for reason in self.reasons]
            value, limit = (self._numbers([getattr(b, name) for b in self.batches]) for name in ("value", "limit"))
            yield _Choice(keys, self.codes[rows], rows, np.zeros(len(rows)), value[rows], limit[rows])

    def _nearest_to_limits(self) -> Iterator[_Choice]:
        for number, side in enumerate(SIDES[:2] if self.measures else ()):
            values, limits, sides = self._measured
            distances = np.where(sides == number, np.abs(values - limits), np.inf)
            keys = [f"{side}\t{self.step}\t{name}" for name in self.measures]
            for _ in range(EXAMPLES_PER_GROUP):
                nearest = distances.argmin(axis=1)
                found = np.flatnonzero(distances[np.arange(len(keys)), nearest] < np.inf)
                at = found, nearest[found]
                yield _Choice(keys, *at, distances[at], values[at], limits[at])
                distances[at] = np.inf

    @cached_property
    def _measured(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """With a row for each measure: the values, the limits, and the index in `SIDES`, or -1 if not measured."""
        both, start = np.full((2, len(self.measures), len(self.documents)), np.nan), 0
        for batch in self.batches:
            rows = slice(start, start := start + len(batch.documents))
            for name, (values, limit) in batch.measures.items():
                number = self.measures.index(name)
                both[0, number, rows], both[1, number, rows] = values, limit
        values, limits = both[:, :, self.order]
        code_of = {reason: code for code, reason in enumerate(self.reasons)}
        own = np.array([[code_of.get(name, -1)] for name in self.measures]) == self.codes
        sides = np.where(self.codes < 0, 0, np.where(own | (self.measures == [SCORE]), 1, 2))
        return values, limits, np.where(np.isfinite(values) & np.isfinite(limits), sides, -1)

    @cached_property
    def _cluster_size(self) -> np.ndarray:
        return self._numbers([batch.cluster_size for batch in self.batches])

    @property
    def _text(self) -> pa.ChunkedArray:
        text = self.documents["text"]
        return text.cast(pa.string()) if text.type == pa.null() else text

    def _numbers(self, parts: list[np.ndarray | None]) -> np.ndarray:
        if all(part is None for part in parts):
            return np.full(len(self.lots), np.nan)
        pairs = zip(parts, self.batches, strict=True)
        filled = [np.full(len(batch.documents), np.nan) if part is None else part for part, batch in pairs]
        return np.concatenate(filled, dtype=np.float64)[self.order]

    def _strings(self, parts: list[Any]) -> pa.Array:
        """In the order of the batches."""
        pairs = zip(parts, self.batches, strict=True)
        filled = [pa.nulls(len(batch.documents), pa.string()) if part is None else part for part, batch in pairs]
        columns = map(_as_strings, filled)
        return pa.concat_arrays([chunk for column in columns for chunk in getattr(column, "chunks", [column])])

    def _filtered(self, rows: np.ndarray) -> tuple[pa.Table, np.ndarray]:
        """The documents, each once, and the row of each. `take` would first copy every text."""
        wanted = np.full(len(self.documents), -1)
        wanted[self.order[rows]] = rows
        return self.documents.select(["id", "url", "text"]).filter(wanted >= 0), wanted[wanted >= 0]

    def _excerpts(self, choices: list[_Choice]) -> pa.Table | None:
        if not any(len(choice.rows) for choice in choices):
            return None
        keys = [choice.keys[key] for choice in choices for key in choice.key_of_row.tolist()]
        rows, distance, value, limit = map(np.concatenate, zip(*(choice[2:] for choice in choices), strict=True))
        chosen, distinct = self._filtered(rows)
        chosen = chosen.combine_chunks()
        position = np.empty(len(self.lots), np.int64)
        position[distinct] = np.arange(len(distinct))
        # One character more tells that the text goes on.
        cut = (pc.utf8_slice_codeunits(_as_strings(part), 0, EXCERPT_CHARACTERS + 1) for part in chosen.columns)
        strings = [part.take(position[rows]) for part in cut]
        columns = [keys, distance, self.lots[rows], np.zeros(len(rows), bool), *strings, value, limit]
        return pa.table(columns, schema=SCHEMAS["examples"])

    def _drawn(self, kind: str, key: str, rows: np.ndarray, *columns: Any) -> pa.Table:
        ranked = [pa.repeat(key, len(rows)), np.zeros(len(rows)), self.lots[rows], np.zeros(len(rows), bool)]
        return pa.table([*ranked, *columns], schema=SCHEMAS[kind])


def _as_strings(column: Any) -> Any:
    return column if column.type == pa.string() else column.cast(pa.string())
