"""Keep the documents of which a condition is true."""

from functools import lru_cache
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
import pyarrow as pa
from pydantic import PrivateAttr, field_validator

from decant.errors import unknown_name
from decant.formats.columns import INTERNAL, without
from decant.formats.schemas import conform, unify
from decant.steps.base import LocalStep, Outcome, reasons
from decant.text.urls import host_and_page, host_and_parents, is_subdomain

if TYPE_CHECKING:
    from decant.formats.conditions import Condition

FROM_URL = ("domain", "host")
_REASONS = ("excluded",)


class Where(LocalStep):
    """Keep the documents of which a condition in SQL is true."""

    needs_text: ClassVar[bool] = False

    condition: str
    """As in `domain = 'example.org' AND token_count > 500`."""

    _expected: pa.Schema = PrivateAttr(default_factory=lambda: pa.schema([]))

    @field_validator("condition")
    @classmethod
    def _check_condition(cls, condition: str) -> str:
        return _parsed(condition).text

    def columns(self) -> list[str]:
        """The names in the condition, in lower case."""
        return [name.lower() for name in _parsed(self.condition).columns]

    def expecting(self, schema: pa.Schema) -> Self:
        """This step, tried on these columns. Where a batch lacks one of them, or one of its fields, that is null."""
        step = self.model_copy()
        step._expected = pa.schema(field for field in schema if field.name.lower() in self.columns())
        step.apply(schema.empty_table())
        return step

    def apply(self, batch: pa.Table) -> Outcome:
        holds = _parsed(self.condition).holds(self._named_columns(without(batch, INTERNAL)))
        return Outcome(batch=batch, reason=reasons(_REASONS, np.where(holds, -1, 0)))

    def _named_columns(self, batch: pa.Table) -> pa.Table:
        condition, wanted = _parsed(self.condition), self.columns()
        schema = unify([self._expected, pa.schema(field for field in batch.schema if field.name.lower() in wanted)])
        columns = dict(zip(schema.names, conform(batch, schema).columns, strict=True))
        table = pa.table(columns | {INTERNAL: pa.nulls(len(batch))})  # a condition may name no column at all
        for name in condition.columns:
            if name.lower() in map(str.lower, table.column_names):
                continue
            if name.lower() not in FROM_URL:
                unknown = unknown_name("column", name, dict.fromkeys([*batch.column_names, *FROM_URL]))
                raise condition.refusal(f"{unknown} A string goes in single quotes.")
            table = table.append_column(name, from_urls(name.lower(), batch["url"]))
        if "text" in table.column_names and table["text"].null_count:
            raise condition.refusal("It needs text, but the input holds HTML pages. Let 'extract' run before it.")
        return table


def from_urls(name: str, urls: pa.ChunkedArray) -> pa.Array:
    hosts = [host_and_page(url)[0] if url else None for url in urls.to_pylist()]
    return pa.array(hosts if name == "host" else [host and _registered(host) for host in hosts], pa.string())


def _registered(host: str) -> str:
    return next(name for name in host_and_parents(host) if not is_subdomain(name))


@lru_cache(maxsize=64)
def _parsed(condition: str) -> "Condition":
    from decant.formats.conditions import Condition

    return Condition(condition)
