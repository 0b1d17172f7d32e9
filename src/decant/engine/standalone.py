"""A local step on a table in memory, outside any run."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from decant.engine.outcomes import apply_local, split_outcome
from decant.formats.columns import HTML, INTERNAL, UNREADABLE, with_column
from decant.formats.documents import find_layout, standardise
from decant.formats.reading import BATCH_ROWS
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
        return self._judge(table)[0]

    def split(self, table: pa.Table) -> tuple[pa.Table, pa.Table]:
        """The kept rows, and the removed ones as they were, with `step`, `reason`, `value` and `limit`."""
        kept, verdicts = self._judge(table)
        verdict = verdicts.sort_by(_ROW)
        removed = table.take(verdict[_ROW])
        for name in _VERDICT_SCHEMA.names:
            removed = with_column(removed, name, verdict[name])
        return kept, removed

    def _judge(self, table: pa.Table) -> tuple[pa.Table, pa.Table]:
        layout = find_layout(table.schema, None, "The table")
        kept, verdicts = [], [_VERDICT_SCHEMA.append(pa.field(_ROW, pa.int64())).empty_table()]
        rows = max(1, min(BATCH_ROWS, len(table) * BATCH_BYTES // max(table.nbytes, BATCH_BYTES)))
        for start in range(0, max(len(table), 1), rows):
            given = table.slice(start, rows)
            batch = standardise(given, layout).append_column(_ROW, pa.array(np.arange(start, start + len(given))))
            unreadable = batch[UNREADABLE].combine_chunks() if UNREADABLE in batch.column_names else None
            batch, unread = split_outcome(READ, batch, Outcome(batch=batch, reason=unreadable), [_ROW])
            outcome = apply_local(self.name, self.step, batch)
            own = given if unread is None else given.take(np.asarray(batch[_ROW]) - start)
            outcome = replace(outcome, batch=_with_changes(own, layout.text or "text", batch, outcome.batch))
            survivors, removed = split_outcome(self.name, batch, outcome, [_ROW])
            kept.append(survivors)
            verdicts += [part.select(verdicts[0].column_names) for part in (unread, removed) if part is not None]
        if any(part.schema != kept[0].schema for part in kept):
            schema = unify(part.schema for part in kept)
            kept = [conform(part, schema) for part in kept]
        return pa.concat_tables(kept), pa.concat_tables(verdicts)


def _with_changes(own: pa.Table, text_name: str, before: pa.Table, after: pa.Table) -> pa.Table:
    """The caller's own columns, with the step's edits and additions and nothing that only a run needs."""
    extracted = HTML in before.column_names and HTML not in after.column_names
    if extracted and text_name not in own.column_names:
        own = own.drop_columns([name for name in own.column_names if name.lower() in ("html", "html_charset")])
    for name in after.column_names:
        unchanged = name in before.column_names and after[name].equals(before[name])
        if name == "text" and (extracted or not unchanged):
            was_large = text_name in own.column_names and own[text_name].type == pa.large_string()
            own = with_column(own, text_name, after[name].cast(pa.large_string() if was_large else pa.string()))
        elif not unchanged and not name.startswith(INTERNAL):
            own = with_column(own, name, after[name])
    return own
