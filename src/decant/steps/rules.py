"""Filters as data: a table of reasons, each with a rule that compares a metric with a limit."""

import math
import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa
from pydantic import field_validator, model_validator
from xxhash import xxh3_64_hexdigest

from decant.errors import UsageError
from decant.formats.columns import METRIC
from decant.steps.base import LocalStep, Outcome, reasons
from decant.text.metrics import ENGLISH_STOP_WORDS, find_metric, measure

__all__ = ["ENGLISH_STOP_WORDS", "Rule", "Rules"]

OWN = "own"  # in place of a limit: that of the document's language
_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_RULE = re.compile(r"(\w+)\s*([<>]=?)\s*(\S+)")
# Cheap once words and lines are split. A step that counts n-grams leaves them for gopher_quality.
FOR_LATER = (
    *("real_words", "mean_word_length", "alphabetic_words", "stop_words"),
    *("hashes_per_word", "ellipses_per_word", "bullet_lines", "ellipsis_lines"),
)

Measured = dict[str, np.ndarray]


@dataclass(frozen=True)
class Rule:
    """Removes a document when it is true."""

    metric: str
    comparison: str
    limit: float  # NaN for `OWN`

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (parts := _RULE.fullmatch(text.strip())):
            raise UsageError(f"'{text}' is no rule. Write a metric, one of < <= > >= and a number: real_words < 50.")
        find_metric(parts[1])
        try:
            limit = float(parts[3])
        except ValueError:
            limit = math.nan
        if not math.isfinite(limit) and parts[3].lower() != OWN:
            raise UsageError(f"The limit in the rule '{text}' must be a number, such as 50 or 0.25.")
        return cls(parts[1], parts[2], limit)

    @property
    def is_own(self) -> bool:
        return math.isnan(self.limit)

    def __str__(self) -> str:
        limit = OWN if self.is_own else str(self.limit).removesuffix(".0")
        return f"{self.metric} {self.comparison} {limit}"

    def removes(self, values: np.ndarray) -> np.ndarray:
        return _COMPARISONS[self.comparison](values, self.limit)


class Rules(LocalStep):
    """Remove a document for the first rule that is true of it."""

    for_later: ClassVar[tuple[str, ...]] = FOR_LATER

    rules: dict[str, str]
    """For each reason, in order, a rule such as `real_words < 50`."""
    stop_words: tuple[str, ...] = ENGLISH_STOP_WORDS
    """The words that the metric `stop_words` looks for. Case matters."""

    @field_validator("rules")
    @classmethod
    def _check_rules(cls, rules: dict[str, str]) -> dict[str, str]:
        parsed = {reason: Rule.parse(text) for reason, text in rules.items()}
        for rule in parsed.values():
            cls.check_rule(rule)
        return {reason: str(rule) for reason, rule in parsed.items()}

    @model_validator(mode="after")
    def _check_enough_stop_words(self) -> Self:
        most = len(set(self.stop_words))
        is_own = not most and not type(self).model_fields["stop_words"].default
        for rule in map(Rule.parse, self.rules.values()):
            if rule.metric == "stop_words" and not is_own and rule.removes(np.arange(most + 1)).all():
                raise UsageError(f"The rule '{rule}' would remove every document: stop_words lists {most} different.")
        return self

    @classmethod
    def check_rule(cls, rule: Rule) -> None:
        if rule.is_own:
            raise UsageError(f"The limit in the rule '{rule}' must be a number. '{OWN}' needs use: language_rules.")

    def apply(self, batch: pa.Table) -> Outcome:
        batch, measured = self._with_metrics(batch, lambda names: measure(batch["text"], names, self.stop_words))
        return self._judge(batch, measured, {}, {})

    def _judge(
        self,
        batch: pa.Table,
        measured: Measured,
        own: Mapping[tuple[str, str], np.ndarray],
        unfit: Mapping[str, np.ndarray],
    ) -> Outcome:
        """`own` has each row's limits, by metric and comparison. `unfit` has the rows to remove unjudged, by reason."""
        measures: dict[str, tuple[np.ndarray, Any]] = {}
        codes = np.full(len(batch), -1)
        value, limit = np.full((2, len(batch)), np.nan)
        for code, rows in enumerate(unfit.values(), len(self.rules)):
            codes[rows] = code
        undecided = codes < 0
        for code, (reason, rule) in enumerate(zip(self.rules, _parsed(*self.rules.values()), strict=True)):
            values, limits = measured[rule.metric], own[rule.metric, rule.comparison] if rule.is_own else rule.limit
            measures[reason] = values, limits
            (removed,) = (_COMPARISONS[rule.comparison](values, limits) & undecided).nonzero()
            if len(removed):
                codes[removed], value[removed], undecided[removed] = code, values[removed], False
                limit[removed] = limits[removed] if isinstance(limits, np.ndarray) else limits
        why = reasons([*self.rules, *unfit], codes)
        return Outcome(batch=batch, reason=why, value=value, limit=limit, measures=measures)

    def _with_metrics(self, batch: pa.Table, measuring: Callable[[list[str]], Measured]) -> tuple[pa.Table, Measured]:
        """What earlier steps have not measured joins the batch as one column, whose name lists the metrics."""
        prefix = METRIC + xxh3_64_hexdigest(repr(self._variant()).encode())
        known: Measured = {}
        for column in batch.column_names:
            if column.startswith(prefix):
                names = column.split()[1:]
                rows = np.asarray(batch[column].combine_chunks().flatten()).reshape(-1, len(names))
                known |= zip(names, rows.T, strict=True)
        names = [rule.metric for rule in _parsed(*self.rules.values()) if rule.metric not in known]
        if any("gram_" in name for name in names):
            names += [name for name in self.for_later if name not in known]
        if not names:
            return batch, known
        new = measuring(list(dict.fromkeys(names)))
        rows = pa.FixedSizeListArray.from_arrays(pa.array(np.stack([*new.values()], axis=1).ravel()), len(new))
        return batch.append_column(" ".join([prefix, *new]), rows), known | new

    def _variant(self) -> object:
        """Steps that differ in this measure in different ways, and share no metrics."""
        return self.stop_words


@lru_cache(maxsize=1 << 8)
def _parsed(*rules: str) -> tuple[Rule, ...]:
    return tuple(map(Rule.parse, rules))
