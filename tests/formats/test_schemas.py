import datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from decant.formats.schemas import JSON, conform, python_values, unify

SAMPLES = [
    pa.nulls(1),
    pa.array([1], pa.int8()),
    pa.array([2], pa.uint32()),
    pa.array([2**64 - 1], pa.uint64()),
    pa.array([1.5], pa.float32()),
    pa.array([True]),
    pa.array(["1"]),
    pa.array(["a"], pa.large_string()),
    pa.array(["a"]).dictionary_encode(),
    pa.array([b"\xff"]),
    pa.array([Decimal("1.25")]),
    pa.array([datetime.datetime(2024, 1, 2)], pa.timestamp("ms")),
    pa.array([datetime.datetime(2024, 1, 2)], pa.timestamp("us")),
    pa.array([{}], pa.struct([])),
    pa.array([{"a": 1}, None])[1:],
    pa.array([{"a": "x", "b": {}}]),
    pa.array([[]]),
    pa.array([[0], None, [1, 2]], pa.large_list(pa.int32()))[1:],
    pa.array([[1.5, 2.5], None], pa.list_(pa.float32(), 2)),
    pa.array([[{"a": 1.5}]]),
    pa.array([[("j", 0)], [("k", 1)]], pa.map_(pa.string(), pa.int64()))[1:],
]


def joined(*arrays):
    tables = [pa.table({"x": array}) for array in arrays]
    schema = unify(table.schema for table in tables)
    return pa.concat_tables(conform(table, schema) for table in tables)


@pytest.mark.parametrize(
    ("one", "other", "kind", "values"),
    [
        ([None], ["a"], pa.string(), [None, "a"]),
        ([1], [0.5], pa.float64(), [1, 0.5]),
        ([1], ["1"], JSON, [1, "1"]),
        ([{}], [{"a": 1}], pa.struct({"a": pa.int64()}), [{"a": None}, {"a": 1}]),
        ([{"a": 1}], [{"a": [2]}], pa.struct({"a": JSON}), [{"a": 1}, {"a": [2]}]),
        ([[]], [[1]], pa.list_(pa.int64()), [[], [1]]),
    ],
)
def test_types_that_meet(one, other, kind, values):
    column = joined(one, other)["x"].combine_chunks()
    assert (column.type, python_values(column)) == (kind, values)


def test_columns_stand_in_order_of_first_appearance():
    schema = unify([pa.schema({"b": pa.int8()}), pa.schema({"a": pa.string(), "b": pa.int8()})])
    assert conform(pa.table({"b": pa.array([1], pa.int8())}), schema).to_pylist() == [{"b": 1, "a": None}]
    assert schema.names == ["b", "a"]


@given(st.lists(st.sampled_from(SAMPLES), min_size=2, max_size=4))
def test_any_mix_is_writable_and_can_be_unified_in_stages(arrays):
    table = joined(*arrays)
    table.validate(full=True)
    pq.write_table(table, pa.BufferOutputStream())
    assert table["x"].is_null().to_pylist() == [value is None for array in arrays for value in array.to_pylist()]
    assert joined(arrays[0], joined(*arrays[1:])["x"]).schema == table.schema


def test_datasets_loads_the_result(tmp_path):
    import datasets

    tables = [
        pa.table({"mixed": [1], "nested": [{"a": 1}], "empty": [{}], "none": [None], "items": [[1]]}),
        pa.table({"mixed": ["1"], "nested": [{"a": "x"}], "items": [[{"b": 2}]]}),
    ]
    schema = unify(table.schema for table in tables)
    pq.write_table(pa.concat_tables(conform(table, schema) for table in tables), tmp_path / "a.parquet")
    loaded = datasets.Dataset.from_parquet(str(tmp_path / "a.parquet"), cache_dir=str(tmp_path / "cache"))
    assert [(row["mixed"], row["nested"], row["items"]) for row in loaded] == [
        (1, {"a": 1}, [1]),
        ("1", {"a": "x"}, [{"b": 2}]),
    ]
