"""One task of one stage, as a worker runs it. It depends on its arguments alone, and may run any number of times."""

import base64
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from decant.engine.executors.trail import Spot, Trail
from decant.engine.journal import Journal
from decant.engine.notes import Quota
from decant.engine.observer import Observer, Sampling
from decant.engine.outcomes import apply_local, ledger_schema, split_outcome
from decant.engine.plan import Stage, Task
from decant.engine.row_index import SOURCE_FILE, SOURCE_OFFSET
from decant.engine.sink import Sink
from decant.engine.source import SPOOL_COMPRESSION, joined, read_task
from decant.engine.summary import WRITE, Summary
from decant.errors import DecantError
from decant.formats.blocks import BlockReader, write_blocks
from decant.formats.columns import DOC, METRIC, OFFSET, PIECE, UNREADABLE, languages_of, with_column, without
from decant.formats.output import publishable, safe_folder
from decant.formats.schemas import conform, unify
from decant.recipes.recipe import READ, Recipe
from decant.steps.base import GlobalStep, Job, LocalStep, Outcome, Provenance
from decant.steps.extract import Extract
from decant.steps.pii import Pii

CRASHED = "crashed"
_JOINED_BYTES = 2 << 20  # a batch of pages leaves so little text that later steps would spend a third on starting
UNKNOWN_LANGUAGE = "unknown"


@dataclass(frozen=True, kw_only=True)
class StageWork:
    """What all the tasks of a stage share. Calling it runs one."""

    recipe: Recipe
    stage: Stage
    journal: Journal
    previous: Journal | None
    jobs: dict[str, Job]  # of the global steps
    keep_removed: frozenset[str]
    sampling: Sampling
    input_bytes: int  # of all the tasks
    resources: dict[str, Provenance] | None  # the driver's, if this may be another machine

    def __call__(self, number: int, task: Task, trail: Trail) -> dict[str, Any]:
        _ = self._prepared_here
        with write_blocks(self.journal.output(number), SPOOL_COMPRESSION) as blocks:
            return _Pass(self, number, task, trail, Sink(blocks)).run()

    @cached_property
    def _prepared_here(self) -> bool:
        """A node with a cache of its own must end up with the very models and lists that the driver has."""
        for name, step in self.stage.local.items() if self.resources else ():
            for option, here in step.prepare().items():
                if self.resources and here.get("sha256") != self.resources[name][option].get("sha256"):
                    raise DecantError(f"{name}.{option} differs between the driver and a node. Share one DECANT_CACHE.")
        return True


class _Pass:
    def __init__(self, work: StageWork, number: int, task: Task, trail: Trail, sink: Sink) -> None:
        self.work, self.number, self.task, self.trail, self.sink = work, number, task, trail, sink
        self.summary = Summary()
        self.observer = Observer(work.sampling, Quota.for_input(work.input_bytes, part=task.size))
        self.dumps: Counter[str] = Counter()  # of the documents handed to a global step
        self.schema = pa.schema([])  # of the kept documents
        self.tokens = 0
        self.by_language = work.recipe.output.folders == "language"

    def run(self) -> dict[str, Any]:
        batches = self._from_previous(self.work.previous) if self.work.previous else self._from_input()
        batches = self._through_local_steps(batches)
        if self.work.stage.last:
            self._keep(batches)
        else:
            self._hand_on(batches)
        with self.summary.steps[WRITE].timed():
            self.observer.finish().attach_to(self.sink)
            self.sink.close()
        return {
            "summary": self.summary.as_json(),
            "dumps": self.dumps,
            "tokens": self.tokens,
            "sizes": self.sink.sizes,
            "schema": base64.b64encode(self.schema.serialize()).decode(),
        }

    def _from_input(self) -> Iterator[pa.Table]:
        batches = read_task(self.task, self.work.recipe.input.reading(), self.summary, self.trail)
        for batch in self._timed(READ, batches):
            unreadable = batch[UNREADABLE].combine_chunks() if UNREADABLE in batch.column_names else None
            batch = without(batch, UNREADABLE)
            yield self._settle(READ, batch, Outcome(batch=batch, reason=unreadable))

    def _from_previous(self, previous: Journal) -> Iterator[pa.Table]:
        with BlockReader(previous.documents(self.number)) as spool:
            batches = self._decided(*self.work.stage.applies, spool) if self.work.stage.applies else spool
            for count, batch in enumerate(batches):
                yield batch
                self.trail.reached(count / len(spool))

    def _decided(self, name: str, step: GlobalStep, batches: Iterable[pa.Table]) -> Iterator[pa.Table]:
        given = []

        def remembered() -> Iterator[pa.Table]:
            for batch in batches:
                given.append(batch)
                yield batch

        for outcome in self._timed(name, step.apply(self.work.jobs[name], self.number, remembered())):
            yield self._settle(name, given.pop(0), outcome)

    def _through_local_steps(self, batches: Iterator[pa.Table]) -> Iterator[pa.Table]:
        for name, step in self.work.stage.local.items():
            batches = map(partial(self._through, name, step), filter(len, batches))
            if isinstance(step, Extract):
                batches = joined(batches, _JOINED_BYTES)
        return filter(len, batches)

    def _through(self, name: str, step: LocalStep, batch: pa.Table, alone: bool = False) -> pa.Table:
        spot = Spot(name, batch[PIECE][0].as_py(), batch[OFFSET][0].as_py(), alone)
        if spot not in self.trail.crashes:
            with self.summary.steps[name].timed(), self.trail.at(spot):
                outcome = apply_local(name, step, batch)
            return self._settle(name, batch, outcome)
        if alone:
            return self._settle(name, batch, Outcome(batch=batch, reason=pa.array([CRASHED])))
        rows = (self._through(name, step, batch.take([row]), alone=True) for row in range(len(batch)))
        survivors = list(filter(len, rows))
        schema = unify(row.schema for row in survivors)
        return pa.concat_tables(conform(row, schema) for row in survivors).combine_chunks() if survivors else batch[:0]

    def _hand_on(self, batches: Iterable[pa.Table]) -> None:
        name, step = self.work.stage.emits or (WRITE, None)
        timed, first = self.summary.steps[name].timed, self.number << 32
        with ExitStack() as stack:
            spool = stack.enter_context(write_blocks(self.work.journal.documents(self.number), SPOOL_COMPRESSION))
            emit = stack.enter_context(step.emit(self.work.jobs[name], self.number)) if step else None
            for batch in batches:
                with timed():
                    numbers = pa.array(np.arange(first, first + len(batch), dtype=np.uint64))
                    batch = with_column(without(batch, METRIC), DOC, numbers)
                    first += len(batch)
                    spool.write(batch)
                    if emit:
                        emit(batch)
                        self.dumps.update(_value_counts(batch["dump"]))
            with timed():
                stack.close()

    def _keep(self, batches: Iterable[pa.Table]) -> None:
        written = self.summary.steps[WRITE]
        for batch in batches:
            with written.timed():
                rows = publishable(batch)
                written.documents += len(rows)
                self.tokens += pc.sum(rows["token_count"]).as_py() or 0
                self.schema = unify([self.schema, rows.schema])
                rows = rows.append_column(SOURCE_FILE, self._source_files(batch))
                self.sink.write(rows.append_column(SOURCE_OFFSET, batch[OFFSET]), *self._folders("data", batch))
                self.observer.see(WRITE, batch, Outcome(batch=batch))

    def _settle(self, name: str, given: pa.Table, outcome: Outcome) -> pa.Table:
        """Count a step's outcome, enter its removals in the ledger, and return what goes on."""
        step = self.summary.steps[name]
        text = ["text"] if name in self.work.keep_removed else []
        with step.timed():
            carried = given.select(["id", "url", "dump", PIECE, OFFSET, *text])
            if self.by_language and len(outcome.batch) == len(given):
                carried = carried.append_column("language", languages_of(outcome.batch))
            kept, removed = split_outcome(name, carried, outcome, carried.column_names)
            step.documents += len(given)
            step.counts.update({key: int(count) for key, count in outcome.counts.items()})
            step.added += len(kept) + len(removed or ()) - len(given) if outcome.copies is not None else 0
            if removed is not None:
                step.removed.update(_value_counts(removed["reason"]))
                self.sink.write(self._ledger_rows(removed), *self._folders("removed", removed))
        with self.summary.steps[WRITE].timed():
            self.observer.see(name, given, outcome)
        return kept

    def _source_files(self, batch: pa.Table) -> pa.ChunkedArray:
        names = [piece.file.name.encode(errors="backslashreplace") for piece in self.task.pieces]
        return pa.array(names, pa.string()).take(batch[PIECE])

    def _ledger_rows(self, removed: pa.Table) -> pa.Table:
        rows = removed.append_column("source_file", self._source_files(removed))
        schema = ledger_schema(language=self.by_language, text=False)
        rows = rows.append_column("source_offset", removed[OFFSET]).select(schema.names).cast(schema)
        if "text" not in removed.column_names:
            return rows
        text = removed["text"]
        for step in self.work.recipe.steps.values():
            if isinstance(step, Pii):
                text = step.apply(pa.table({"text": text})).batch["text"]
        return rows.append_column("text", text.cast(pa.string()))

    def _folders(self, table: str, batch: pa.Table) -> tuple[list[str], np.ndarray]:
        by_input = self.work.recipe.output.folders == "input"
        column = batch[PIECE if by_input else "dump"]
        if self.by_language and table == "data":
            column = languages_of(batch).fill_null(UNKNOWN_LANGUAGE)
        keys = column.combine_chunks().dictionary_encode()
        distinct = keys.dictionary.tolist()
        if by_input:
            paths = [PurePosixPath(self.task.pieces[piece].file.name).parent.parts for piece in distinct]
        else:
            paths = [(name,) for name in distinct]
        return ["/".join([table, *map(safe_folder, parts)]) for parts in paths], np.asarray(keys.indices)

    def _timed(self, name: str, items: Iterator[Any]) -> Iterator[Any]:
        while True:
            with self.summary.steps[name].timed():
                item = next(items, None)
            if item is None:
                return
            yield item


def _value_counts(column: pa.ChunkedArray) -> dict[str, int]:
    return {row["values"]: row["counts"] for row in pc.value_counts(column).tolist()}
