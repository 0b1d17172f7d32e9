"""Lists of one entry a line, as people save them: with a BOM, CRLF, capitals, blank lines and # comments."""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from decant.errors import UsageError

_BLOCK_CHARACTERS = 1 << 20
_COMMENT = re.compile(r"(?:^|(?<=\s))#.*")


def read_list(path: Path) -> list[str]:
    """A file's entries, in order, stripped and in lower case."""
    try:
        with path.open("rb") as file:
            return [entry for block in list_blocks(file, str(path)) for entry in block]
    except OSError as error:
        raise UsageError(f"Cannot read the list {path}: {error.strerror}.") from None


def list_blocks(file: IO[bytes], name: str) -> Iterator[list[str]]:
    """The same entries a megabyte at a time, for lists too long to hold."""
    text = io.TextIOWrapper(file, encoding="utf-8-sig")
    try:
        while block := text.read(_BLOCK_CHARACTERS) + text.readline():
            if "\0" in block:
                raise UnicodeError
            if "#" in block:
                block = _COMMENT.sub("", block)
            yield list(filter(None, map(str.strip, block.lower().split("\n"))))
    except UnicodeError:
        raise UsageError(f"{name} is not UTF-8 text. Save the list as UTF-8, with one entry a line.") from None
