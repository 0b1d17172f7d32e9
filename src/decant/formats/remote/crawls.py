"""Common Crawl's crawls, as in cc://CC-MAIN-2025-13. A crawl lists its files itself, and they never change."""

import gzip
import os
import re
import zlib
from contextlib import suppress

from decant.errors import UsageError
from decant.formats.files import InputFile
from decant.formats.listing import Listing
from decant.formats.remote.addresses import is_web, public_address, site_of, split_query
from decant.formats.remote.transfer import read_small
from decant.formats.retries import FEW_TRIES, Fault, RefusedError, patiently
from decant.formats.storage import location, protocol

DEFAULT_BASE = "https://data.commoncrawl.org"
_CATALOGUE = "https://index.commoncrawl.org/collinfo.json"
_TYPICAL_BYTES = {"warc": 1 << 30, "wet": 100 << 20}
_CRAWL = re.compile(r"CC-MAIN-\d{4}-\d\d(?!\d)")
_ARGUMENT = re.compile(r"(\w[\w-]*)(?:/(warc|wet))?/?", re.IGNORECASE | re.ASCII)
_LISTED = re.compile(r"(?:.*/)?(crawl-data(?:/\w[\w.+=-]*)+)", re.ASCII)
_FORM = "A crawl is named like cc://CC-MAIN-2025-13 or cc://latest, with /wet after it for its WET files."


def list_files(address: str, base: str | None) -> Listing:
    mirror = _Mirror(base or os.environ.get("DECANT_CC_BASE") or DEFAULT_BASE)
    wanted = [_parse(item, mirror) for item in address.removeprefix("cc://").rstrip(", ").split(",")]
    last_kind = wanted[-1][1] or "warc"
    return Listing(None, "", [file for crawl, kind in wanted for file in mirror.files(crawl, kind or last_kind)])


def _parse(item: str, mirror: "_Mirror") -> tuple[str, str]:
    item = item.strip().removeprefix("cc://")
    if found := _ARGUMENT.fullmatch(item):
        crawl, kind = found[1].upper(), (found[2] or "").lower()
        if crawl == "LATEST" or _CRAWL.fullmatch(crawl):
            return crawl, kind
        if not mirror.official:
            return found[1], kind
    raise UsageError(f"'{public_address(f'cc://{item}')}' names no crawl. {_FORM}")


class _Mirror:
    """A place that holds crawl-data/."""

    def __init__(self, base: str) -> None:
        if protocol(base) in (None, "file"):
            base = str(location(base))
        else:
            site_of(base)
        root, self._query = split_query(base)
        self._root = root.rstrip("/").removesuffix("/crawl-data")
        self._shown = public_address(self._root)
        self.official = self._root in (DEFAULT_BASE, "s3://commoncrawl")

    def files(self, crawl: str, kind: str) -> list[InputFile]:
        # The very newest crawl may still be arriving, and have no list yet.
        crawls = sorted(self._crawls(), reverse=True)[:3] if crawl == "LATEST" else [crawl]
        refusal = None
        for candidate in crawls:
            try:
                names = read_small(self._address(f"crawl-data/{candidate}/{kind}.paths.gz"), _listed_names)
            except RefusedError as error:
                refusal = error
                continue
            size, root = _TYPICAL_BYTES[kind], self._shown
            return [
                InputFile(f"{root}/{name}", name, size, size_known=False, address=self._address(name)) for name in names
            ]
        if not refusal:
            raise UsageError(f"Cannot tell which is the latest crawl at {self._shown}. Name the crawl.")
        raise UsageError(f"Found no crawl {crawls[0]} at {self._shown}. {refusal} {_FORM}")

    def _crawls(self) -> set[str]:
        if not is_web(self._root):
            folder = location(self._address("crawl-data"))
            names = patiently(f"list {self._shown}/crawl-data", lambda: [child.name for child in folder.iterdir()])
            return set(filter(_CRAWL.fullmatch, names))
        pages = [self._address(name) for name in ("crawl-data/index.html", "crawl-data/", "collinfo.json")]
        for page in [_CATALOGUE] if self.official else pages:
            with suppress(RefusedError):
                return read_small(page, _named_crawls)
        return set()

    def _address(self, name: str) -> str:
        return f"{self._root}/{name}{self._query}"


def _listed_names(stored: bytes) -> list[str]:
    try:
        lines = gzip.decompress(stored).decode("utf-8-sig").split()
    except (OSError, EOFError, zlib.error, UnicodeDecodeError):
        lines = []
    if not lines:
        raise Fault("it is not a gzipped list of files", tries=FEW_TRIES)
    names = [found[1] for line in lines if (found := _LISTED.fullmatch(line))]
    if len(names) < len(lines):
        raise Fault("it lists something else than files below crawl-data/", tries=1)
    return names


def _named_crawls(page: bytes) -> set[str]:
    if not (crawls := set(_CRAWL.findall(page.decode(errors="replace")))):
        raise Fault("it names no crawl", tries=FEW_TRIES)
    return crawls
