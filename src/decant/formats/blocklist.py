"""Blocked domains and URLs in UT1's format, as one sorted array of 64-bit hashes."""

import re
import sys
import tarfile
import zlib
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from enum import IntEnum
from pathlib import Path, PurePath
from typing import IO

import numpy as np
from xxhash import xxh3_64_intdigest

from decant.errors import UsageError
from decant.formats.compiled import Arrays, compiled_arrays, once_per_file
from decant.formats.lists import list_blocks
from decant.text.urls import host_and_page, host_and_parents, is_subdomain, page_key

_PLAIN_BYTES = b"abcdefghijklmnopqrstuvwxyz0123456789-_.\n"
_HOST = re.compile(r"[a-z0-9_.-]+|\[[0-9a-f:.]+\]")
_DECORATION = re.compile(r"^(?:(?:[\d.]{7,15}|[\da-f]*:[\w:%]+)\s+|\*\.)")  # as in a hosts file, or a wildcard
_WHOLE_SITE = re.compile(r"^(?:[a-z*]+://)?([^/]+)/\*$")
_LIST_NAME = re.compile(r"(domains|urls)(?:\.txt)?", re.IGNORECASE)


class Listed(IntEnum):
    NOT = 0
    URL = 1
    SUBDOMAIN = 2
    DOMAIN = 3


class Blocklist:
    def __init__(self, hashes: np.ndarray) -> None:
        self._hashes = hashes

    def __len__(self) -> int:
        return len(self._hashes)

    def look_up(self, urls: list[str]) -> np.ndarray:
        """For each URL, the widest way in which it is `Listed`."""
        listed = np.zeros(len(urls), np.int8)
        if not len(self):
            return listed
        keys: list[str] = []
        ends = []
        for host, page in map(host_and_page, urls):
            keys += page_key(host, page), *host_and_parents(host)
            ends.append(len(keys))
        wanted = _hashed(keys)
        for index in np.flatnonzero(self._hashes.take(self._hashes.searchsorted(wanted), mode="clip") == wanted):
            key = keys[index]  # a URL's keys go from the narrowest to the widest
            kind = Listed.URL if "/" in key else Listed.SUBDOMAIN if is_subdomain(key) else Listed.DOMAIN
            listed[bisect_right(ends, index)] = kind
        return listed


def list_files(path: Path) -> list[Path]:
    """The files that make up a block list: an archive, a plain file, or a folder's `domains` and `urls`."""
    if not path.is_dir():
        return [path]
    files = sorted(file for file in (*path.glob("*"), *path.glob("*/*")) if _kind(file.name) and file.is_file())
    if not files:
        raise _no_list(path)
    return files


@once_per_file
def open_blocklist(*files: Path) -> Blocklist:
    return Blocklist(compiled_arrays("blocklist-2", files, lambda: _compile(files))["hashes"])


def check_blocklist(path: Path) -> None:
    """Refuse a file that is damaged or holds no list."""
    for _ in _key_blocks(path):
        pass


def _compile(files: Iterable[Path]) -> Arrays:
    hashes = np.concatenate([_hashed([]), *(_hashed(keys) for path in files for keys in _key_blocks(path))])
    hashes.sort()
    return {"hashes": hashes}


def _key_blocks(path: Path) -> Iterator[list[str]]:
    try:
        for name, file in _lists(path):
            for entries in list_blocks(file, name):
                yield _keys(entries, name)
    except (tarfile.TarError, zlib.error, EOFError, OSError) as error:
        raise UsageError(f"The block list {path} is damaged or unreadable: {error}") from None


def _lists(path: Path) -> Iterator[tuple[str, IO[bytes]]]:
    if not tarfile.is_tarfile(path):
        with path.open("rb") as plain:
            yield str(path), plain
        return
    found = False
    with tarfile.open(path) as archive:
        for member in archive:
            if member.isfile() and _kind(member.name) and (file := archive.extractfile(member)):
                found = True
                yield f"{path}/{member.name}", file
    if not found:
        raise _no_list(path)


def _no_list(path: Path) -> UsageError:
    return UsageError(f"The block list {path} holds no file named 'domains' or 'urls'.")


def _kind(name: str) -> str | None:
    match = _LIST_NAME.fullmatch(PurePath(name).name)
    return match[1].lower() if match else None


def _keys(entries: list[str], name: str) -> list[str]:
    of_urls = _kind(name) == "urls"
    if not of_urls and _all_plain(entries):
        return entries
    keys, unusable = [], []
    for written in entries:
        # A spreadsheet leaves quotes and the delimiters of empty columns.
        entry = written if of_urls else _WHOLE_SITE.sub(r"\1", written.rstrip(",;").strip('"'))
        if not entry:
            continue
        host, page = host_and_page(_DECORATION.sub("", entry))
        if _HOST.fullmatch(host):
            keys.append(page_key(host, page) if page or of_urls else host)
        else:
            unusable.append(written)
    if unusable:
        problem = f"{name}: '{unusable[0][:80]}' is not a domain or a URL."
        # A few odd lines in a published list of millions should not stop a run.
        if len(unusable) * 1000 > len(entries):
            raise UsageError(f"{problem} Give one a line, and start comments with #.")
        print(f"{problem} Skipped {len(unusable)} such lines.", file=sys.stderr)
    return keys


def _all_plain(entries: list[str]) -> bool:
    """Whether every entry is its own key, as in nearly all of a published list."""
    lines = "\n".join(["", *entries, ""]).encode()
    return not lines.translate(None, _PLAIN_BYTES) and b"\n." not in lines and b".\n" not in lines


def _hashed(keys: list[str]) -> np.ndarray:
    return np.fromiter(map(xxh3_64_intdigest, map(str.encode, keys)), np.uint64, len(keys))
