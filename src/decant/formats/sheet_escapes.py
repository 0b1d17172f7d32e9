"""Whether a sheet's backslashes are escapes, as MySQL, PostgreSQL and Python's `csv` can write them, or plain text.

No sniffer tells that. They can be escapes only if every one of them is valid as such, and the rows then fit the header.
"""

import re
from dataclasses import replace

from decant.errors import UsageError
from decant.formats.sheet_rows import DELIMITERS, ONE_COLUMN, Dialect

_NULL = rb"(?<![^%s\n])\\N(?![^%s\r\n])"
_TELLING = re.compile(rb"""(?<! )\\n(?![a-z"'])|\\, """)  # unlike \nu, \news, talk of \n and the end of a string
_STRING_IN_CODE = re.compile(rb"""(?:\w\(|[\[{]|= |["'][,:] )(?:"[^"]*|'[^']*)""")  # which has escapes of its own
_PATH_OR_TEX = re.compile(rb"(?<!\w)[A-Z]:\\(?!n[^a-z])|\\(?:begin|beta|boxed|frac|text(?:bf|it)|theta|times)\b")
_OPENING_QUOTE = re.compile(rb'(?<![^\t\n])"')
_RARE = 16 << 10  # bytes to an escape


def with_escapes(dialect: Dialect, sample: bytes, offset: int, path: str, stated: bool | None) -> Dialect | None:
    """The dialect, if the rows in `sample`, which start at `offset`, are escaped."""
    if stated is False or not (stated or b"\\" in sample):
        return None
    is_standard = bool(_fitting(dialect, sample, quoted=True))
    quoted = bool(rows := _fitting(dialect, sample, quoted=True, escaped=True)) or is_standard
    rows = rows if quoted else _fitting(dialect, sample, escaped=True)
    has_quotes = (quoted or not rows) and (not _is_tabbed(dialect) or _OPENING_QUOTE.search(sample))
    found = replace(dialect, escape='"' if has_quotes else "", escaped=True)
    marks = rows.replace(b"\\\\", b"//")
    has_null = re.search(_NULL.replace(b"%s", dialect.delimiter.encode()), marks)
    if stated or has_null or (b"\\" in marks and not _fitting(dialect, sample, quoted=quoted)):
        return found
    # Either reading gives a table. Where the standard's way of quoting is at hand, a writer has no use for escapes.
    if is_standard and has_quotes and b"\\" + dialect.line_end not in marks:
        return None
    if (rows.count(b"\\") - rows.count(b"\\'")) * _RARE <= offset + len(rows):
        return None
    telling = [len(_TELLING.findall(_STRING_IN_CODE.sub(b"", line))) for line in marks.splitlines()]
    is_common = sum(telling) > 1 and 3 * sum(map(bool, telling)) >= len(telling)
    if is_common and b'{"' not in marks:  # A cell of JSON has escapes of its own.
        return found
    if _PATH_OR_TEX.search(marks):
        return None
    at = rows.index(b"\\")
    shown = " ".join(rows[max(0, at - 20) : at + 20].decode(errors="replace").split())
    raise UsageError(
        f"The backslashes in {path} may be escapes or plain text, as in '{shown}'. Save it as JSONL, or say which: "
        "--set input.escapes=true if a database or pandas' escapechar wrote them, else --set input.escapes=false"
    )


def _is_tabbed(dialect: Dialect) -> bool:
    return dialect.delimiter in ("\t", ONE_COLUMN)


def _fitting(dialect: Dialect, sample: bytes, *, quoted: bool = False, escaped: bool = False) -> bytes:
    """The sample's whole rows, if all are as wide as the header when read in this way, and else nothing."""
    delimiter, end = re.escape(dialect.delimiter.encode()), dialect.line_end
    bare, within = rb"[^%s\r\n%s]++" % (delimiter, b'"' * quoted), rb'[^"]++|""'
    if escaped:
        signs = DELIMITERS.encode() if dialect.delimiter == ONE_COLUMN else delimiter
        letters = rb"nrtbfv'" if _is_tabbed(dialect) else b""
        known = rb"%s|[\\\r\n%s%s]|\Z" % (end, b'"' * quoted, letters)
        plain = rb"[^\\%s%s%s]++|(?!%s)[\r\n]" % (delimiter, end, b'"' * quoted, end)
        bare = rb"%s|\\(?:%s|[N%s])" % (plain, known, signs)
        within = rb'[^\\"%s]++|""|\\(?:%s)' % (end[-1:], known)
    cell = rb'(?:"(?:%s)*+(?:"|\Z)|(?:%s)*+)' % (within, bare) if quoted else rb"(?:%s)*+" % bare
    cells = rb"%s(?:%s%s){%%s}" % (cell, delimiter, cell)
    more = b"%d" % (len(dialect.names) - 1)
    # The sample may end within a row.
    found = re.fullmatch(rb"((?:(?:%s)?%s)*+)%s" % (cells % more, end, cells % (b"," + more)), sample)
    return found[1] if found else b""
