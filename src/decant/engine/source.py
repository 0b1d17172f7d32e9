"""A task's input as batches that know their place."""

from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np
import pyarrow as pa
from xxhash import xxh3_64_intdigest

from decant.engine.executors.trail import Spot, Trail
from decant.engine.journal import Journal
from decant.engine.plan import Task
from decant.engine.summary import Summary
from decant.formats.blocks import BlockReader, write_blocks
from decant.formats.columns import OFFSET, PIECE, PLACE
from decant.formats.inputs import END, InputFile, Piece
from decant.formats.reading import ReadOptions, ReadReport, read
from decant.recipes.recipe import READ

SPOOL_COMPRESSION = "lz4"


def read_task(task: Task, options: ReadOptions, summary: Summary, trail: Trail) -> Iterator[pa.Table]:
    if task.spooled:
        with BlockReader(task.spooled) as blocks:
            yield from blocks
        return
    before = 0
    for index, piece in enumerate(task.pieces):
        report = ReadReport()
        for batch in _read_piece(piece, index, options, report, trail):
            yield _placed(batch, index, piece.file)
            trail.reached((before + piece.size * _share_read(piece, batch)) / max(task.size, 1))
        piece.file.check_unchanged()
        before += piece.size
        summary.skipped.update(report.skipped)
        summary.damage += report.damage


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


def _read_piece(piece: Piece, index: int, options: ReadOptions, report: ReadReport, trail: Trail) -> Iterator[pa.Table]:
    batches, last = read(piece, options, report), piece.start
    for number in count():
        # A reader cannot go row by row, so the second crash at a batch ends the piece.
        spot = Spot(READ, index, number)
        spot = spot._replace(alone=spot in trail.crashes)
        if spot in trail.crashes:
            report.damage.append(f"{piece.file.name}: the reader crashes after offset {last}; the rest is left out.")
            return
        with trail.at(spot):
            batch = next(batches, None)
        if batch is None:
            return
        last = batch[OFFSET][-1].as_py() if len(batch) else last
        yield batch


def _share_read(piece: Piece, batch: pa.Table) -> float:
    """For the progress bar. A small file's offsets may count rows, so it counts only when it is done."""
    if not len(batch) or (piece.stop == END and piece.file.size_known):
        return 0
    length = piece.size if piece.stop == END else piece.stop - piece.start
    return min((batch[OFFSET][-1].as_py() - piece.start) / max(length, 1), 0.99)


def _placed(batch: pa.Table, piece: int, file: InputFile) -> pa.Table:
    # The name's hash spreads the files over the range; steps mix in their seed before they compare places.
    start = np.uint64(xxh3_64_intdigest(file.name.encode(errors="backslashreplace")))
    places = np.asarray(batch[OFFSET]).astype(np.uint64) + start
    pieces = np.full(len(batch), piece, np.int32)
    return batch.append_column(PIECE, pa.array(pieces)).append_column(PLACE, pa.array(places))
