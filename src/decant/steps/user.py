"""A user's plain function as a step, and the checks on what a user's step returns."""

import hashlib
import inspect
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from decant.errors import DecantError
from decant.formats.columns import DOC, FINEWEB_SCHEMA, INTERNAL, METRIC, OFFSET, PIECE, PLACE, with_column, without
from decant.steps.base import LocalStep, Outcome, Provenance, reasons

_ROW = "__row"
_REASONS = ("rejected",)
_NEEDED_COLUMNS = ("text", "id", "url", "dump", PIECE, OFFSET, PLACE, DOC)


def code_provenance(code: Any) -> Provenance:
    """A digest of a function's or a class's source, so that a run is not resumed with other code."""
    try:
        source = inspect.getsource(code)
    except (OSError, TypeError):
        return {}
    return {"code": {"source": import_path(code), "sha256": hashlib.sha256(source.encode()).hexdigest()}}


def import_path(code: Any) -> str:
    named = code if hasattr(code, "__qualname__") else type(code)
    return f"{named.__module__}:{named.__qualname__}"


def is_users(step: object) -> bool:
    return isinstance(step, Function) or not type(step).__module__.startswith("decant.")


def vetted(name: str, given: pa.Table, outcome: object) -> Outcome:
    """The outcome of a user's step, in the form that the other steps rely on."""
    if not isinstance(outcome, Outcome) or not isinstance(outcome.batch, pa.Table):
        raise DecantError(f"Step '{name}' must return a decant.Outcome whose batch is a pyarrow.Table.")
    batch = _each_column_once(outcome.batch)
    for column in _NEEDED_COLUMNS:
        if column in given.column_names and column not in batch.column_names:
            raise DecantError(f"Step '{name}' must keep the column '{column}' in its outcome's batch.")
    for field in (field for field in FINEWEB_SCHEMA if field.name in batch.column_names):
        if field.name not in given.column_names or batch[field.name].type != given[field.name].type:
            try:
                batch = with_column(batch, field.name, batch[field.name].cast(field.type))
            except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
                raise DecantError(f"Step '{name}' must give '{field.name}' the type {field.type}.") from None
    if not batch["text"].equals(given["text"]):
        batch = without(batch, METRIC)
    reason = pa.array(outcome.reason) if isinstance(outcome.reason, list | np.ndarray) else outcome.reason
    for column in {"text", "dump"} & set(given.column_names):
        lost = batch[column].null_count > given[column].null_count
        if lost and (reason is None or batch[column].filter(reason.is_null()).null_count):
            raise DecantError(f"Step '{name}' must give a '{column}' for each row that it keeps.")
    return replace(outcome, batch=batch, reason=reason)


def _each_column_once(table: pa.Table) -> pa.Table:
    """Arrow's `append_column` repeats a name that is there already. The newer column is the one meant."""
    return pa.table(dict(zip(table.column_names, table.columns, strict=True)))


class Function(LocalStep):
    """Calls `function(table, **arguments)`, which returns a boolean per row to keep it, or the rows to keep."""

    function: Callable[..., Any]
    arguments: dict[str, Any]

    def apply(self, batch: pa.Table) -> Outcome:
        rows = np.arange(batch.num_rows)
        answer = self.function(without(batch, INTERNAL).append_column(_ROW, pa.array(rows)), **self.arguments)
        if isinstance(answer, pa.Table):
            return self._from_table(batch, _each_column_once(answer))
        keep = pa.array(answer) if isinstance(answer, list | np.ndarray) else answer
        if not isinstance(keep, pa.Array | pa.ChunkedArray) or keep.type != pa.bool_() or len(keep) != len(rows):
            raise self._misuse("must return a pyarrow.Table, or one boolean for each row")
        return Outcome(batch=batch, reason=reasons(_REASONS, np.where(keep.fill_null(False), -1, 0)))

    def _from_table(self, batch: pa.Table, answer: pa.Table) -> Outcome:
        if _ROW in answer.column_names:
            rows = answer[_ROW].to_numpy()
        elif answer.num_rows == batch.num_rows:
            rows = np.arange(batch.num_rows)
        else:
            raise self._misuse(f"removed rows, so it must keep the column '{_ROW}' that tells which")
        position = np.full(batch.num_rows, -1)
        position[rows] = np.arange(len(rows))
        if np.count_nonzero(position >= 0) != len(rows):
            raise self._misuse("returned a row twice")
        if "text" not in answer.column_names:
            raise self._misuse("must return the column 'text'")
        edited, back = batch, pa.array(position, mask=position < 0)
        for name in without(answer, _ROW).column_names:
            if name not in batch.column_names or not answer[name].equals(batch[name].take(rows)):
                edited = with_column(edited, name, answer[name].take(back))
        return Outcome(batch=edited, reason=reasons(_REASONS, np.where(position >= 0, -1, 0)))

    def _misuse(self, what: str) -> DecantError:
        return DecantError(f"{import_path(self.function)} {what}.")
