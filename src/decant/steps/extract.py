"""Turns pages into text. Rows that are already text pass as they are."""

from importlib import import_module
from importlib.metadata import version
from typing import ClassVar, Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field, model_validator

from decant.errors import missing_extra
from decant.extraction.options import DEFAULT_THRESHOLD, MAX_PAGE_BYTES, Format
from decant.formats import columns
from decant.steps.base import LocalStep, Outcome, Provenance, reasons

_PEERS = ("trafilatura", "resiliparse")


class Extract(LocalStep):
    """Keep each page's main text."""

    needs_text: ClassVar[bool] = False

    engine: Literal["decant", "trafilatura", "resiliparse", "all"] = "decant"
    """Decant's own extractor, FineWeb's, DCLM's, or all visible text as in a WET file."""

    format: Format = "text"
    """A block a line, or Markdown with its headings, lists, tables and code."""

    threshold: float = Field(DEFAULT_THRESHOLD, ge=0, le=1)
    """How sure Decant's extractor must be to keep a block. Higher is cleaner, lower is more complete."""

    max_bytes: int = Field(32 << 20, gt=0, le=MAX_PAGE_BYTES)
    """Larger pages are removed unread. Common Crawl cuts pages at 5 MiB."""

    @model_validator(mode="after")
    def _engine_takes_options(self) -> Self:
        if self.engine != "decant" and self.threshold != DEFAULT_THRESHOLD:
            raise ValueError(f"threshold belongs to engine=decant, and would do nothing with engine={self.engine}")
        if self.engine == "resiliparse" and self.format == "markdown":
            raise ValueError("resiliparse writes no Markdown; use format=text or another engine")
        return self

    def columns_set(self) -> dict[str, pa.DataType]:
        return {"text": pa.string()}

    def prepare(self) -> Provenance:
        if self.engine not in _PEERS:
            return {}
        try:
            import_module(self.engine)
        except ImportError:
            raise missing_extra(f"extract.engine={self.engine}", self.engine) from None
        return {"engine": {"source": f"{self.engine} {version(self.engine)}"}}

    def apply(self, batch: pa.Table) -> Outcome:
        if columns.HTML not in batch.column_names:
            return Outcome(batch=batch)
        pages = batch[columns.HTML]
        is_page = pages.is_valid()
        sizes = pc.binary_length(pages).fill_null(0).to_numpy()
        too_large = sizes > self.max_bytes
        if too_large.any():
            pages = pc.if_else(too_large, None, pages)
        text = self._texts(pages, batch[columns.CHARSET] if columns.CHARSET in batch.column_names else None)
        empty = pc.and_(is_page, pc.equal(pc.binary_length(text), 0)).to_numpy(zero_copy_only=False)
        text = pc.if_else(is_page, text, batch["text"].cast(text.type) if "text" in batch.column_names else None)
        return Outcome(
            batch=columns.with_text(columns.without(columns.without(batch, columns.HTML), columns.CHARSET), text),
            reason=reasons(["too_large", "empty"], np.select([too_large, empty], [0, 1], -1)),
            value=np.where(too_large, sizes, np.nan),
            limit=np.where(too_large, self.max_bytes, np.nan),
        )

    def _texts(self, pages: pa.ChunkedArray, charsets: pa.ChunkedArray | None) -> pa.Array:
        if self.engine in _PEERS:
            from decant.extraction.peers import extract_with_peer

            return extract_with_peer(self.engine, pages, charsets, self.format)
        from decant.extraction.extractor import extract_column

        threshold = 0 if self.engine == "all" else self.threshold
        return extract_column(pages, charsets, format=self.format, threshold=threshold)
