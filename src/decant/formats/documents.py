"""From a table with anybody's columns to a table of documents."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from decant.errors import UsageError
from decant.formats.columns import CHARSET, FINEWEB_SCHEMA, HTML, UNREADABLE, with_column
from decant.formats.damage import MAX_RECORD_BYTES
from decant.formats.schemas import JSON, conform, json_text, python_values, unify

_TEXT_NAMES = ("text", "content", "contents", "raw_content", "raw_text", "body", "document")
_ANY_CASE = ("id", "url", "date", "dump", "html", "html_charset")
# Where DCLM, Dolma and datatrove keep what FineWeb has as columns.
_IN_METADATA = {
    "id": ("WARC-Record-ID",),
    "url": ("WARC-Target-URI", "url", "warc_url"),
    "date": ("WARC-Date", "date", "warc_date", "date_download"),
    "dump": ("dump",),
    "file_path": ("file_path",),
}
_DUMP_IN_WARCINFO = r"(?i)isPartOf:[ \t]*(?P<dump>\S+)"
_EPOCH = r"^-?[1-9]\d{8,18}(\.\d+)?$"
_COMPACT_DATE = r"^(19|20)\d\d(0[1-9]|1[0-2])([0-2]\d|3[01])(\d\d|\d{4}|\d{9})(\.\d+)?$|^\d{14}\b"
_NUMBER = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?\s*", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    """Which columns hold the documents. It is chosen once for a file, so that all its batches agree."""

    text: str | None = "text"
    html: bool = False


def find_layout(schema: pa.Schema, text_column: str | None, source: str) -> Layout:
    names = schema.names
    listing = f"Its columns are: {', '.join(names[:50]) or 'none'}."
    advice = f"{listing} Name the one with the text: --set input.text_column=NAME"
    if len(set(names)) < len(names):
        raise UsageError(f"{source} has two columns of the same name. {listing}")
    if text_column is not None and text_column not in names:
        raise UsageError(f"{source} has no column '{text_column}'. {advice}")
    html = any(_folded(field.name) == "html" and _can_be_text(field.type) for field in schema)
    candidates = (
        [name for name in names if name == (text_column or "text")]
        or [name for name in names if _folded(name) == "text"]
        or [field.name for field in schema if _folded(field.name) in _TEXT_NAMES and _can_be_text(field.type)]
    )
    if len(candidates) > 1:
        raise UsageError(f"{source} could have its text in {' or '.join(map(repr, candidates))}. {advice}")
    if not candidates and not html:
        raise UsageError(f"{source} has no 'text' or 'html' column. {advice}")
    if candidates and not _can_be_text(kind := schema.field(candidates[0]).type):
        raise UsageError(f"{source} has {kind} in its column '{candidates[0]}', not text. {advice}")
    return Layout(candidates[0] if candidates else None, html)


def is_text_column(text_column: str | None, name: str) -> bool:
    """By its name alone."""
    return name == text_column if text_column else _folded(name) in (*_TEXT_NAMES, "html")


def as_documents(table: pa.Table, text_column: str | None = None) -> pa.Table:
    """A user's table as steps expect it. Rows with neither text nor a page have a reason in `UNREADABLE`."""
    return standardise(table, find_layout(table.schema, text_column, "The table"))


def standardise(table: pa.Table, layout: Layout) -> pa.Table:
    """FineWeb's columns come first, with FineWeb's types; `id`, `dump`, `url`, `date` and `file_path` may be null."""
    table = conform(table, unify([table.schema]))
    table = _with_known_names(table, layout)
    known = {"text": _text(_column(table, "text"))}
    for name, kind in zip(FINEWEB_SCHEMA.names[1:], FINEWEB_SCHEMA.types[1:], strict=True):
        if name in _IN_METADATA:
            known[name] = _from_anywhere(table, name)
        elif name in table.column_names:
            known[name] = _strings(table[name]) if kind == pa.string() else _numbers(table[name], kind)
    known["date"] = _without_epochs(known["date"])
    table = pa.table(known | {name: _valid(table[name]) for name in table.column_names if name not in known})
    if "html" in table.column_names and _can_be_text(table["html"].type):
        table = _with_pages(table)
    # Decant's own output has both columns, and in each row only one of text and page.
    if layout.text is None or (HTML in table.column_names and "html_charset" in table.column_names):
        table = table.drop_columns([name for name in ("html", "html_charset") if name in table.column_names])
    return _mark_unreadable(table)


def _folded(name: str) -> str:
    return name.strip().lower()


def _is_string(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def _is_binary(kind: pa.DataType) -> bool:
    return kind in (pa.binary(), pa.large_binary(), pa.binary_view())


def _can_be_text(kind: pa.DataType) -> bool:
    kind = kind.value_type if types.is_dictionary(kind) else kind
    return _is_string(kind) or _is_binary(kind) or kind in (pa.null(), JSON)


def _column(table: pa.Table, name: str) -> pa.ChunkedArray:
    return table[name] if name in table.column_names else pa.chunked_array([pa.nulls(len(table))])


def _with_known_names(table: pa.Table, layout: Layout) -> pa.Table:
    names = table.column_names
    displaced = "input_text"
    while displaced in names:
        displaced += "_"
    renamed = {"text": displaced, layout.text: "text"} if layout.text else {}
    for wanted in _ANY_CASE:
        spellings = [name for name in names if _folded(name) == wanted and name not in renamed]
        if len(spellings) == 1 and wanted not in renamed:
            renamed[spellings[0]] = wanted
    return table.rename_columns([renamed.get(name, name) for name in names])


def _values(column: pa.ChunkedArray) -> list[Any]:
    return [value for chunk in column.chunks for value in python_values(chunk)]


def _text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Valid UTF-8, and null for whatever is not a string."""
    if column.type == JSON:
        return pa.chunked_array([[text if isinstance(text, str) else None for text in _values(column)]], pa.string())
    if not _is_string(column.type) and not _is_binary(column.type):
        return pa.chunked_array([pa.nulls(len(column), pa.string())])
    raw = column.cast(pa.binary())
    try:
        return raw.cast(pa.string())
    except pa.ArrowInvalid:
        texts = [None if text is None else text.decode(errors="replace") for text in raw.to_pylist()]
        return pa.chunked_array([texts], pa.string())


def _valid(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Parquet does not check its strings, and one that is not UTF-8 would fail whoever loads the output."""
    try:
        column.validate(full=True)
    except pa.ArrowInvalid:
        return pa.chunked_array([_repaired(pa.concat_arrays(column.chunks))])
    return column


def _repaired(array: pa.Array) -> pa.Array:
    if types.is_struct(array.type):
        return pa.StructArray.from_arrays(map(_repaired, array.flatten()), array.type.names, mask=array.is_null())
    if types.is_list(array.type):
        return pa.ListArray.from_arrays(array.offsets, _repaired(array.values), mask=array.is_null())
    if array.type == JSON:
        return _repaired(array.storage).cast(JSON)
    return _text(pa.chunked_array([array])).combine_chunks() if _is_string(array.type) else array


def _strings(column: pa.ChunkedArray) -> pa.ChunkedArray:
    kind = column.type
    if _is_string(kind):
        return _text(column)
    if types.is_temporal(kind):
        return pc.replace_substring(column.cast(pa.string()), " ", "T", max_replacements=1)
    if types.is_integer(kind) or types.is_decimal(kind) or types.is_null(kind):
        return column.cast(pa.string())
    return pa.chunked_array([[_string(value) for value in _values(column)]], pa.string())


def _string(value: Any) -> str | None:
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return value if value is None or isinstance(value, str) else json_text(value)


def _numbers(column: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray:
    """Null for whatever is not a number."""
    if types.is_integer(column.type) or types.is_null(column.type):
        return column.cast(kind, safe=False)
    if not types.is_floating(column.type):
        numbers = [float(text) if text and _NUMBER.fullmatch(text) else None for text in _strings(column).to_pylist()]
        column = pa.chunked_array([numbers], pa.float64())
    if types.is_integer(kind):
        column = pc.if_else(pc.less(pc.abs(column), 2.0**63), column, None)
    return column.cast(kind, safe=False)


def _from_anywhere(table: pa.Table, name: str) -> pa.ChunkedArray:
    """Row by row, the column's value, else the one in `metadata`. An empty string counts as none."""
    column = _or_null(_strings(_column(table, name)))
    metadata = _column(table, "metadata")
    for key in _IN_METADATA[name] if column.null_count else ():
        if types.is_struct(metadata.type) and key in metadata.type.names:
            column = pc.coalesce(column, _or_null(_strings(pc.struct_field(metadata, [key]))))
        elif metadata.type == JSON:
            found = [_string(value.get(key)) if isinstance(value, dict) else None for value in _values(metadata)]
            column = pc.coalesce(column, _or_null(pa.chunked_array([found], pa.string())))
    if name == "date" and column.null_count and {"created", "source"} <= set(table.column_names):  # Dolma's
        column = pc.coalesce(column, _or_null(_strings(table["created"])))
    if name == "dump" and column.null_count and "warcinfo" in table.column_names:
        column = pc.coalesce(column, pc.struct_field(pc.extract_regex(_text(table["warcinfo"]), _DUMP_IN_WARCINFO), 0))
    return column


def _without_epochs(dates: pa.ChunkedArray) -> pa.ChunkedArray:
    """pandas writes a date to JSON as milliseconds since 1970, and others write seconds. Such digits do not sort."""
    if dates.null_count == len(dates) or not pc.any(is_epoch := pc.match_substring_regex(dates, _EPOCH)).as_py():
        return dates
    is_epoch = pc.and_not(is_epoch, pc.match_substring_regex(dates, _COMPACT_DATE))
    counts = np.asarray(pc.if_else(is_epoch, dates, "0").fill_null("0").cast(pa.float64()))
    seconds = counts // 1000.0 ** np.searchsorted([1e10, 1e13, 1e16], np.abs(counts), "right")
    return pc.if_else(is_epoch, pa.array(np.datetime_as_string(seconds.astype("M8[s]"), timezone="UTC")), dates)


def _or_null(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if column.null_count == len(column):
        return column
    empty = pc.equal(pc.binary_length(column), 0)
    return pc.if_else(empty, None, column) if pc.any(empty).as_py() else column


def _with_pages(table: pa.Table) -> pa.Table:
    html = table["html"]
    if _is_binary(html.type):
        charset = _strings(_column(table, "html_charset"))
    else:  # A string is already decoded, whatever its <meta> says.
        html, charset = _text(html), pa.repeat("utf-8", len(table))
    html = html.cast(pa.large_binary())
    if table["text"].null_count < len(table):
        html = pc.if_else(pc.is_null(_or_null(table["text"])), html, None)
        table = with_column(table, "text", pc.if_else(pc.is_valid(html), None, table["text"]))
    # A page that becomes the text must not stay beside it, where no step would mask it.
    table = with_column(table, "html", pc.if_else(pc.is_valid(html), None, table["html"]))
    return with_column(with_column(table, HTML, html), CHARSET, charset)


def without_oversized(table: pa.Table) -> pa.Table:
    """A cell past the limit becomes null, and its row unreadable."""
    for field in table.schema if table.get_total_buffer_size() > MAX_RECORD_BYTES else ():
        if field.type in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary()):
            over = np.asarray(pc.binary_length(table[field.name]).fill_null(0)) > MAX_RECORD_BYTES
            if over.any():  # `if_else` would allocate room for the large cells once more.
                cells = table[field.name].filter(~over).take(pa.array(np.cumsum(~over) - 1, mask=over))
                table = _with_reason(with_column(table, field.name, cells), over, "too_large")
    return table


def _with_reason(table: pa.Table, rows: np.ndarray, reason: str) -> pa.Table:
    earlier = _column(table, UNREADABLE).cast(pa.string())
    return with_column(table, UNREADABLE, pc.coalesce(earlier, pc.if_else(rows, reason, None)))


def _mark_unreadable(table: pa.Table) -> pa.Table:
    table = without_oversized(table)
    empty = np.all([np.asarray(table[name].is_null()) for name in ("text", HTML) if name in table.column_names], axis=0)
    if empty.any():
        return _with_reason(table, empty, "no_text")
    is_unused = UNREADABLE in table.column_names and table[UNREADABLE].null_count == len(table)
    return table.drop_columns(UNREADABLE) if is_unused else table
