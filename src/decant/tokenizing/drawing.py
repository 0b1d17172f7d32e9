"""Tokenizes as much of a corpus as a budget needs.

Each document has a key, a hash of the seed and its place. The order of the keys is the shuffle, and the documents with
the least keys are a uniform sample. So only those under some bound are tokenized, and the bound is a matter of cost
alone: if it proves too low, another round takes the keys above it, and the output is the same.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from decant.dedup.ranks import shuffled
from decant.dedup.shuffle import Shuffle
from decant.engine.corpus import Corpus, read_texts
from decant.engine.executors.trail import Trail
from decant.engine.journal import Journal
from decant.engine.plan import Task, plan_tasks, task_bytes
from decant.engine.runner import Runner
from decant.engine.summary import Summary
from decant.formats.columns import PLACE
from decant.formats.piles import in_steps
from decant.recipes.recipe import Recipe
from decant.tokenizing.encoding import Encoding

KEY, TOKENS = "key", "tokens"
ALL_KEYS = 1 << 64
# The first guess, which is low for Parquet and JSONL: a second round costs more than a sample that is too large.
TOKENS_PER_STORED_BYTE = 0.1
MARGIN = 1.25
SMALL_SAMPLE = 0.5  # of the tokens, by that guess
SPARE_TOKENS = 1 << 20  # for the luck of a small draw
TASKS_PER_TRIAL, MAX_TRIALS = 12, 16


@dataclass(kw_only=True)
class Draw:
    """The documents with keys below `bound`, tokenized and sent into a shuffle."""

    shuffle: Shuffle
    writers: int = 0
    bound: int = 0
    tokens: int = 0
    longest: int = 0  # document
    without_text: int = 0
    damage: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Round:
    recipe: Recipe
    encoding: Encoding
    seed: int
    least: int
    bound: int

    def send(self, shuffle: Shuffle, first_writer: int, number: int, task: Task, trail: Trail) -> dict[str, Any]:
        with shuffle.writer(first_writer + number) as send:
            return self.tokenize(send, number, task, trail)

    def tokenize(self, send: Callable[[pa.Table], object], _: int, task: Task, trail: Trail) -> dict[str, Any]:
        summary, counts = Summary(), Counter(tokens=0, longest=0, without_text=0)
        for records in self._records(read_texts(self.recipe, task, summary, counts, trail, self._drawn), counts):
            lengths = token_lengths(records, self.encoding.dtype)
            counts["tokens"] += int(lengths.sum())
            counts["longest"] = max(counts["longest"], int(lengths.max()))
            send(records)
        return {"damage": summary.damage, **counts}

    def _drawn(self, batch: pa.Table) -> pa.Table:
        keys = shuffled(batch[PLACE], self.seed)
        wanted = (keys >= np.uint64(self.least)) & (keys <= np.uint64(self.bound - 1))
        return batch if wanted.all() else batch.filter(wanted)

    def _records(self, batches: Iterator[pa.Table], counts: Counter[str]) -> Iterator[pa.Table]:
        for batch in batches:
            texts = batch.select(["text", PLACE])
            if not pc.all(filled := pc.greater(pc.binary_length(texts["text"]).fill_null(0), 0)).as_py():
                texts = texts.filter(filled)
            counts["without_text"] += len(batch) - len(texts)
            for part in in_steps(texts):
                yield pa.table({KEY: shuffled(part[PLACE], self.seed), TOKENS: self.encoding.encode(part["text"])})
            pa.default_memory_pool().release_unused()  # or the pages kept for reuse would outweigh all the rest


def token_lengths(records: pa.Table, dtype: np.dtype) -> np.ndarray:
    return np.asarray(pc.binary_length(records[TOKENS])) // dtype.itemsize


def draw(corpus: Corpus, encoding: Encoding, seed: int, needed: int | None, runner: Runner, work: Path) -> Draw:
    """At least `needed` tokens, or all that there are."""
    summary, drawn = Summary(), Draw(shuffle=Shuffle(work / "shuffled", KEY))
    if needed and needed < SMALL_SAMPLE * TOKENS_PER_STORED_BYTE * sum(file.size for file in corpus.files):
        # Reading is most of the work, so spooling long streams for other workers would only fill the disk.
        tasks = plan_tasks(corpus.files, task_bytes(corpus.files, corpus.recipe.steps))
    else:
        tasks = runner.input_tasks(corpus.files, corpus.recipe, summary, work)
    sizes, between = [task.size for task in tasks], partial(_Round, corpus.recipe, encoding, seed)
    bound = _first_bound(needed, tasks, between, runner, work) if needed else ALL_KEYS
    for number in count(1):
        send = partial(between(drawn.bound, bound).send, drawn.shuffle, drawn.writers)
        title = f"tokenize {work.name}" + (f", round {number}" if number > 1 else "")
        drawn.damage = list(summary.damage)
        for result in runner.run(Journal(work / f"round-{number}"), title, send, tasks, sizes):
            drawn.tokens += result["tokens"]
            drawn.longest = max(drawn.longest, result["longest"])
            drawn.without_text += result["without_text"]
            drawn.damage += result["damage"]
        drawn.writers, drawn.bound = drawn.writers + len(tasks), bound
        # The validation split ends with a whole document, which may reach that far into the rest.
        if not needed or drawn.tokens >= needed + drawn.longest or bound == ALL_KEYS:
            break
        bound = _bound_for(needed + drawn.longest, drawn.tokens * ALL_KEYS / bound)
    return drawn


def _first_bound(
    needed: int, tasks: Sequence[Task], between: Callable[[int, int], _Round], runner: Runner, work: Path
) -> int:
    """From the size of the input and, if that is large, from a trial on a spread of its tasks."""
    size = sum(task.size for task in tasks)
    bound = _bound_for(needed, size * TOKENS_PER_STORED_BYTE)
    if not (trials := min(len(tasks) // TASKS_PER_TRIAL, MAX_TRIALS)):
        return bound
    tried = [tasks[len(tasks) * (2 * number + 1) // (2 * trials)] for number in range(trials)]
    sizes = [task.size for task in tried]
    trial = partial(between(0, bound).tokenize, len)
    results = runner.run(Journal(work / "trial"), f"estimate {work.name}", trial, tried, sizes)
    found = sum(result["tokens"] for result in results)
    return _bound_for(needed, found * ALL_KEYS / bound * size / max(sum(sizes), 1)) if found else bound


def _bound_for(needed: int, expected: float) -> int:
    """The bound that should give the needed tokens, if the whole corpus has the expected ones."""
    return min(int(ALL_KEYS * (needed * MARGIN + SPARE_TOKENS) / max(expected, 1)) + 1, ALL_KEYS)
