"""Elections in which a document yields only to a survivor that it resembles.

A cluster's members are taken from the most preferred on. Each is compared with the survivors so far that share a key
with it, and yields to the first that is similar enough, or else survives. So a chain of small changes keeps a document
every few links, and the copies of each still collapse.

*Twins* have the same keys and sketch, and so the same fate. One stands for those that are read with it, which keeps a
million copies out of memory.
"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from decant.dedup.keys import key_matrix
from decant.dedup.leaders import Led, Values, leader_rows
from decant.dedup.signatures import Words
from decant.dedup.sketches import similarity
from decant.dedup.spill import spill_file, spilled_zeros
from decant.formats.piles import STEP_BYTES, gathered
from decant.kernels import helper, inline, kernel
from decant.text.column import Offsets
from decant.text.hashing import mix64

# A key that a whole template shares says little, and comparing with all its holders would take quadratic time.
SURVIVORS_PER_KEY = 4
MEMBERS_AT_ONCE = 4096  # between them, the files are mapped anew, which lets go of their pages
_LOW_HALF = np.uint64(0xFFFFFFFF)
_ROLL = np.dtype([("item", np.uint64), ("fingerprint", np.uint64), ("twin", np.int64)])


def checked_leaders(read: Callable[[], Iterator[pa.Table]], floor: float, folder: Path) -> Iterator[Led]:
    """Members of tier 0 are from an old index, and always survive."""
    with spill_file(folder) as key_file, spill_file(folder) as sketch_file, spill_file(folder) as roll_file:
        parts, count = [], 0
        for chunk in gathered(read(), STEP_BYTES):
            parts.append(_spill(chunk, count, key_file, sketch_file, roll_file))
            count += len(parts[-1])
        if not parts:
            return
        members = pa.concat_tables(parts).combine_chunks()
        del parts
        sketch_file.write(bytes(4))  # an empty file cannot be mapped
        leaders, found = _elect(members, key_file, sketch_file, floor, folder)
        sizes = np.bincount(leaders, members["twins"], len(members)).astype(np.int64)
        roll_file.seek(0)
        while len(roll := np.frombuffer(roll_file.read(MEMBERS_AT_ONCE * _ROLL.itemsize), _ROLL)):
            rows, alike = leaders[roll["twin"]], found[roll["twin"]]
            alike[np.isnan(alike) & (np.asarray(members["item"])[rows] != roll["item"])] = 1
            records = pa.table({name: roll[name] for name in ("item", "fingerprint")})
            yield Led(records, members, rows, sizes, alike.astype(np.float32))


def _spill(
    members: pa.Table, first: int, key_file: IO[bytes], sketch_file: IO[bytes], roll_file: IO[bytes]
) -> pa.Table:
    """The best of each set of twins, to be numbered from `first`, with its bulky columns moved to files."""
    sketches, keys = members["sketch"].combine_chunks(), key_matrix(members)
    lengths = np.asarray(sketches.value_lengths())
    sums = np.concatenate([np.zeros(1, np.uint64), np.cumsum(sketches.flatten(), dtype=np.uint64)])
    whole = np.diff(sums[np.concatenate([[0], np.cumsum(lengths)])])  # one more key, which only a text's copies share
    looks = keys @ np.arange(1, 2 * keys.shape[1], 2, dtype=np.uint64) + whole
    check = np.where(np.asarray(members["tier"]), looks, members["item"])  # tier 0 yields to no twin
    rows = leader_rows(members.append_column("check", pa.array(check)))
    best, twin, twins = np.unique(rows, return_inverse=True, return_counts=True)
    roll = np.rec.fromarrays([members["item"], members["fingerprint"], first + twin], _ROLL)
    roll_file.write(roll.tobytes())
    key_file.write(np.column_stack([keys[best], whole[best]]).astype(np.uint32).data)
    sketch_file.write(np.asarray(sketches.take(best).flatten()).data)
    slim = members.select(["key", "tier", "rank", "item", "id"]).take(best)
    return slim.append_column("length", pa.array(lengths[best])).append_column("twins", pa.array(twins))


def _elect(
    members: pa.Table, key_file: IO[bytes], sketch_file: IO[bytes], floor: float, folder: Path
) -> tuple[Offsets, NDArray[np.float64]]:
    """Each member's survivor, and its similarity to that, which is NaN if it survives itself."""
    clusters, tiers = np.array(members["key"]), np.array(members["tier"])
    order = np.lexsort((members["item"], members["rank"], tiers, clusters))
    ends = np.concatenate([[0], np.cumsum(members["length"])])
    slots, survivors = np.zeros(0, np.uint64), [np.zeros(0, np.int64)]
    leaders, compared, found = np.arange(len(order)), np.full(len(order), -1), np.full(len(order), np.nan)
    for start in range(0, len(order), MEMBERS_AT_ONCE):
        keys, sketches = _mapped(key_file).reshape(len(order), -1), _mapped(sketch_file)
        judge = partial(_judge, order, clusters, keys, sketches, ends, floor, compared, leaders, found)
        turns = np.arange(start, min(start + MEMBERS_AT_ONCE, len(order)))
        # The table grows with the survivors, of which a million copies have one. As tier 0, they enter it unjudged.
        if (needed := (sum(map(len, survivors)) + len(turns)) * keys.shape[1] * 3 // 2) >= len(slots):
            slots = spilled_zeros(1 << needed.bit_length(), np.uint64, folder)
            judge(np.concatenate(survivors), np.zeros_like(tiers), slots)
        judge(turns, tiers, slots)
        survivors.append(turns[leaders[order[turns]] == order[turns]])
    return leaders, found


def _mapped(file: IO[bytes]) -> Words:
    file.flush()
    return np.asarray(np.memmap(file, np.uint32, "r"))


@kernel
def _judge(
    order: Offsets,
    clusters: Values,
    keys: Words,
    sketches: Words,
    ends: Offsets,
    floor: float,
    compared: Offsets,
    leaders: Offsets,
    found: NDArray[np.float64],
    turns: Offsets,
    tiers: Values,
    slots: Values,
) -> None:
    """`slots` is a hash table from a cluster's keys to the turns of the survivors that have them."""
    for turn in turns:
        row, best = order[turn], turn
        for band in range(keys.shape[1] if tiers[row] else 0):
            slot, tag = _home(clusters[row], keys[row, band], len(slots))
            while slots[slot]:
                earlier = _holder(slots[slot], tag, order, clusters, keys, row, band)
                if 0 <= earlier < best and compared[earlier] != turn:
                    other, compared[earlier] = order[earlier], turn
                    alike = similarity(sketches, ends[row], ends[row + 1], ends[other], ends[other + 1])
                    if alike >= floor:
                        best, leaders[row], found[row] = earlier, other, alike
                slot = (slot + 1) & (len(slots) - 1)
        if best == turn:
            _enter_survivor(turn, order, clusters, keys, slots)


@helper
def _enter_survivor(turn: int, order: Offsets, clusters: Values, keys: Words, slots: Values) -> None:
    row = order[turn]
    for band in range(keys.shape[1]):
        slot, tag = _home(clusters[row], keys[row, band], len(slots))
        holders = 0
        while slots[slot]:
            holders += _holder(slots[slot], tag, order, clusters, keys, row, band) >= 0
            slot = (slot + 1) & (len(slots) - 1)
        if holders < SURVIVORS_PER_KEY:
            slots[slot] = tag | np.uint64(turn + 1)


@inline
def _home(cluster: np.uint64, key: np.uint32, slots: int) -> tuple[int, np.uint64]:
    """Where a key's entries start, and the high half that they bear."""
    mixed = mix64(cluster + np.uint64(key))
    return int(np.int64(mixed & np.uint64(slots - 1))), mixed & ~_LOW_HALF


@inline
def _holder(
    entry: np.uint64, tag: np.uint64, order: Offsets, clusters: Values, keys: Words, row: int, band: int
) -> int:
    """The turn of an entry's survivor, if it shares this key with `row`; otherwise -1."""
    if entry & ~_LOW_HALF != tag:
        return -1
    turn = int(np.int64(entry & _LOW_HALF)) - 1
    return turn if clusters[order[turn]] == clusters[row] and keys[order[turn], band] == keys[row, band] else -1
