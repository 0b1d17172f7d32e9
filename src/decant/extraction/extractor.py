"""The main text of web pages."""

from typing import get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from decant.errors import UsageError, unknown_name
from decant.extraction.decode import decode_legacy
from decant.extraction.markdown import markdown
from decant.extraction.model import Model, shipped_model
from decant.extraction.options import DEFAULT_THRESHOLD, Format
from decant.extraction.page import Page
from decant.extraction.pipeline import Settings, Texts, plain_texts
from decant.text.column import Bytes, Column, buffers, strings


def extract(
    html: bytes | str, *, format: Format = "text", threshold: float = DEFAULT_THRESHOLD, charset: str | None = None
) -> str:
    """A page's main text, a block a line, or "" if it has none.

    Args:
        html: The page, as served or already decoded.
        format: "markdown" also keeps headings, lists, quotes, tables and code as such.
        threshold: How sure the model must be to keep a block, from 0 to 1. Higher is cleaner and lower is more
            complete; 0 keeps all visible text.
        charset: The HTTP header's charset, for bytes that are not UTF-8.
    """
    if isinstance(html, str):
        html = html.encode("utf-8-sig", "replace")  # the mark outranks whatever the page declares
    elif not isinstance(html, bytes | bytearray | memoryview):
        raise UsageError(f"extract() takes a page's HTML as bytes or str, not {type(html).__name__}.")
    return _extract(np.frombuffer(bytes(html), np.uint8), charset, _settings(format, threshold))


def extract_column(
    pages: Column,
    charsets: Column | None = None,
    *,
    format: Format = "text",
    threshold: float = DEFAULT_THRESHOLD,
    model: Model | None = None,
) -> pa.Array:
    """`extract` for each page of a binary column, without copying the pages. A null page gives ""."""
    settings = _settings(format, threshold, model)
    parts, start = [pa.array([], pa.large_string())], 0
    for chunk in pages.chunks if isinstance(pages, pa.ChunkedArray) else [pages]:
        parts.append(_extract_array(chunk, None if charsets is None else charsets[start:], settings))
        start += len(chunk)
    return pa.concat_arrays(parts)


def _extract_array(pages: pa.Array, charsets: Column | None, settings: Settings) -> pa.Array:
    data, offsets = buffers(pages)
    texts, one_by_one = pa.nulls(len(pages), pa.large_string()), np.ones(len(pages), np.bool_)
    if not settings.markdown and len(pages):
        found = plain_texts(data, offsets, settings)
        texts, one_by_one = strings(found.data, found.offsets), found.legacy
    rest = [
        _extract(data[offsets[row] : offsets[row + 1]], None if charsets is None else charsets[row].as_py(), settings)
        for row in np.flatnonzero(one_by_one)
    ]
    return pc.replace_with_mask(texts, pa.array(one_by_one), pa.array(rest, texts.type)) if rest else texts


def scan_page(html: Bytes, charset: str | None = None) -> tuple[Page, int]:
    """The page, which lasts until this thread scans another, and its number of blocks."""
    found = _read(html, charset, _settings("text", 0))
    return found.page, len(found.keep)


def _settings(format: Format, threshold: float, model: Model | None = None) -> Settings:
    if format not in get_args(Format):
        raise unknown_name("format", format, get_args(Format))
    if not 0 <= threshold <= 1:
        raise UsageError(f"The threshold must be between 0 and 1, not {threshold}.")
    return Settings(model or shipped_model(), float(threshold), markdown=format == "markdown")


def _read(html: Bytes, charset: str | None, settings: Settings) -> Texts:
    found = plain_texts(html, np.array([0, len(html)]), settings)
    if found.legacy[0]:
        html = np.frombuffer(decode_legacy(html.tobytes(), charset).encode(), np.uint8)
        found = plain_texts(html, np.array([0, len(html)]), settings, decoded=True)
    return found


def _extract(html: Bytes, charset: str | None, settings: Settings) -> str:
    found = _read(html, charset, settings)
    return markdown(found.page, found.keep) if settings.markdown else found.data.tobytes().decode()
