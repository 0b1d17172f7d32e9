"""Rehydration: deduplicated documents written several times, by the size of their cluster."""

from typing import Annotated

import numpy as np
import pyarrow as pa
from pydantic import Field

from decant.errors import UsageError
from decant.steps.base import LocalStep, Outcome

MAX_COPIES = 100


class Repeat(LocalStep):
    """Writes each document once or more. The defaults are FineWeb-2's."""

    needs_text = False

    column: str = "minhash_cluster_size"
    """The column of cluster sizes."""
    copies: dict[Annotated[int, Field(ge=1, lt=2**63)], Annotated[int, Field(ge=1, le=MAX_COPIES)]] = Field(
        default={1: 1, 2: 2, 3: 3, 5: 5, 100: 8, 1000: 1}
    )
    """From each cluster size up to the next, how many times a document is written. Without a size, it is once."""

    def apply(self, batch: pa.Table) -> Outcome:
        try:
            sizes = np.asarray(batch[self.column].cast(pa.int64()).fill_null(0))
        except (KeyError, pa.ArrowInvalid, pa.ArrowNotImplementedError):
            raise UsageError(f"repeat needs whole numbers in a column '{self.column}', as minhash writes.") from None
        starts = sorted(self.copies)
        copies = np.array([1, *map(self.copies.get, starts)])
        return Outcome(batch=batch, copies=copies[np.searchsorted(starts, sizes, "right")])
