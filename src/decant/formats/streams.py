"""A file's bytes, decompressed by what they are, in bounded chunks, and past any damage."""

import bz2
import lzma
import sys
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, BinaryIO, NamedTuple

from isal import igzip_lib
from lz4.frame import LZ4FrameDecompressor

from decant.formats.damage import MAX_RECORD_BYTES

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

CHUNK_BYTES = 1 << 20
CUT = "the file ends in the middle of its compressed data"
CODEC_ERRORS: Any = (igzip_lib.IsalError, zstd.ZstdError, lzma.LZMAError, OSError, RuntimeError)

_STEP_BYTES = 64 << 10
_CAREFUL_STEP_BYTES = 16
_PROBE_BYTES = 4 << 10
_SKIPPABLE_FRAME = b"\x2a\x4d\x18"  # of zstd and lz4, after a byte from 0x50 to 0x5F
_DICTIONARY_FRAME = b"\x5d" + _SKIPPABLE_FRAME  # where a .warc.zst keeps its dictionary
_ANY_WINDOW: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 31}  # as `zstd --long=31` writes


@dataclass(frozen=True)
class Codec:
    name: str
    magic: bytes
    decompressor: Callable[..., Any]  # for one member, with the interface of `bz2.BZ2Decompressor`


GZIP = Codec("gzip", b"\x1f\x8b\x08", partial(igzip_lib.IgzipDecompressor, flag=igzip_lib.DECOMP_GZIP))
ZSTD = Codec("zstd", b"\x28\xb5\x2f\xfd", partial(zstd.ZstdDecompressor, options=_ANY_WINDOW))
_CODECS = (
    GZIP,
    ZSTD,
    Codec("lz4", b"\x04\x22\x4d\x18", LZ4FrameDecompressor),
    Codec("bzip2", b"BZh", bz2.BZ2Decompressor),
    Codec("xz", b"\xfd7zXZ\x00", lzma.LZMADecompressor),
)


class Chunk(NamedTuple):
    data: bytes
    member: int  # where its gzip member or its frame starts in the file
    damage: str | None = None  # why the member breaks off after this data


def codec_of(source: BinaryIO) -> Codec | None:
    source.seek(0)
    head = source.read(8)
    if head.startswith(_DICTIONARY_FRAME):
        return _with_dictionary(source.read(min(int.from_bytes(head[4:], "little"), MAX_RECORD_BYTES)))
    if head[1:4] == _SKIPPABLE_FRAME:
        return ZSTD
    return next((codec for codec in _CODECS if head and codec.magic.startswith(head[: len(codec.magic)])), None)


def chunks(source: BinaryIO, start: int, stop: int) -> Iterator[Chunk]:
    """What the stored bytes from `start` to `stop` hold. In a compressed file, a member starts at `start`."""
    codec = codec_of(source)
    if codec is None:
        at = source.seek(start)
        while data := source.read(min(CHUNK_BYTES, stop - at)):
            at += len(data)
            yield Chunk(data, start)
        return
    while start < stop and not _ends_at(source, start):
        end = yield from member(source, codec, start, stop)
        start = end or next(member_starts(source, codec, start + 1, stop), stop)


def member(source: BinaryIO, codec: Codec, start: int, stop: int) -> Generator[Chunk, None, int | None]:
    """Yield one member's data, and return where it ends, or None if it is damaged."""
    given = 0  # bytes yielded, which a second attempt passes over
    careful_from = stop
    while True:
        decompressor = codec.decompressor()
        at = source.seek(start)
        parts: list[bytes] = []
        held = -given
        try:
            while not decompressor.eof:
                stored = b""
                if hungry := decompressor.needs_input:
                    step = _STEP_BYTES if at < careful_from else _CAREFUL_STEP_BYTES
                    stored = source.read(min(step, stop - at))
                    at += len(stored)
                data = decompressor.decompress(stored, CHUNK_BYTES)
                if hungry and not (stored or data or decompressor.eof):
                    yield Chunk(b"".join(parts), start, CUT if _ends_at(source, at) else _corrupt(codec))
                    return None
                held += len(data)
                if held > 0:
                    parts.append(data[-held:])
                if held >= CHUNK_BYTES:
                    yield Chunk(b"".join(parts), start)
                    given, parts, held = given + held, [], 0
        except CODEC_ERRORS:
            if careful_from == stop:
                # A failing call returns nothing, so go again in small steps for the good data that it swallowed.
                careful_from = at - 1 - (at - 1 - start) % _STEP_BYTES
                continue
            yield Chunk(b"".join(parts), start, _corrupt(codec))
            return None
        if parts:
            yield Chunk(b"".join(parts), start)
        return at - len(decompressor.unused_data or b"")


def member_starts(source: BinaryIO, codec: Codec, start: int, stop: int) -> Iterator[int]:
    """The places where a member seems to start."""
    for at in range(start, stop, _STEP_BYTES):
        source.seek(at)
        if not (window := source.read(_STEP_BYTES + _PROBE_BYTES)):
            return
        found = -1
        while 0 <= (found := window.find(codec.magic, found + 1)) < min(_STEP_BYTES, stop - at):
            try:
                codec.decompressor().decompress(window[found : found + _PROBE_BYTES], _PROBE_BYTES)
            except CODEC_ERRORS:
                continue
            yield at + found


def _ends_at(source: BinaryIO, at: int) -> bool:
    """By trying, as a remote file's size may not be known before its end."""
    source.seek(at)
    return not source.read(1)


def _corrupt(codec: Codec) -> str:
    return f"the {codec.name} data from here on is corrupt; what was read of this stream may be altered"


def _with_dictionary(stored: bytes) -> Codec:
    try:
        if stored.startswith(ZSTD.magic):
            stored = ZSTD.decompressor().decompress(stored, MAX_RECORD_BYTES)
        dictionary = zstd.ZstdDict(stored)
    except (zstd.ZstdError, ValueError):
        return ZSTD  # The frames that need the dictionary are then reported as corrupt.
    return Codec(ZSTD.name, ZSTD.magic, partial(ZSTD.decompressor, dictionary))
