"""HTTP bodies, decoded by what their bytes are: archives are full of headers that claim a coding already undone."""

import re
import zlib

import brotli

from decant.formats.damage import MAX_RECORD_BYTES
from decant.formats.streams import CODEC_ERRORS, GZIP, ZSTD

_MARKUP_FIRST = re.compile(rb"(?:\xef\xbb\xbf)?\s*<[!?a-zA-Z][-a-zA-Z]")
_HTML_TAG = re.compile(rb"<(?:!doctype html|html|head|body|title|div|p|h1)[\s>]", re.IGNORECASE)
_CHUNK_SIZE = re.compile(rb"(?:\r?\n)?([0-9a-fA-F]{1,8})[ \t]*(?:;[^\r\n]{0,256})?\r?\n")
_MAX_CODINGS = 3
_ENOUGH = MAX_RECORD_BYTES + 1

Body = bytes | memoryview


def looks_like_html(body: Body) -> bool:
    return bool(_HTML_TAG.search(body, 0, 2048))


def is_compressed(body: Body) -> bool:
    return bytes(body[:4]).startswith((GZIP.magic, ZSTD.magic))


def decode(body: Body, chunked: bool) -> Body:
    """Undo chunking and compression. Decoding stops soon after `MAX_RECORD_BYTES`."""
    if _MARKUP_FIRST.match(body):
        return body
    body = _join_chunks(body, chunked)
    for _ in range(_MAX_CODINGS):
        if _MARKUP_FIRST.match(body) or (plain := _decompress(body)) is None:
            break
        body = plain
    return body


def _join_chunks(body: Body, claimed: bool) -> Body:
    """The header's claim only decides about a body that is cut within its first chunk."""
    joined = bytearray()
    at = 0
    while size_line := _CHUNK_SIZE.match(body, at):
        if not (size := int(size_line[1], 16)):
            return bytes(joined) if at or len(body) <= size_line.end() + 2 else body
        end = size_line.end() + size
        if not at and not (claimed if end >= len(body) else body[end] in b"\r\n"):
            return body
        joined += body[size_line.end() : end]
        at = end
    return bytes(joined + bytes(body[at:]).lstrip(b"\r\n")) if at else body


def _decompress(body: Body) -> bytes | None:
    # Deflate and brotli have no magic number, so a decoder's word is taken only if it ends well or gives HTML.
    for attempt in (_framed,) if is_compressed(body) else (_zlib, _brotli, _deflate):
        try:
            plain, finished = attempt(body)
        except (*CODEC_ERRORS, zlib.error, brotli.error):
            continue
        if finished or looks_like_html(plain) or len(plain) > MAX_RECORD_BYTES:
            return plain
    return None


def _framed(body: Body) -> tuple[bytes, bool]:
    plain = bytearray()
    while is_compressed(body) and len(plain) < _ENOUGH:
        decompressor = (GZIP if body[0] == GZIP.magic[0] else ZSTD).decompressor()
        at = 0
        while not decompressor.eof and at < len(body) and len(plain) < _ENOUGH:
            plain += decompressor.decompress(body[at : at + 16384], _ENOUGH - len(plain))
            at = min(at + 16384, len(body))
        body = memoryview(body)[at - len(decompressor.unused_data) :]
    return bytes(plain), bool(plain) or decompressor.eof


def _zlib(body: Body, window_bits: int = zlib.MAX_WBITS) -> tuple[bytes, bool]:
    decompressor = zlib.decompressobj(window_bits)
    plain = decompressor.decompress(body, _ENOUGH)
    return plain, bool(plain) and decompressor.eof and not decompressor.unused_data


def _deflate(body: Body) -> tuple[bytes, bool]:
    return _zlib(body, -zlib.MAX_WBITS)


def _brotli(body: Body) -> tuple[bytes, bool]:
    decompressor = brotli.Decompressor()
    plain = decompressor.process(bytes(body), output_buffer_limit=_ENOUGH)
    return plain, bool(plain) and decompressor.is_finished()
