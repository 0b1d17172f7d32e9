"""What happened, in a form that tasks return and the driver adds up."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Self

WRITE = "write"
MAX_DAMAGE_LISTED = 1000


@dataclass(kw_only=True)
class StepSummary:
    documents: int = 0  # that reached the step
    removed: Counter[str] = field(default_factory=Counter)  # by reason
    added: int = 0  # extra copies of kept documents
    counts: Counter[str] = field(default_factory=Counter)  # the step's own, such as tokens
    cpu_seconds: float = 0.0

    @contextmanager
    def timed(self) -> Iterator[None]:
        start = time.process_time()
        yield
        self.cpu_seconds += time.process_time() - start

    def add(self, other: Mapping[str, Any]) -> None:
        self.documents += other["documents"]
        self.removed.update(other["removed"])
        self.added += other["added"]
        self.counts.update(other["counts"])
        self.cpu_seconds += other["cpu_seconds"]


@dataclass(kw_only=True)
class Summary:
    steps: dict[str, StepSummary] = field(default_factory=lambda: defaultdict(StepSummary))
    skipped: Counter[str] = field(default_factory=Counter)  # records that are not documents, by kind
    damage: list[str] = field(default_factory=list)

    def add(self, other: Mapping[str, Any]) -> Self:
        """Add what `as_json` gave."""
        for name, step in other["steps"].items():
            self.steps[name].add(step)
        self.skipped.update(other["skipped"])
        self.damage = (self.damage + other["damage"])[:MAX_DAMAGE_LISTED]
        return self

    def as_json(self) -> dict[str, Any]:
        steps = {name: vars(step) | {"removed": dict(step.removed.most_common())} for name, step in self.steps.items()}
        return {"steps": steps, "skipped": dict(self.skipped.most_common()), "damage": self.damage}

    @property
    def kept(self) -> int:
        return self.steps[WRITE].documents

    @property
    def removed(self) -> int:
        return sum(step.removed.total() for step in self.steps.values())

    @property
    def added(self) -> int:
        return sum(step.added for step in self.steps.values())
