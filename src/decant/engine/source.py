"""A task's input as batches that know their place."""

from collections.abc import Iterator, Sequence
from itertools import count, groupby
from typing import Any

import numpy as np
import pyarrow as pa
from xxhash import xxh3_64_intdigest

from decant.engine.executors.trail import Spot, Trail
from decant.engine.journal import Journal
from decant.engine.plan import Task
from decant.engine.summary import Summary
from decant.formats.blocks import BlockReader, write_blocks
from decant.formats.columns import OFFSET, PIECE, PLACE, with_column
from decant.formats.inputs import END, Piece
from decant.formats.listing import is_loose
from decant.formats.piles import Pile
from decant.formats.reading import ReadOptions, ReadReport, read_together
from decant.recipes.recipe import READ

SPOOL_COMPRESSION = "lz4"
_SMALL_BATCH_BYTES = 1 << 20


def read_task(task: Task, options: ReadOptions, summary: Summary, trail: Trail) -> Iterator[pa.Table]:
    if task.spooled:
        with BlockReader(task.spooled) as blocks:
            yield from blocks
        return
    yield from joined(_read_pieces(task, options, summary, trail), _SMALL_BATCH_BYTES)


def spool_stream(
    options: ReadOptions, journal: Journal, part_bytes: int, number: int, task: Task, trail: Trail
) -> dict[str, Any]:
    """Read a file that cannot be cut, and leave it as parts that many workers can take."""
    summary, parts = Summary(), 0
    with summary.steps[READ].timed():
        batches = read_task(task, options, summary, trail)
        batch = next(batches, None)
        while batch is not None:
            with write_blocks(journal.documents(number, parts), SPOOL_COMPRESSION) as part:
                room = part_bytes
                while batch is not None and room > 0:
                    part.write(batch)
                    room -= batch.nbytes
                    batch = next(batches, None)
            parts += 1
    return {"summary": summary.as_json(), "parts": parts}


def _read_pieces(task: Task, options: ReadOptions, summary: Summary, trail: Trail) -> Iterator[pa.Table]:
    # The name's hash spreads the files over the range; steps mix in their seed before they compare places.
    names = (piece.file.name.encode(errors="backslashreplace") for piece in task.pieces)
    starts = np.fromiter(map(xxh3_64_intdigest, names), np.uint64)
    before = np.cumsum([0, *(piece.size for piece in task.pieces)])
    first = 0
    for pieces in _groups(task.pieces):
        report = ReadReport()
        for batch in _read_group(pieces, first, options, report, trail):
            indices = np.asarray(batch[PIECE]) + np.int32(first)
            places = np.asarray(batch[OFFSET]).astype(np.uint64) + starts[indices]
            yield with_column(batch, PIECE, pa.array(indices)).append_column(PLACE, pa.array(places))
            last = task.pieces[indices[-1]]
            trail.reached(float(before[indices[-1]] + last.size * _share_read(last, batch)) / max(task.size, 1))
        for piece in pieces:
            piece.file.check_unchanged()
        first += len(pieces)
        summary.skipped.update(report.skipped)
        summary.damage += report.damage


def _groups(pieces: Sequence[Piece]) -> Iterator[list[Piece]]:
    """Pages and texts are read together, and any other piece alone."""
    for together, run in groupby(pieces, lambda piece: is_loose(piece.file.name)):
        group = list(run)
        yield from [group] if together else ([piece] for piece in group)


def _read_group(
    pieces: list[Piece], first: int, options: ReadOptions, report: ReadReport, trail: Trail
) -> Iterator[pa.Table]:
    batches, name, last = filter(len, read_together(pieces, options, report)), pieces[0].file.name, pieces[0].start
    for number in count():
        # A reader cannot go row by row, so the second crash at a batch ends the group.
        spot = Spot(READ, first, number)
        spot = spot._replace(alone=spot in trail.crashes)
        if spot in trail.crashes:
            rest = "the rest" if len(pieces) == 1 else f"the rest, up to {pieces[-1].file.name},"
            report.damage.append(f"{name}: the reader crashes after offset {last}; {rest} is left out.")
            return
        with trail.at(spot):
            batch = next(batches, None)
        if batch is None:
            return
        name, last = pieces[batch[PIECE][-1].as_py()].file.name, batch[OFFSET][-1].as_py()
        yield batch


def joined(batches: Iterator[pa.Table], capacity: int) -> Iterator[pa.Table]:
    """A step takes about as long for one row as for a hundred, so small batches of the same columns go together."""
    pile = Pile(capacity)
    for batch in batches:
        is_small = batch.get_total_buffer_size() < capacity
        if pile.tables and not (is_small and batch.schema == pile.tables[0].schema):
            yield pile.take()
        if not is_small:
            yield batch
        elif pile.add(batch):
            yield pile.take()
    if pile.tables:
        yield pile.take()


def _share_read(piece: Piece, batch: pa.Table) -> float:
    """For the progress bar. A small file's offsets may count rows, so it counts only when it is done."""
    if piece.stop == END and piece.file.size_known:
        return 0
    length = piece.size if piece.stop == END else piece.stop - piece.start
    return min((batch[OFFSET][-1].as_py() - piece.start) / max(length, 1), 0.99)
