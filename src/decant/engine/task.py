"""One task of one stage, as a worker runs it. It depends on its arguments alone, and may run any number of times."""

import base64
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from xxhash import xxh3_64_intdigest

from decant.engine.outcomes import LEDGER_SCHEMA, apply_local, split_outcome
from decant.engine.plan import Stage
from decant.engine.summary import WRITE, Summary
from decant.engine.workspace import Workspace
from decant.errors import DecantError
from decant.formats.blocks import BlockReader, write_blocks
from decant.formats.columns import DOC, METRIC, OFFSET, PIECE, PLACE, UNREADABLE, with_column, without
from decant.formats.inputs import InputFile, Piece
from decant.formats.output import PartWriter, publishable, safe_folder
from decant.formats.reading import ReadOptions, ReadReport, read
from decant.recipes.recipe import READ, Recipe
from decant.steps.base import GlobalStep, Outcome
from decant.steps.pii import Pii


@dataclass(frozen=True, kw_only=True)
class StageTask:
    recipe: Recipe
    stage: Stage
    workspace: Workspace
    keep_removed: frozenset[str]
    number: int
    pieces: tuple[Piece, ...]

    def __call__(self) -> dict[str, Any]:
        return _Pass(self).run()


class _Pass:
    def __init__(self, task: StageTask) -> None:
        self.task = task
        self.summary = Summary()
        self.dumps: Counter[str] = Counter()  # of the documents handed to a global step
        number = f"{task.number:0{max(5, len(str(task.workspace.tasks)))}d}"
        self.data = PartWriter(task.workspace.staging / "data", number)
        self.ledger = PartWriter(task.workspace.staging / "removed", f"{task.stage.number}_{number}")

    def run(self) -> dict[str, Any]:
        stage = self.task.stage
        batches = self._decided(*stage.applies) if stage.applies else self._read()
        batches = filter(len, map(self._through_local_steps, batches))
        files = [self._emit(*stage.emits, batches)] if stage.emits else self._write(batches)
        with self.summary.steps[WRITE].timed():
            self.ledger.flush()
        return {
            "summary": self.summary.as_json(),
            "dumps": self.dumps,
            "files": {str(path): path.stat().st_size for path in (*files, *self.ledger.written)},
            "schemas": {str(path): base64.b64encode(s.serialize()).decode() for path, s in self.data.written.items()},
        }

    def _read(self) -> Iterator[pa.Table]:
        options = ReadOptions(**dict(self.task.recipe.input))
        for index, piece in enumerate(self.task.pieces):
            report = ReadReport()
            for batch in self._timed(READ, read(piece, options, report)):
                unreadable = batch[UNREADABLE].combine_chunks() if UNREADABLE in batch.column_names else None
                batch = _placed(without(batch, UNREADABLE), index, piece.file)
                yield self._settle(READ, batch, Outcome(batch=batch, reason=unreadable))
            _check_unchanged(piece.file)
            self.summary.skipped.update(report.skipped)
            self.summary.damage += report.damage

    def _decided(self, name: str, step: GlobalStep) -> Iterator[pa.Table]:
        task, given = self.task, []

        def remembered(batches: Iterable[pa.Table]) -> Iterator[pa.Table]:
            for batch in batches:
                given.append(batch)
                yield batch

        with BlockReader(task.workspace.spool(name, task.number)) as spool:
            for outcome in self._timed(name, step.apply(task.workspace.job(name), task.number, remembered(spool))):
                yield self._settle(name, given.pop(0), outcome)

    def _through_local_steps(self, batch: pa.Table) -> pa.Table:
        for name, step in self.task.stage.local.items():
            if len(batch):
                with self.summary.steps[name].timed():
                    outcome = apply_local(name, step, batch)
                batch = self._settle(name, batch, outcome)
        return batch

    def _emit(self, name: str, step: GlobalStep, batches: Iterable[pa.Table]) -> Path:
        task, timed = self.task, self.summary.steps[name].timed
        path, first = task.workspace.spool(name, task.number), task.number << 32
        with ExitStack() as stack:
            spool = stack.enter_context(write_blocks(path, "lz4"))
            emit: Callable[[pa.Table], None] = stack.enter_context(step.emit(task.workspace.job(name), task.number))
            for batch in batches:
                with timed():
                    numbers = pa.array(np.arange(first, first + len(batch), dtype=np.uint64))
                    batch = with_column(without(batch, METRIC), DOC, numbers)
                    first += len(batch)
                    spool.write(batch)
                    emit(batch)
                    self.dumps.update({row["values"]: row["counts"] for row in pc.value_counts(batch["dump"]).tolist()})
            with timed():
                stack.close()
        return path

    def _write(self, batches: Iterable[pa.Table]) -> list[Path]:
        written = self.summary.steps[WRITE]
        for batch in batches:
            with written.timed():
                written.documents += len(batch)
                self.data.write(publishable(batch), *self._folders(batch))
        with written.timed():
            self.data.flush()
        return list(self.data.written)

    def _settle(self, name: str, given: pa.Table, outcome: Outcome) -> pa.Table:
        """Count a step's outcome, enter its removals in the ledger, and return what goes on."""
        step = self.summary.steps[name]
        text = ["text"] if name in self.task.keep_removed else []
        with step.timed():
            kept, removed = split_outcome(name, given, outcome, ["id", "url", "dump", PIECE, OFFSET, *text])
            step.documents += len(given)
            step.counts.update({key: int(count) for key, count in outcome.counts.items()})
            step.added += len(kept) + len(removed or ()) - len(given) if outcome.copies is not None else 0
            if removed is not None:
                step.removed.update(
                    {row["values"]: row["counts"] for row in pc.value_counts(removed["reason"]).tolist()}
                )
                self.ledger.write(self._ledger_rows(removed), *self._folders(removed))
        return kept

    def _ledger_rows(self, removed: pa.Table) -> pa.Table:
        files = pa.array([piece.file.name for piece in self.task.pieces]).take(removed[PIECE])
        rows = removed.append_column("source_file", files).append_column("source_offset", removed[OFFSET])
        rows = rows.select(LEDGER_SCHEMA.names).cast(LEDGER_SCHEMA)
        if not self.task.keep_removed:
            return rows
        text = removed["text"] if "text" in removed.column_names else pa.nulls(len(rows), pa.string())
        for step in self.task.recipe.steps.values():
            if isinstance(step, Pii) and text.null_count < len(text):
                text = pc.if_else(text.is_valid(), step.apply(pa.table({"text": text})).batch["text"], None)
        return rows.append_column("text", text.cast(pa.string()))

    def _folders(self, batch: pa.Table) -> tuple[list[str], np.ndarray]:
        by_input = self.task.recipe.output.folders == "input"
        keys = batch[PIECE if by_input else "dump"].combine_chunks().dictionary_encode()
        distinct = keys.dictionary.tolist()
        if by_input:
            paths = [PurePosixPath(self.task.pieces[piece].file.name).parent.parts for piece in distinct]
        else:
            paths = [(dump,) for dump in distinct]
        return ["/".join(map(safe_folder, parts)) for parts in paths], np.asarray(keys.indices)

    def _timed(self, name: str, items: Iterator[Any]) -> Iterator[Any]:
        while True:
            with self.summary.steps[name].timed():
                item = next(items, None)
            if item is None:
                return
            yield item


def _placed(batch: pa.Table, piece: int, file: InputFile) -> pa.Table:
    # The name's hash spreads the files over the range; steps mix in their seed before they compare places.
    places = np.asarray(batch[OFFSET]).astype(np.uint64) + np.uint64(xxh3_64_intdigest(file.name.encode()))
    pieces = np.full(len(batch), piece, np.int32)
    return batch.append_column(PIECE, pa.array(pieces)).append_column(PLACE, pa.array(places))


def _check_unchanged(file: InputFile) -> None:
    now = Path(file.path).stat()
    if (now.st_size, now.st_mtime_ns) != (file.size, file.modified):
        raise DecantError(f"{file.path} changed during the run. Once it is complete, run again with --overwrite.")
