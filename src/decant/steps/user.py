"""A user's plain function as a step."""

import hashlib
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from decant.errors import DecantError
from decant.formats.columns import INTERNAL, METRIC, with_column, without
from decant.steps.base import LocalStep, Outcome, Provenance, reasons

_ROW = "__row"
_REASONS = ("rejected",)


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


class Function(LocalStep):
    """Calls `function(table, **arguments)`, which returns a boolean per row to keep it, or the rows to keep."""

    function: Callable[..., Any]
    arguments: dict[str, Any]

    def apply(self, batch: pa.Table) -> Outcome:
        rows = np.arange(batch.num_rows)
        answer = self.function(without(batch, INTERNAL).append_column(_ROW, pa.array(rows)), **self.arguments)
        if isinstance(answer, pa.Table):
            return self._from_table(batch, answer)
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
        if "text" not in answer.column_names or answer["text"].null_count:
            raise self._misuse("must return a 'text' for each row that it keeps")
        aligned = without(answer, _ROW).take(pa.array(position, mask=position < 0))
        edited = without(batch, METRIC)
        for name in aligned.column_names:
            edited = with_column(edited, name, aligned[name])
        return Outcome(batch=edited, reason=reasons(_REASONS, np.where(position >= 0, -1, 0)))

    def _misuse(self, what: str) -> DecantError:
        return DecantError(f"{import_path(self.function)} {what}.")
