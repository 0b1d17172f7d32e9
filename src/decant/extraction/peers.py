"""The extractors of the published recipes, with those recipes' settings."""

import numpy as np
import pyarrow as pa

from decant.extraction.extractor import scan_page
from decant.text.column import Column


def extract_with_peer(engine: str, pages: Column, charsets: Column | None, format: str) -> pa.Array:
    extract = {"trafilatura": _trafilatura, "resiliparse": _resiliparse}[engine]
    declared = [None] * len(pages) if charsets is None else charsets.to_pylist()
    texts = [
        extract(_decode(html, charset), format) if html else ""
        for html, charset in zip(pages.to_pylist(), declared, strict=True)
    ]
    return pa.array(texts, pa.large_string())


def _decode(html: bytes, charset: str | None) -> str:
    """Every engine reads the same characters."""
    return scan_page(np.frombuffer(html, np.uint8), charset)[0].html.tobytes().decode(errors="replace")


def _trafilatura(html: str, format: str) -> str:
    """FineWeb's settings, but for `deduplicate`, which would make a page's text depend on the pages before it."""
    import trafilatura

    output_format = "txt" if format == "text" else format
    try:
        text = trafilatura.extract(html, favor_precision=True, include_comments=False, output_format=output_format)
    except Exception:  # FineWeb also drops the pages on which it fails
        return ""
    return text or ""


def _resiliparse(html: str, format: str) -> str:
    from resiliparse.extract.html2text import extract_plain_text

    return extract_plain_text(html, main_content=True)
