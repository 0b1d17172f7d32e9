"""A local step on a table in memory, outside any run."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from decant.engine.outcomes import apply_local, split_outcome
from decant.formats.columns import CHARSET, HTML, INTERNAL, UNREADABLE, with_column, without
from decant.formats.reading import as_documents
from decant.formats.schemas import conform, unify
from decant.recipes.recipe import READ
from decant.steps.base import LocalStep, Outcome

BATCH_BYTES = 8 << 20
_ROW = INTERNAL + "row"
_VERDICT_SCHEMA = pa.schema({"step": pa.string(), "reason": pa.string(), "value": pa.float64(), "limit": pa.float64()})


class TableStep:
    """Call it on a `pyarrow.Table`, or on a mapping of columns, to get the kept rows in the same form."""

    def __init__(self, name: str, step: LocalStep) -> None:
        step.prepare()
        self.name, self.step = name, step

    def __call__(self, table: pa.Table | Mapping[str, Any]) -> Any:
        if isinstance(table, Mapping):
            return self(pa.table(dict(table))).to_pydict()
        return self.split(table)[0]

    def split(self, table: pa.Table) -> tuple[pa.Table, pa.Table]:
        """The kept rows, and the removed ones as they were, with `step`, `reason`, `value` and `limit`."""
        documents = as_documents(table)
        made_up = set(documents.column_names) - {*table.column_names, "text"}
        documents = documents.append_column(_ROW, pa.array(np.arange(len(table))))
        kept, verdicts = [], [_VERDICT_SCHEMA.append(pa.field(_ROW, pa.int64())).empty_table()]
        rows = max(1, len(table) * BATCH_BYTES // max(documents.nbytes, BATCH_BYTES))
        for start in range(0, max(len(table), 1), rows):
            batch = documents.slice(start, rows)
            unreadable = batch[UNREADABLE].combine_chunks() if UNREADABLE in batch.column_names else None
            batch, unread = split_outcome(READ, batch, Outcome(batch=batch, reason=unreadable), [_ROW])
            batch, removed = split_outcome(self.name, batch, apply_local(self.name, self.step, batch), [_ROW])
            verdicts += [part.select(verdicts[0].column_names) for part in (unread, removed) if part is not None]
            kept.append(_as_given(batch, table, made_up))
        schema = unify(part.schema for part in kept)
        verdict = pa.concat_tables(verdicts).sort_by(_ROW)
        removed = table.take(verdict[_ROW])
        for name in _VERDICT_SCHEMA.names:
            removed = with_column(removed, name, verdict[name])
        return pa.concat_tables(conform(part, schema) for part in kept), removed


def _as_given(batch: pa.Table, table: pa.Table, made_up: set[str]) -> pa.Table:
    """The caller's own columns, with the step's edits and additions and nothing that only a run needs."""
    if HTML in batch.column_names:
        for name in {"html", "html_charset"} & set(table.column_names):
            batch = with_column(batch, name, table[name].take(batch[_ROW]))
    batch = without(batch.drop_columns(list(made_up & set(batch.column_names) - {HTML, CHARSET})), INTERNAL)
    text_type = table.schema.field("text").type if "text" in table.column_names else pa.string()
    return with_column(batch, "text", batch["text"].cast(text_type))
