"""Lines of JSON as a table.

Arrow parses the blocks that fit the schema seen so far; Python parses the others, and widens that schema. Left to infer
types, Arrow would turn dates into timestamps, round long integers, and set no limit on depth or on the count of keys.
"""

import codecs
import json
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json as arrow_json
from pyarrow import types

from decant.errors import UsageError
from decant.formats.columns import INTERNAL, OFFSET, UNREADABLE, without
from decant.formats.damage import MAX_NESTING, MAX_VALUES, NOT_UTF8, ReadReport
from decant.formats.files import InputFile
from decant.formats.schemas import MAX_FIELDS, holds_json, json_column, unify

_SAMPLE_LINES = 32
_MAX_LINES = 8192
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{},'))
_DECODER = json.JSONDecoder(strict=False)
_SIMPLE_TYPES = {str: pa.string(), bool: pa.bool_(), int: pa.int64(), float: pa.float64()}


class BlockParser:
    def __init__(self, file: InputFile, report: ReadReport) -> None:
        self._file = file
        self._report = report
        self._schema: pa.Schema | None = None

    def tables(self, block: bytearray, offset: int) -> Iterator[pa.Table]:
        starts, stops = _lines(block)
        for at in range(0, len(starts), _MAX_LINES):
            yield self._parse(block, offset, starts[at : at + _MAX_LINES], stops[at : at + _MAX_LINES])

    def _parse(self, block: bytearray, offset: int, starts: np.ndarray, stops: np.ndarray) -> pa.Table:
        if self._schema is None and len(starts) <= _SAMPLE_LINES:  # as in a small file, for which Arrow is the slower
            return self._by_python(block, offset, starts, stops)
        if self._schema is None:
            sample = BlockParser(self._file, ReadReport())
            self._learn(sample._by_python(block, offset, starts[:_SAMPLE_LINES], stops[:_SAMPLE_LINES]))
        table = _by_arrow(block, starts, stops, self._schema)
        if table is not None:
            return table.append_column(OFFSET, pa.array(offset + starts))
        table = self._by_python(block, offset, starts, stops)
        self._learn(table)
        return table

    def _learn(self, table: pa.Table) -> None:
        own = without(table, INTERNAL).schema
        widened = unify([self._schema or own, own])
        # One odd row must not keep the rest of the file from Arrow.
        self._schema = own if holds_json(pa.struct(widened)) or len(widened) > MAX_FIELDS else widened

    def _by_python(self, block: bytearray, offset: int, starts: np.ndarray, stops: np.ndarray) -> pa.Table:
        rows: dict[int, dict[str, Any] | str] = {}
        for start, stop in zip(starts.tolist(), stops.tolist(), strict=True):
            if line := block[start:stop].removeprefix(codecs.BOM_UTF8).strip():
                rows[offset + start] = self._row(line, offset + start)
        objects = [row if isinstance(row, dict) else {} for row in rows.values()]
        names = [name for name in _keys(objects) if not name.startswith(INTERNAL)]
        if len(names) > MAX_FIELDS:
            raise UsageError(
                f"The rows of {self._file.path} have over {MAX_FIELDS:,} different keys, and each would be a column. "
                "Move the keys that vary into one object, such as 'metadata'."
            )
        columns = {name: _column([row.get(name) for row in objects]) for name in names}
        faults = pa.array([row if isinstance(row, str) else None for row in rows.values()], pa.string())
        return pa.table(columns | {OFFSET: pa.array(rows.keys(), pa.int64()), UNREADABLE: faults})

    def _row(self, line: bytearray, offset: int) -> dict[str, Any] | str:
        """The line's object, or the reason why there is none."""
        if line.startswith(b"{") and (limit := excess(line)):
            return limit
        text = line.decode(errors="replace")
        try:
            if not text.startswith("{"):
                raise ValueError("it does not start with '{'")
            row = _DECODER.decode(text)
        except ValueError as error:
            cause = error.msg.removesuffix(" at") if isinstance(error, json.JSONDecodeError) else str(error)
            self._report.damaged(self._file, f"line at byte {offset:,}", f"not a JSON object ({cause})")
            return "invalid_json"
        if "\ufffd" in text and text.encode() != line:
            self._report.damaged(self._file, f"line at byte {offset:,}", NOT_UTF8)
        if _ESCAPED_SURROGATE.search(text):
            row = json.loads(_SURROGATE.sub("\ufffd", json.dumps(row, ensure_ascii=False)))
        return row


def _lines(block: bytearray) -> tuple[np.ndarray, np.ndarray]:
    """Where the lines that are not empty start and stop, without their line ends."""
    data = np.frombuffer(block, np.uint8)
    ends = np.flatnonzero(data == ord("\n"))
    starts, stops = np.append(0, ends + 1), np.append(ends, len(data))
    starts, stops = starts[stops > starts], stops[stops > starts]
    stops -= data[stops - 1] == ord("\r")
    return starts[stops > starts], stops[stops > starts]


def _are_objects(block: bytearray, starts: np.ndarray, stops: np.ndarray) -> bool:
    """Whether each line has braces at both ends, so that no object spans two lines, which Arrow would allow."""
    data = np.frombuffer(block, np.uint8)
    padded = (data[starts] != ord("{")) | (data[stops - 1] != ord("}"))
    spans = zip(starts[padded], stops[padded], strict=True)
    lines = (block[start:stop].removeprefix(codecs.BOM_UTF8).strip() for start, stop in spans)
    return all(line.startswith(b"{") and line.endswith(b"}") for line in lines)


def excess(line: bytearray) -> str | None:
    """The limit that a line is past, found without parsing it."""
    if len(line) <= 2 * MAX_VALUES and line.count(b"{") + line.count(b"[") <= MAX_NESTING:
        return None
    structure = line.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, _NOT_STRUCTURE)
    depth = quotes = commas = 0
    for at in range(0, len(structure), 1 << 16):
        marks = np.frombuffer(structure[at : at + (1 << 16)], np.uint8) | 0x20  # which turns [] into {}
        quoted = quotes + np.cumsum(marks == ord('"'))
        marks[quoted % 2 == 1] = 0
        depths = depth + np.cumsum((marks == ord("{")).astype(np.int8) - (marks == ord("}")))
        depth, quotes, commas = depths[-1], quoted[-1], commas + np.sum(marks == ord(","))
        if depths.max() > MAX_NESTING:
            return "too_deep"
        if commas >= MAX_VALUES:
            return "too_large"
    return None


def _by_arrow(block: bytearray, starts: np.ndarray, stops: np.ndarray, schema: pa.Schema) -> pa.Table | None:
    may_be_too_large = (stops - starts).max() > 2 * MAX_VALUES
    if may_be_too_large or not schema or holds_json(pa.struct(schema)) or not _are_objects(block, starts, stops):
        return None
    reading = arrow_json.ReadOptions(use_threads=False, block_size=len(block) + 1)
    parsing = arrow_json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error")
    try:
        table = arrow_json.read_json(pa.BufferReader(memoryview(block)[starts[0] : stops[-1]]), reading, parsing)
        table.validate(full=True)
    except (pa.ArrowException, UnicodeDecodeError):
        return None
    rounded = any(_may_be_rounded(chunk) for column in table.columns for chunk in column.chunks)
    return None if rounded or len(table) != len(starts) else table


def _may_be_rounded(array: pa.Array) -> bool:
    if types.is_struct(array.type):
        return any(_may_be_rounded(array.field(index)) for index in range(array.type.num_fields))
    if types.is_list(array.type):
        return _may_be_rounded(array.values)
    return types.is_floating(array.type) and bool(pc.any(pc.greater_equal(pc.abs(array), 2.0**53)).as_py())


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
