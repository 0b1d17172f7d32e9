"""One schema for batches that differ, which Parquet can hold and `datasets` can load."""

import base64
import json
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import types

JSON = pa.json_()  # for values that no one type can hold
MAX_FIELDS = 1000  # an object with more keys is a map, and a column for each key would take quadratic memory

_NO_FIELDS = pa.struct({"_": pa.null()})  # Parquet cannot hold a struct without fields
_PLAIN = {
    pa.large_string(): pa.string(),
    pa.string_view(): pa.string(),
    pa.binary_view(): pa.binary(),
    pa.float16(): pa.float32(),
}


def unify(schemas: Iterable[pa.Schema]) -> pa.Schema:
    """Columns stand in the order of their first appearance. Unifying in stages gives the same schema."""
    return pa.schema(_merge_fields(field for schema in schemas for field in schema))


def check_names(schema: pa.Schema) -> pa.Schema:
    """Arrow decodes a field's name only when asked for it. This raises UnicodeDecodeError now if any is corrupt."""
    unify([schema])
    return schema


def conform(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """The table under a schema that `unify` made from its own, among others."""
    present = set(table.column_names)
    columns = [
        pa.chunked_array([_convert(chunk, field.type) for chunk in table[field.name].chunks], field.type)
        if field.name in present
        else pa.nulls(len(table), field.type)
        for field in schema
    ]
    return pa.Table.from_arrays(columns, schema=schema)


def json_column(values: Iterable[Any]) -> pa.Array:
    return pa.array([None if value is None else json_text(value) for value in values], pa.string()).cast(JSON)


def json_text(value: Any) -> str:
    return json.dumps(_canonical(value), ensure_ascii=False, separators=(",", ":"), default=_as_text)


def python_values(array: pa.Array) -> list[Any]:
    """Like `to_pylist`, but JSON text is parsed."""
    values = array.to_pylist()
    return [_parse_json(value, array.type) for value in values] if holds_json(array.type) else values


def holds_json(kind: pa.DataType) -> bool:
    return kind == JSON or any(holds_json(kind.field(index).type) for index in range(kind.num_fields))


def _merge_fields(fields: Iterable[pa.Field]) -> dict[str, pa.DataType]:
    merged: dict[str, pa.DataType] = {}
    for field in fields:
        known = merged.get(field.name, pa.null())
        merged[field.name] = known if known == field.type else _merge(known, _plain(field.type))
    return merged


def _plain(kind: pa.DataType) -> pa.DataType:
    """The type without what only says how values are stored."""
    if types.is_dictionary(kind):
        return _plain(kind.value_type)
    if types.is_struct(kind):
        return _struct(kind)
    if _is_list(kind):
        return pa.list_(_plain(kind.value_type))
    if types.is_map(kind):
        return pa.list_(_struct([kind.key_field.with_name("key"), kind.item_field.with_name("value")]))
    if isinstance(kind, pa.UuidType):
        return pa.string()
    if isinstance(kind, pa.BaseExtensionType):
        return JSON if isinstance(kind, pa.JsonType) else _plain(kind.storage_type)
    if types.is_fixed_size_binary(kind):
        return pa.binary()
    return _PLAIN.get(kind, kind)


def _struct(fields: Iterable[pa.Field]) -> pa.DataType:
    merged = _merge_fields(field for field in fields if field != _NO_FIELDS[0])
    return JSON if len(merged) > MAX_FIELDS else pa.struct(merged) if merged else _NO_FIELDS


def _merge(one: pa.DataType, other: pa.DataType) -> pa.DataType:
    both = (one, other)
    if one == other or types.is_null(other):
        return one
    if types.is_null(one):
        return other
    if all(map(types.is_struct, both)):
        return _struct([*one, *other])
    if all(map(types.is_list, both)):
        return pa.list_(_merge(one.value_type, other.value_type))
    if all(map(types.is_integer, both)):
        if all(map(types.is_unsigned_integer, both)):
            return pa.uint64() if pa.uint64() in both else pa.int64()
        return JSON if pa.uint64() in both else pa.int64()
    if all(types.is_integer(kind) or types.is_floating(kind) for kind in both):
        return pa.float64()
    if all(map(types.is_timestamp, both)) and one.tz == other.tz:
        return max(both, key=lambda kind: ("s", "ms", "us", "ns").index(kind.unit))
    return pa.large_binary() if set(both) == {pa.binary(), pa.large_binary()} else JSON


def _convert(array: pa.Array, kind: pa.DataType) -> pa.Array:
    if array.type == kind:
        return array
    if array.null_count == len(array):
        return pa.nulls(len(array), kind)
    if types.is_dictionary(array.type):
        return _convert(array.dictionary, kind).take(array.indices)  # Arrow cannot take from views
    if kind == JSON:
        return json_column(python_values(array))
    if isinstance(array.type, pa.UuidType):
        return pa.array([value and str(value) for value in array.to_pylist()], pa.string()).cast(kind)
    if isinstance(array, pa.ExtensionArray):
        return _convert(array.storage, kind)
    if types.is_struct(kind):
        children = dict(zip(array.type.names, array.flatten(), strict=True))
        absent = pa.nulls(len(array))
        arrays = [_convert(children.get(field.name, absent), field.type) for field in kind]
        return pa.StructArray.from_arrays(arrays, fields=list(kind), mask=array.is_null())
    if types.is_list(kind):
        if types.is_map(array.type):
            array = array.view(pa.list_(array.type.field(0)))
        offsets = pa.array(np.append(0, array.value_lengths().fill_null(0)).cumsum(), pa.int32())
        return pa.ListArray.from_arrays(offsets, _convert(array.flatten(), kind.value_type), kind, mask=array.is_null())
    return array.cast(kind, safe=False)


def _is_list(kind: pa.DataType) -> bool:
    lists = (pa.ListType, pa.LargeListType, pa.FixedSizeListType, pa.ListViewType, pa.LargeListViewType)
    return isinstance(kind, lists) and not types.is_map(kind)


def _parse_json(value: Any, kind: pa.DataType) -> Any:
    if value is not None and kind == JSON:
        with suppress(ValueError, RecursionError):  # Parquet does not check its JSON columns.
            return json.loads(value)
    if isinstance(value, dict):
        return {name: _parse_json(item, kind.field(name).type) for name, item in value.items()}
    return (
        [_parse_json(item, kind.value_type) for item in value] if isinstance(value, list) and _is_list(kind) else value
    )


def _canonical(value: Any) -> Any:
    """Forget what a value owes to the other rows of its batch: their keys, their order of keys, their fractions."""
    if isinstance(value, dict):
        return {key: _canonical(item) for key, item in sorted(value.items()) if item is not None}
    if isinstance(value, list):
        return [_canonical(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) <= 2**53 else value


def _as_text(value: Any) -> str:
    return base64.b64encode(value).decode() if isinstance(value, bytes) else str(value)
