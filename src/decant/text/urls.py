"""URLs as a block list names them, and the rules on their words."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote

WORD_LISTS = Path(__file__).with_name("url_words")

# Unlike urlsplit, this takes a URL with no scheme, and refuses nothing.
_HOST_AND_PAGE = re.compile(r"(?:(?:[a-z][a-z0-9+.-]*+:)?//)?(?:[^/\\?#]*@)?(\[[^\]/]*\]|[^/\\?#:]*)[^/\\?#]*([^#]*)")
_ASCII_PIECE = re.compile(r"[a-z0-9]+")
_PIECE = re.compile(r"[^\W_]+")
_LONGEST_HOST = 253


def host_and_page(url: str) -> tuple[str, str]:
    """The host in lower-case ASCII; and the path and query, unescaped, without the slashes at their ends."""
    match = _HOST_AND_PAGE.match(url.strip().lower())
    assert match
    # Only the end of an overlong host can be listed.
    host = unquote(match[1]).lower().strip(".")[-_LONGEST_HOST - 1 :]
    if not host.isascii():
        with suppress(UnicodeError):
            host = host.encode("idna").decode().rstrip(".")
    return host, unquote(match[2]).lower().strip("/")


def page_key(host: str, page: str) -> str:
    """What all spellings of one URL have in common. It has a slash, so it never equals a domain."""
    return f"{host.removeprefix('www.')}/{page}"


def host_and_parents(host: str) -> list[str]:
    """For a.b.org: a.b.org, b.org and org."""
    names = [host]
    if not host.rpartition(".")[2].isdigit():  # an IP address has no parents
        while host := host.partition(".")[2]:
            names.append(host)
    return names


def is_subdomain(host: str) -> bool:
    """Whether a host lies below the name that was registered: blog.site.co.uk does, site.co.uk does not."""
    if host.count(".") < 2 or host.rpartition(".")[2].isdigit():
        return False
    return _public_suffixes().privatesuffix(host) not in (host, None)


@cache
def _public_suffixes() -> Any:
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList(only_icann=True)


class WordRules:
    """Banned words, soft words and banned substrings. Only the letters and digits of an entry count."""

    def __init__(self, banned: Iterable[str], soft: Iterable[str], substrings: Iterable[str]) -> None:
        self._banned = _squeezed(banned)
        self._soft = _squeezed(soft)
        self._substrings = re.compile("|".join(sorted(_squeezed(substrings))) or "(?!)")

    def measure(self, url: str) -> tuple[bool, int, bool]:
        """Whether a piece is a banned word, how many soft words are pieces, and whether a substring occurs."""
        url = unquote(url).lower()
        pieces = _ASCII_PIECE.findall(url)
        squeezed = "".join(pieces)
        if not url.isascii():
            words = _PIECE.findall(url)
            pieces += words
            squeezed += " " + "".join(words)
        return (
            not self._banned.isdisjoint(pieces),
            len(self._soft.intersection(pieces)),
            self._substrings.search(squeezed) is not None,
        )


def _squeezed(entries: Iterable[str]) -> frozenset[str]:
    return frozenset(filter(None, ("".join(_PIECE.findall(entry)) for entry in entries)))
