"""Lines of JSON as a table: by Arrow where it is sure to be right, else by Python, with the same result."""

import codecs
import json
import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json as arrow_json
from pyarrow import types

from decant.errors import UsageError
from decant.formats.columns import INTERNAL, OFFSET, UNREADABLE, without
from decant.formats.damage import MAX_NESTING, ReadReport
from decant.formats.inputs import InputFile
from decant.formats.schemas import MAX_FIELDS, json_column

_SAFE_BRACKETS = 256  # Arrow recurses without limit, so a line with more has its depth measured first
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_DECODER = json.JSONDecoder(strict=False)
_SIMPLE_TYPES = {str: pa.string(), bool: pa.bool_(), int: pa.int64(), float: pa.float64()}


class BlockParser:
    def __init__(self, file: InputFile, report: ReadReport) -> None:
        self._file = file
        self._report = report
        self._schema: pa.Schema | None = None  # spares a second pass over blocks with strings that look like dates

    def parse(self, block: bytes, offset: int) -> pa.Table:
        data = np.frombuffer(block, np.uint8)
        starts, stops = _lines(data)
        table = self._by_arrow(block) if len(starts) and _is_regular(block, starts, stops) else None
        if table is None or len(table) != len(starts):
            return self._by_python(block, offset, starts, stops)
        return self._finish(table, offset + starts)

    def _by_arrow(self, block: bytes) -> pa.Table | None:
        table = _read(block, self._schema)
        if table is None and self._schema is not None:
            self._schema = None
            table = _read(block, None)
        if table is None or not all(_is_exact(chunk, 2) for column in table.columns for chunk in column.chunks):
            return None
        kind = pa.struct(table.schema)
        if (as_written := _without_timestamps(kind)) == kind:
            return table
        self._schema = pa.schema(as_written)
        return _read(block, self._schema)

    def _by_python(self, block: bytes, offset: int, starts: np.ndarray, stops: np.ndarray) -> pa.Table:
        rows: dict[int, dict[str, Any] | str] = {}
        for start, stop in zip(starts.tolist(), stops.tolist(), strict=True):
            if line := block[start:stop].removeprefix(codecs.BOM_UTF8).strip():
                rows[offset + start] = self._row(line, offset + start)
        objects = [row if isinstance(row, dict) else {} for row in rows.values()]
        names = _keys(objects)
        self._check_width(len(names))
        table = pa.table({name: _column([row.get(name) for row in objects]) for name in names})
        faults = pa.array([row if isinstance(row, str) else None for row in rows.values()], pa.string())
        return self._finish(table, np.array(list(rows), np.int64)).append_column(UNREADABLE, faults)

    def _row(self, line: bytes, offset: int) -> dict[str, Any] | str:
        """The line's object, or the reason why there is none."""
        if line.startswith(b"{") and line.count(b"{") + line.count(b"[") > MAX_NESTING and _depth(line) > MAX_NESTING:
            return "too_deep"
        text = line.decode(errors="replace")
        try:
            if not text.startswith("{"):
                raise ValueError("it does not start with '{'")
            row = _DECODER.decode(text)
        except ValueError as error:
            cause = error.msg.removesuffix(" at") if isinstance(error, json.JSONDecodeError) else error
            self._report.damaged(self._file, f"line at byte {offset:,}", f"not a JSON object ({cause})")
            return "invalid_json"
        if "\ufffd" in text and text.encode() != line:
            self._report.damaged(self._file, f"line at byte {offset:,}", "bytes that are not UTF-8 became U+FFFD")
        if _ESCAPED_SURROGATE.search(text):
            row = json.loads(_SURROGATE.sub("\ufffd", json.dumps(row, ensure_ascii=False)))
        return row

    def _finish(self, table: pa.Table, offsets: np.ndarray) -> pa.Table:
        self._check_width(table.num_columns)
        table = without(table, INTERNAL)
        return pa.table([*table.columns, offsets], [*table.column_names, OFFSET])

    def _check_width(self, columns: int) -> None:
        if columns > MAX_FIELDS:
            raise UsageError(
                f"The rows of {self._file.path} have over {MAX_FIELDS:,} different keys, and each would be a column. "
                "Move the keys that vary into one object, such as 'metadata'."
            )


def _lines(data: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where the lines that are not empty start and stop, without their line ends."""
    ends = np.flatnonzero(data == ord("\n"))
    starts, stops = np.append(0, ends + 1), np.append(ends, len(data))
    starts, stops = starts[stops > starts], stops[stops > starts]
    stops -= data[stops - 1] == ord("\r")
    return starts[stops > starts], stops[stops > starts]


def _is_regular(block: bytes, starts: np.ndarray, stops: np.ndarray) -> bool:
    """Whether no object can span two lines, which Arrow would allow, and none is nested deep enough to crash it."""
    data = np.frombuffer(block, np.uint8)
    odd = (data[starts] != ord("{")) | (data[stops - 1] != ord("}"))
    lines = (block[start:stop].strip() for start, stop in zip(starts[odd], stops[odd], strict=True))
    if not all(line.startswith(b"{") and line.endswith(b"}") for line in lines):
        return False
    if (stops - starts).max() <= _SAFE_BRACKETS:
        return True
    brackets = np.flatnonzero(data | 0x20 == ord("{"))  # "[" differs from "{" in that bit
    crowded = np.searchsorted(brackets, stops) - np.searchsorted(brackets, starts) > _SAFE_BRACKETS
    spans = zip(starts[crowded], stops[crowded], strict=True)
    return all(_depth(block[start:stop]) <= MAX_NESTING for start, stop in spans)


def _depth(line: bytes) -> int:
    structure = line.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, _NOT_STRUCTURE)
    deepest = depth = quotes = 0
    for at in range(0, len(structure), 1 << 16):
        marks = np.frombuffer(structure[at : at + (1 << 16)], np.uint8) | 0x20
        quoted = quotes + np.cumsum(marks == ord('"'))
        depths = depth + np.cumsum(((marks == ord("{")).astype(np.int8) - (marks == ord("}"))) * (quoted % 2 == 0))
        deepest, depth, quotes = max(deepest, depths.max()), depths[-1], quoted[-1]
        if deepest > MAX_NESTING:
            break
    return int(deepest)


def _read(block: bytes, schema: pa.Schema | None) -> pa.Table | None:
    reading = arrow_json.ReadOptions(use_threads=False, block_size=len(block) + 1)
    try:
        table = arrow_json.read_json(pa.BufferReader(block), reading, arrow_json.ParseOptions(explicit_schema=schema))
        table.validate(full=True)
    except (pa.ArrowException, UnicodeDecodeError):
        return None
    return table


def _is_exact(array: pa.Array, depth: int) -> bool:
    """False if the values are nested too deep, or if Arrow may have rounded a long integer to a float."""
    if types.is_floating(array.type):
        return not pc.any(pc.greater_equal(pc.abs(array), 2.0**53)).as_py()
    if types.is_struct(array.type):
        fields = (array.field(index) for index in range(array.type.num_fields))
        return depth <= MAX_NESTING and all(_is_exact(field, depth + 1) for field in fields)
    return not types.is_list(array.type) or (depth <= MAX_NESTING and _is_exact(array.values, depth + 1))


def _without_timestamps(kind: pa.DataType) -> pa.DataType:
    if types.is_struct(kind):
        return pa.struct({field.name: _without_timestamps(field.type) for field in kind})
    if types.is_list(kind):
        return pa.list_(_without_timestamps(kind.value_type))
    return pa.string() if types.is_timestamp(kind) else kind


def _keys(objects: list[dict[str, Any]]) -> list[str]:
    return list(dict.fromkeys(key for item in objects for key in item))


def _column(values: list[Any]) -> pa.Array:
    kinds = set(map(type, values)) - {type(None)}
    if not kinds:
        return pa.nulls(len(values))
    if kinds == {dict} and len(keys := _keys(objects := [value or {} for value in values])) <= MAX_FIELDS:
        if not keys:
            return pa.array(values, pa.struct([]))
        fields = [_column([item.get(key) for item in objects]) for key in keys]
        return pa.StructArray.from_arrays(fields, keys, mask=pa.array([value is None for value in values]))
    if kinds == {list}:
        offsets = pa.array(np.cumsum([0, *(len(value or ()) for value in values)]), pa.int32())
        items = _column([item for value in values for item in value or ()])
        return pa.ListArray.from_arrays(offsets, items, mask=pa.array([value is None for value in values]))
    kind = float if kinds == {int, float} else kinds.pop() if len(kinds) == 1 else None
    try:
        return pa.array(values, _SIMPLE_TYPES[kind]) if kind in _SIMPLE_TYPES else json_column(values)
    except (OverflowError, pa.ArrowInvalid):  # an integer too long for the type
        return json_column(values)
