"""Count each document's tokens."""

from typing import Annotated, Self

import pyarrow as pa
from pydantic import Field, field_validator

from decant.formats.columns import free_column, with_column
from decant.formats.downloads import Source, fetch, locate, provenance
from decant.formats.tokenizer import GPT2, open_tokenizer, tokenizer_source
from decant.steps.base import LocalStep, Outcome, Provenance

GPT_NEOX = "EleutherAI/gpt-neox-20b"
_OPTION = "token_count.tokenizer"


class TokenCount(LocalStep):
    """Add the exact number of tokens in the text, without an end token."""

    tokenizer: Source = GPT2
    """A name on the Hugging Face hub, a tokenizer.json, or a folder that holds one."""
    column: Annotated[str, Field(min_length=1)] = "token_count"
    """The column to write."""

    @field_validator("column")
    @classmethod
    def _overwrites_no_document(cls, column: str) -> str:
        return column if column == "token_count" else free_column(column)

    def embedded(self) -> Self:
        return self.model_copy(update={"tokenizer": GPT2}) if self.tokenizer == GPT_NEOX else self

    def columns_set(self) -> dict[str, pa.DataType]:
        return {self.column: pa.int64()}

    def prepare(self) -> Provenance:
        path = fetch(tokenizer_source(self.tokenizer), _OPTION)
        open_tokenizer(path)
        return {"tokenizer": provenance(self.tokenizer, path)}

    def apply(self, batch: pa.Table) -> Outcome:
        tokenizer = open_tokenizer(locate(tokenizer_source(self.tokenizer), _OPTION))
        counts = [group.counts for group in tokenizer.encode(batch["text"])]
        return Outcome(batch=with_column(batch, self.column, pa.chunked_array(counts, pa.int64()).combine_chunks()))
