"""JSON Lines files as tables, a block of whole lines at a time."""

import codecs
from collections.abc import Iterator

import pyarrow as pa

from decant.formats.columns import INTERNAL, OFFSET, UNREADABLE, without
from decant.formats.damage import MAX_RECORD_BYTES, ReadReport
from decant.formats.inputs import InputFile, Piece, byte_pieces
from decant.formats.json_rows import BlockParser
from decant.formats.streams import CHUNK_BYTES, chunks, codec_of

_BLOCKS_IN_HEAD = 4


def schemas(file: InputFile) -> Iterator[pa.Schema]:
    """Those of the first blocks that hold a row."""
    for number, table in enumerate(tables(Piece(file, 0, file.size, file.size), ReadReport()), 1):
        if UNREADABLE not in table.column_names or table[UNREADABLE].null_count:
            yield without(table, INTERNAL).schema
        if number == _BLOCKS_IN_HEAD:
            return


def split(file: InputFile, target_bytes: int) -> list[Piece]:
    cuts = [0]
    with file.open() as source:
        while codec_of(source) is None and source.seek(cuts[-1] + target_bytes - 1) < file.size:
            while (line := source.readline(CHUNK_BYTES)) and not line.endswith(b"\n"):
                pass
            cuts.append(source.tell())
    return byte_pieces(file, [cut for cut in cuts if 0 < cut < file.size])


def tables(piece: Piece, report: ReadReport) -> Iterator[pa.Table]:
    """A row's offset is where its line starts, once decompressed."""
    parser = BlockParser(piece.file, report)
    for offset, block in _blocks(piece, report):
        if isinstance(block, str):
            yield pa.table({OFFSET: [offset], UNREADABLE: [block]})
        elif len(table := parser.parse(block, offset)):
            yield table


def _blocks(piece: Piece, report: ReadReport) -> Iterator[tuple[int, bytes | str]]:
    """Whole lines, or the reason why one line is refused, and where they start."""
    start = piece.start
    held: list[bytes | memoryview] = []
    size = unfinished = 0  # bytes from `start` on, and those of them after the last line end
    for data, member, damage in chunks(piece.file, piece.start, piece.stop):
        if unfinished + (first := data.find(b"\n") + 1 or len(data)) > MAX_RECORD_BYTES:
            if size > unfinished:
                yield start, b"".join(held)[: size - unfinished]
            start, held, size = start + size - unfinished, [], unfinished + first
            unfinished = size
            if data[first - 1 : first] != b"\n" and not damage:
                continue
            yield start, "too_large"
            start, data, size, unfinished = start + size, data[first:], 0, 0
        if not start and not size and data.startswith(codecs.BOM_UTF8):
            start, data = len(codecs.BOM_UTF8), data[len(codecs.BOM_UTF8) :]
        whole = data.rfind(b"\n") + 1
        size += len(data)
        unfinished = len(data) - whole if whole else unfinished + len(data)
        if damage:
            report.damaged(piece.file, f"byte {member:,}", damage)
            block = b"".join([*held, data])
            finished = block.rstrip().endswith(b"}") or not block[size - unfinished :].strip()
            yield start, block if finished else block[: size - unfinished]
            if not finished:
                yield start + size - unfinished, "truncated_record"
            start, held, size, unfinished = start + size, [], 0, 0
        elif whole and size >= CHUNK_BYTES // 2:
            yield start, b"".join([*held, memoryview(data)[:whole]])
            start, held, size = start + size - unfinished, [data[whole:]], unfinished
        else:
            held.append(data)
    if size:
        yield start, "too_large" if unfinished > MAX_RECORD_BYTES else b"".join(held)
