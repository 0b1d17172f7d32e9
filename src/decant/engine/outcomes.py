"""Turns a step's outcome into the rows that go on and the rows of the ledger."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from decant.engine.warm_up import show_arrow_pandas
from decant.errors import DecantError, UsageError
from decant.formats.columns import HTML
from decant.steps.base import LocalStep, Outcome
from decant.steps.user import is_users, vetted

LEDGER_SCHEMA = pa.schema(
    {
        "id": pa.string(),
        "url": pa.string(),
        "dump": pa.string(),
        "step": pa.string(),
        "reason": pa.string(),
        "value": pa.float64(),
        "limit": pa.float64(),
        "duplicate_of": pa.string(),
        "source_file": pa.string(),
        "source_offset": pa.int64(),
    }
)
_LONG_RUN_BYTES = 256 << 10


def ledger_schema(*, language: bool, text: bool) -> pa.Schema:
    optional = [name for name, wanted in (("language", language), ("text", text)) if wanted]
    return pa.schema([*LEDGER_SCHEMA, *(pa.field(name, pa.string()) for name in optional)])


def apply_local(name: str, step: LocalStep, batch: pa.Table) -> Outcome:
    if step.needs_text and batch["text"].null_count:
        raise needs_text_error(name)
    if not is_users(step):
        return step.apply(batch)
    show_arrow_pandas()
    return vetted(name, batch, step.apply(batch))


def needs_text_error(step: str) -> UsageError:
    return UsageError(f"Step '{step}' needs text, but the input holds HTML pages. Let 'extract' run before it.")


def split_outcome(
    step: str, given: pa.Table, outcome: Outcome, carry: Sequence[str]
) -> tuple[pa.Table, pa.Table | None]:
    """The kept rows; and the verdicts on the removed ones, if any, with the `carry` columns as the step got them."""
    if outcome.batch.num_rows != given.num_rows or (outcome.reason is not None and len(outcome.reason) != len(given)):
        raise DecantError(f"Step '{step}' must answer for each row that it gets; a reason is what removes a row.")
    kept, copies, removed = outcome.batch, outcome.copies, None
    if outcome.reason is not None and outcome.reason.null_count < len(given):
        keep = np.asarray(outcome.reason.is_null())
        removed = _verdicts(step, given.select(carry), outcome, np.flatnonzero(~keep))
        kept, copies = _filtered(kept, keep), None if copies is None else copies[keep]
    if copies is not None:
        kept = kept.take(np.repeat(np.arange(len(kept)), copies))
    return kept, removed


def _filtered(table: pa.Table, keep: np.ndarray) -> pa.Table:
    """Where few pages go, the rest stay in place: to copy a batch for its blocked ones would cost a tenth of a run."""
    removed = len(keep) - keep.sum()
    if HTML not in table.column_names or 2 * removed > len(keep) or removed * _LONG_RUN_BYTES > table[HTML].nbytes:
        return table.filter(keep)
    runs = np.flatnonzero(np.diff(keep, prepend=False, append=False)).reshape(-1, 2).tolist()
    pages = pa.chunked_array([chunk for start, stop in runs for chunk in table[HTML][start:stop].chunks])
    return table.drop_columns(HTML).filter(keep).add_column(table.column_names.index(HTML), HTML, pages)


def _verdicts(step: str, carried: pa.Table, outcome: Outcome, rows: np.ndarray) -> pa.Table:
    def numbers(values: np.ndarray | None) -> pa.Array:
        chosen = np.full(len(rows), np.nan) if values is None else np.asarray(values, np.float64)[rows]
        return pa.array(chosen, mask=np.isnan(chosen))

    def names(values: pa.Array | None) -> pa.Array:
        return pa.nulls(len(rows), pa.string()) if values is None else values.take(rows).cast(pa.string())

    verdicts = {
        "step": pa.repeat(step, len(rows)),
        "reason": names(outcome.reason),
        "value": numbers(outcome.value),
        "limit": numbers(outcome.limit),
        "duplicate_of": names(outcome.duplicate_of),
    }
    return pa.table({name: carried[name].take(rows) for name in carried.column_names} | verdicts)
