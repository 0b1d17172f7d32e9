"""The labelled pages, and the site that each belongs to."""

import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pyarrow.parquet as pq
from publicsuffixlist import PublicSuffixList
from xxhash import xxh3_64_intdigest

from decant.extraction.extractor import scan_page
from decant.extraction.page import Page

OUTER_FOLDS = 5

_SUFFIXES = PublicSuffixList(only_icann=True)


@dataclass(frozen=True, kw_only=True)
class LabelledPage:
    id: str
    set: str
    kind: str
    url: str | None
    html: bytes
    main_text: str | None
    must_have: list[str] | None
    must_not_have: list[str] | None

    @property
    def site(self) -> str:
        """The registered domain without its suffix, so that a site's national editions stay together."""
        url = re.sub(r"^https?://web\.archive\.org/web/\w+/", "", self.url or "")
        canonical = re.search(rb"(?:canonical|og:url)[^<>]{0,80}?(https?://[\w.-]+)", self.html)
        host = urlsplit(url).hostname or (canonical and urlsplit(canonical[1].decode()).hostname)
        return (_SUFFIXES.privatesuffix(host or "") or self.id).split(".")[0]

    def scan(self) -> tuple[Page, int]:
        return scan_page(np.frombuffer(self.html, np.uint8))


def read_pages(folder: Path) -> list[LabelledPage]:
    return [LabelledPage(**row) for row in pq.read_table(folder).to_pylist()]


def fold_of(site: str, folds: int, seed: int) -> int:
    return xxh3_64_intdigest(site.encode(), seed) % folds


def outer_fold(site: str) -> int:
    """Which model of the cross-validation never sees this site."""
    return fold_of(site, OUTER_FOLDS, seed=1000)


def held_out_file(folder: Path, fold: int) -> Path:
    return folder / f"without-fold-{fold}.npz"


def block_texts(page: Page, blocks: int) -> list[str]:
    return [page.text[start:end].tobytes().decode() for start, end in page.blocks[:blocks][["start", "end"]].tolist()]
