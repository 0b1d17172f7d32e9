"""Whether a file that is named as a text or a page is a sheet. Excel calls one with tabs .txt."""

import csv
import re
from collections.abc import Callable

from decant.formats.sheet_rows import Dialect
from decant.formats.sheets import COLUMN_NAME, possible_headers, rough_rows

_HEADING = rb"""(?:"[^"\n]{0,64}"|[\w.-]{0,64})"""
HEADINGS = rb"(?:%s[,;\t|])++%s(?![^\r\n])" % (_HEADING, _HEADING)
# Most texts have nothing like a header in their first lines, which this tells quickly.
_EARLY_HEADINGS = re.compile(rb"(?:[^\r\n]{0,200}+[\r\n]++){0,3}?(?:%s|[^\t\r\n]{0,64}+\t)" % HEADINGS)
_READINGS: list[dict[str, object]] = [{}, {"escapechar": "\\"}, {"escapechar": "\\", "quoting": csv.QUOTE_NONE}]


def is_sheet(head: bytes, is_text: Callable[[str], bool]) -> bool:
    """It has a header and is mostly rows that fit it. If no heading names a text, the rows must show one."""
    for number, dialect in enumerate(possible_headers(head) if _EARLY_HEADINGS.match(head) else ()):
        names = dialect.names
        if sum(name[0].isalpha() for name in names) < 2 or (dialect.spaced and dialect.delimiter != "\t"):
            continue
        if any(map(is_text, names)):
            if _fitting_rows(dialect, head) is not None:
                return True
        elif not number and all(map(COLUMN_NAME.fullmatch, names)) and (rows := _fitting_rows(dialect, head)):
            has_gaps = any(name.startswith("column_") for name in names[1:])
            return not has_gaps and 2 * sum(any(map(_is_prose, row)) for row in rows) >= len(rows)
    return False


def _fitting_rows(dialect: Dialect, head: bytes) -> list[list[str]] | None:
    """None unless they hold two thirds of what is not the header."""
    width = len(dialect.names) + dialect.spare
    widths = range(2, width + 2) if dialect.delimiter == "\t" else [width]
    title = head[: dialect.start].rstrip().rpartition(dialect.line_end)[0]
    for reading in _READINGS:
        rows = list(rough_rows(dialect, head, **reading))
        fitting = [row for row in rows if len(row) in widths and (row[0] or len(row) > 2)]  # A tab may only indent.
        if 3 * _size(fitting) >= 2 * (len(title) + _size(rows)):
            return fitting
    return None


def _size(rows: list[list[str]]) -> int:
    return sum(len(cell) for row in rows for cell in row)


def _is_prose(cell: str) -> bool:
    return cell.count(" ") > 1 or len(cell.encode()) > 30
