import itertools
import json
import pickle
import random
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest

from decant.dedup import components, inbox, leaders, roster, shuffle, spill, verify
from decant.formats.columns import DOC, PLACE
from decant.steps.base import Job


class Run:
    """A global step driven as the engine drives it, with the cuts into tasks and batches in the test's hands."""

    def __init__(self, folder, step, rows, task_rows, batch_rows):
        rows = [{"text": row} if isinstance(row, str) else row for row in rows]
        filled = [{"id": str(n), "dump": "default", "url": None, "date": None} | row for n, row in enumerate(rows)]
        table = pa.Table.from_pylist(filled).append_column(PLACE, pa.array(np.arange(len(rows), dtype=np.uint64)))
        for name in ("url", "date"):
            table = table.set_column(table.column_names.index(name), name, table[name].cast(pa.string()))
        self.step, self.tasks, self.phases = step, [], {}
        for task, start in enumerate(range(0, len(table), task_rows)):
            part = table.slice(start, task_rows)
            part = part.append_column(DOC, pa.array(np.arange(len(part), dtype=np.uint64) + (task << 32)))
            self.tasks.append([part.slice(at, batch_rows) for at in range(0, len(part), batch_rows)])
        if len(self.tasks) > 1:
            self.tasks.append([])
        self.job = Job(scratch=folder / "work", artifacts=folder / "index", tasks=len(self.tasks))
        self.index = str(self.job.artifacts)
        step.prepare()
        for task, batches in enumerate(self.tasks):
            with step.emit(self.job, task) as emit:
                for batch in batches:
                    emit(batch)
        step.decide(self.job, Counter(table["dump"].to_pylist()), self._run_phase)
        self.rows = self.apply()

    def _run_phase(self, phase):
        assert phase.name not in self.phases
        self.phases[phase.name] = phase.tasks
        return json.loads(json.dumps([pickle.loads(pickle.dumps(phase.run))(task) for task in range(phase.tasks)]))

    def apply(self):
        rows = []
        for task, batches in enumerate(self.tasks):
            for outcome in self.step.apply(self.job, task, iter(batches)):
                table = outcome.batch
                for name in ("reason", "duplicate_of", "value"):
                    values = getattr(outcome, name)
                    table = table.append_column(name, pa.nulls(len(table)) if values is None else pa.array(values))
                rows += table.to_pylist()
        return rows

    def __getitem__(self, column):
        return [row[column] for row in self.rows]

    @property
    def kept(self):
        return [row["id"] for row in self.rows if row["reason"] is None]

    @property
    def removed(self):
        return {row["id"]: row["duplicate_of"] for row in self.rows if row["reason"] is not None}


@pytest.fixture
def dedup(tmp_path):
    numbers = itertools.count()

    def run(step, rows, task_rows=10**9, batch_rows=10**9, root=tmp_path):
        return Run(root / str(next(numbers)), step, rows, task_rows, batch_rows)

    return run


@pytest.fixture
def cramped(monkeypatch):
    """Limits so small that a hundred documents take every path that billions would."""
    for module, name, value in (
        (shuffle, "FAN", 3),
        (shuffle, "RUN_BYTES", 2000),
        (shuffle, "BLOCK_BYTES", 500),
        (shuffle, "PARTITION_BYTES", 6000),
        (shuffle, "KERNEL_ROWS", 0),
        (leaders, "CHUNK_BYTES", 1500),
        (verify, "MEMBERS_AT_ONCE", 2),
        (inbox, "PARTITION_ITEMS", 7),
        (roster, "GROUP_DOCUMENTS", 10),
        (components, "SCAN_NODES", 16),
        (components, "NARROW_NODES", 0),
        (spill, "MEMORY_BYTES", 0),
    ):
        monkeypatch.setattr(module, name, value)


class Prose:
    """Seeded texts of made-up words."""

    def __init__(self):
        self.random = random.Random(7)

    def word(self):
        return "".join(self.random.choices("abcdefghijklmnopqrstuvwxyz", k=7))

    def text(self, words=100):
        return " ".join(self.word() for _ in range(words))

    def edited(self, text, changes=1):
        words = text.split()
        for at in self.random.sample(range(len(words)), changes):
            words[at] = self.word()
        return " ".join(words)

    def families(self, count):
        """Texts of which most are a few edits away from an earlier one, so that many pairs are borderline."""
        texts = [self.text(60)]
        while len(texts) < count:
            fresh = self.random.random() < 0.2
            texts.append(self.text(60) if fresh else self.edited(self.random.choice(texts), self.random.randrange(4)))
        self.random.shuffle(texts)
        return texts

    @staticmethod
    def jaccard(one, other):
        left, right = ({tuple(w[at : at + 5]) for at in range(len(w) - 4)} for w in (one.split(), other.split()))
        return len(left & right) / len(left | right)


@pytest.fixture
def prose():
    return Prose()
