"""How large Bloom filters must be, and which tasks share one. All of it follows from the input and the options."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

BLOCK_BYTES = 64
ROOMY_BYTES = 16 << 20  # no smaller filter is worth its false positives

_WORDS, _WORD_BITS = 8, 64
_COUNTS = np.arange(400)


@dataclass(frozen=True, kw_only=True)
class Shard:
    tasks: range
    blocks: int
    capacity: int  # keys


def plan_shards(keys: Sequence[int], most_in_a_document: int, false_positives: float, max_bytes: int) -> list[Shard]:
    """Runs of tasks whose keys fit one filter. A task that alone does not fit fills its filter more than once."""
    load = keys_per_block(false_positives)
    most_blocks = max(max_bytes // BLOCK_BYTES, math.ceil(most_in_a_document / load))
    firsts, totals = [0], [0]
    for task, count in enumerate(keys):
        if totals[-1] and totals[-1] + count > most_blocks * load:
            firsts.append(task)
            totals.append(0)
        totals[-1] += count
    sizes = [min(max(math.ceil(total / load), ROOMY_BYTES // BLOCK_BYTES), most_blocks) for total in totals]
    return [
        Shard(tasks=range(first, stop), blocks=blocks, capacity=math.ceil(blocks * load))
        for first, stop, blocks in zip(firsts, [*firsts[1:], len(keys)], sizes, strict=True)
    ]


def keys_per_block(false_positives: float) -> float:
    """The highest mean at which a full filter keeps to this rate. A block's number of keys is Poisson."""
    loads = np.arange(1, 513)[:, None] / 4
    log_factorials = np.log(np.maximum(_COUNTS, 1)).cumsum()
    chances = np.exp(_COUNTS * np.log(loads) - loads - log_factorials)
    rates = chances @ (1 - (1 - 1 / _WORD_BITS) ** _COUNTS) ** _WORDS
    return float(loads[rates <= false_positives].max())
