"""JSON Lines files as tables, a block of whole lines at a time."""

import json
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from decant.formats.columns import INTERNAL, OFFSET, UNREADABLE, without
from decant.formats.cursor import UTF16_MARKS, text_chunks
from decant.formats.damage import MAX_RECORD_BYTES, ReadReport
from decant.formats.files import Piece, Source, byte_pieces, whole
from decant.formats.json_arrays import as_lines
from decant.formats.json_rows import BlockParser
from decant.formats.streams import CHUNK_BYTES, Chunk, codec_of

_BLOCK_BYTES = CHUNK_BYTES // 2
_BLOCKS_IN_HEAD = 4


def schemas(tables: Iterator[pa.Table]) -> Iterator[pa.Schema]:
    """Those of the first blocks that hold a row."""
    for number, table in enumerate(tables, 1):
        if UNREADABLE not in table.column_names or table[UNREADABLE].null_count:
            yield without(table, INTERNAL).schema
        if number == _BLOCKS_IN_HEAD:
            return


def split(source: Source, target_bytes: int) -> list[Piece]:
    file, cuts, plain = source.file, [0], codec_of(source) is None
    source.seek(0)
    plain = plain and not source.read(2).startswith(UTF16_MARKS)
    while plain and source.seek(cuts[-1] + target_bytes - 1) < file.size:
        while (line := source.readline(CHUNK_BYTES)) and not line.endswith(b"\n"):
            pass
        cuts.append(source.tell())
    return byte_pieces(file, [cut for cut in cuts if 0 < cut < file.size])


def tables(source: Source, piece: Piece, report: ReadReport) -> Iterator[pa.Table]:
    """A row's offset is where its line starts, once decompressed."""
    return _tables(text_chunks(source, piece.start, piece.stop), piece, report)


def array_tables(source: Source, piece: Piece, report: ReadReport) -> Iterator[pa.Table]:
    """Of a whole file that is a JSON array, or has objects that span lines."""
    return _tables(as_lines(text_chunks(source)), whole(piece.file), report)


def row_tables(rows: list[dict[str, Any]], _: Source, piece: Piece, report: ReadReport) -> Iterator[pa.Table]:
    """Of rows that are already parsed, with the types and offsets that they would have as JSON Lines."""
    return _tables((Chunk(f"{json.dumps(row)}\n".encode(), 0) for row in rows), whole(piece.file), report)


def _tables(stream: Iterator[Chunk], piece: Piece, report: ReadReport) -> Iterator[pa.Table]:
    parser = BlockParser(piece.file, report)
    for offset, block in _blocks(stream, piece, report):
        if isinstance(block, str):
            yield pa.table({OFFSET: [offset], UNREADABLE: [block]})
        else:
            yield from filter(len, parser.tables(block, offset))


def _blocks(stream: Iterator[Chunk], piece: Piece, report: ReadReport) -> Iterator[tuple[int, bytearray | str]]:
    """Whole lines, or the reason why one line is refused, and where they start."""
    start, held = piece.start, bytearray()
    refusing = False  # whether `held` starts within a line that is too long
    for data, member, damage in stream:
        held += data
        if not refusing and len(held) > MAX_RECORD_BYTES and held.find(b"\n", 0, MAX_RECORD_BYTES + 1) < 0:
            refusing = True
            yield start, "too_large"
        if refusing:
            end = held.find(b"\n") + 1
            refusing = not (end or damage)
            start, held = start + (end or len(held)), held[end or len(held) :]
        if (damage or len(held) >= _BLOCK_BYTES) and (end := held.rfind(b"\n") + 1):
            block, held = held, held[end:]
            del block[end:]
            yield start, block
            start += end
        if damage:
            report.damaged(piece.file, f"byte {member:,}", damage)
            if held.strip():
                yield start, held if held.rstrip().endswith(b"}") else "truncated_record"
            start, held = start + len(held), bytearray()
    if held:
        yield start, held
