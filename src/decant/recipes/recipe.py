"""A recipe with every option resolved."""

import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, PositiveInt, field_validator

from decant.formats.reading import ReadOptions
from decant.recipes.options import describe_step
from decant.steps.base import Provenance, Step
from decant.steps.user import Function, code_provenance, is_users

READ = "read"  # the ledger's step for rows that could not be read as documents
_SUFFIXES = {"": 1, "k": 10**3, "m": 10**6, "b": 10**9, "g": 10**9, "t": 10**12}


def parse_tokens(text: str) -> int:
    if not (parts := re.fullmatch(r"(\d[\d_]*(?:\.\d+)?|\.\d+)(e\d\d?)? ?([kmbgt]?)t?", text.strip().lower())):
        raise ValueError("write a number of tokens such as 500M, 1.5B or 2T")
    return round(Decimal(parts[1] + (parts[2] or "")) * _SUFFIXES[parts[3]])


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True, defer_build=True)


class InputOptions(_Section):
    dump: str | None = None
    text_column: str | None = None
    escapes: bool | None = None
    cc_base: str | None = None
    files: PositiveInt | None = None
    tokens: PositiveInt | None = None
    seed: int = 0

    @field_validator("tokens", mode="before")
    @classmethod
    def _expand_suffix(cls, value: object) -> object:
        return parse_tokens(value) if isinstance(value, str) else value

    def reading(self) -> ReadOptions:
        return ReadOptions(dump=self.dump, text_column=self.text_column, escapes=self.escapes)


class OutputOptions(_Section):
    folders: Literal["dump", "input", "language"] = "dump"


@dataclass(frozen=True, kw_only=True)
class Recipe:
    name: str
    description: str
    input: InputOptions
    output: OutputOptions
    written: dict[str, Step]  # the steps as the user knows them
    embedded: bool

    @property
    def steps(self) -> dict[str, Step]:
        """The steps that run."""
        return {name: part for written, step in self.written.items() for name, part in step.expand(written).items()}

    def as_document(self) -> dict[str, Any]:
        """The content of a recipe file that gives this recipe."""
        return {
            "description": self.description,
            # Runs that were made before this option must still be the same run.
            "input": self.input.model_dump(exclude={"escapes"} if self.input.escapes is None else None),
            "output": self.output.model_dump(),
            "steps": {name: describe_step(name, step) for name, step in self.written.items()},
        }

    def prepare(self) -> dict[str, Provenance]:
        """Fetch and check every model and list, and say what each step stands on."""
        prepared = {name: step.prepare() | _users_code(step) for name, step in self.written.items()}
        return {name: provenance for name, provenance in prepared.items() if provenance}


def _users_code(step: Step) -> Provenance:
    return code_provenance(step.function if isinstance(step, Function) else type(step)) if is_users(step) else {}
