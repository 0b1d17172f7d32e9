"""Filters as data: a table of reasons, each with a rule that compares a metric with a limit."""

import math
import operator
import re
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
from pydantic import field_validator, model_validator
from xxhash import xxh3_64_hexdigest

from decant.errors import UsageError
from decant.formats.columns import METRIC, with_column
from decant.steps.base import LocalStep, Outcome, reasons
from decant.text.metrics import ENGLISH_STOP_WORDS, find_metric, measure

__all__ = ["ENGLISH_STOP_WORDS", "Rule", "Rules"]

_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_RULE = re.compile(r"(\w+)\s*([<>]=?)\s*(\S+)")
# Nearly free once the words are split. A step that counts n-grams leaves them for gopher_quality.
_WORD_TOTALS = (
    *("real_words", "mean_word_length", "alphabetic_words"),
    *("hashes_per_word", "ellipses_per_word", "stop_words"),
)


@dataclass(frozen=True)
class Rule:
    """Removes a document when it is true."""

    metric: str
    comparison: str
    limit: float

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (parts := _RULE.fullmatch(text.strip())):
            raise UsageError(f"'{text}' is no rule. Write a metric, one of < <= > >= and a number: real_words < 50.")
        find_metric(parts[1])
        try:
            limit = float(parts[3])
        except ValueError:
            limit = math.nan
        if not math.isfinite(limit):
            raise UsageError(f"The limit in the rule '{text}' must be a number, such as 50 or 0.25.")
        return cls(parts[1], parts[2], limit)

    def __str__(self) -> str:
        return f"{self.metric} {self.comparison} {str(self.limit).removesuffix('.0')}"

    def removes(self, values: np.ndarray) -> np.ndarray:
        return _COMPARISONS[self.comparison](values, self.limit)


class Rules(LocalStep):
    """Remove a document for the first rule that is true of it."""

    rules: dict[str, str]
    """For each reason, in order, a rule such as `real_words < 50`."""
    stop_words: tuple[str, ...] = ENGLISH_STOP_WORDS
    """The words that the metric `stop_words` looks for. Case matters."""

    @field_validator("rules")
    @classmethod
    def _check_rules(cls, rules: dict[str, str]) -> dict[str, str]:
        return {reason: str(Rule.parse(text)) for reason, text in rules.items()}

    @model_validator(mode="after")
    def _check_enough_stop_words(self) -> Self:
        most = len(set(self.stop_words))
        for rule in map(Rule.parse, self.rules.values()):
            if rule.metric == "stop_words" and rule.removes(np.arange(most + 1)).all():
                raise UsageError(f"The rule '{rule}' would remove every document: stop_words lists {most} different.")
        return self

    def apply(self, batch: pa.Table) -> Outcome:
        rules = list(map(Rule.parse, self.rules.values()))
        batch = self._with_metrics(batch, [rule.metric for rule in rules])
        codes = np.full(len(batch), -1)
        value, limit = np.full((2, len(batch)), np.nan)
        measures = {}
        for code, (reason, rule) in enumerate(zip(self.rules, rules, strict=True)):
            measured = batch[self._column(rule.metric)].to_numpy()
            measures[reason] = measured, rule.limit
            removed = rule.removes(measured) & (codes < 0)
            codes[removed], value[removed], limit[removed] = code, measured[removed], rule.limit
        why = reasons(list(self.rules), codes)
        return Outcome(batch=batch, reason=why, value=value, limit=limit, measures=measures)

    def _with_metrics(self, batch: pa.Table, names: list[str]) -> pa.Table:
        if any("gram_" in name for name in names):
            names = [*names, *_WORD_TOTALS]
        present = batch.column_names
        missing = [name for name in names if self._column(name) not in present]
        for name, values in measure(batch["text"], missing, self.stop_words).items():
            batch = with_column(batch, self._column(name), pa.array(values))
        return batch

    def _column(self, metric: str) -> str:
        """Two steps with different stop words must not share that count."""
        return METRIC + metric + (xxh3_64_hexdigest(repr(self.stop_words).encode()) if metric == "stop_words" else "")
