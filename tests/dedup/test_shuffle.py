import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from decant.dedup import shuffle as module
from decant.dedup.components import Forest
from decant.dedup.leaders import leader_rows
from decant.dedup.shuffle import Shuffle
from decant.dedup.sorting import sorting_order
from decant.formats.blocks import BlockReader, DamagedFileError


def run_tasks(name, tasks, function):
    return [function(task) for task in range(tasks)]


@pytest.mark.parametrize(("sources", "partitions"), [(1, 1), (1, 20), (20, 1), (4, 4), (10, 29), (29, 10), (30, 30)])
def test_each_record_reaches_its_partition_through_few_files(tmp_path, cramped, monkeypatch, sources, partitions):
    shuffle, rng = Shuffle(tmp_path, "key"), np.random.default_rng(0)
    starts = [(number << 64) // partitions for number in range(partitions)]
    edges = np.array([*starts, *(start - 1 for start in starts[1:]), 2**64 - 1, *[7] * 100], np.uint64)
    sent = [np.concatenate([rng.integers(2**64, size=200, dtype=np.uint64), edges[: n * 9]]) for n in range(sources)]
    for source, keys in enumerate(sent):
        with shuffle.writer(source) as send:
            for part in np.array_split(keys, 3):
                send(pa.table({"key": part, "twin": ~part}))
    opened = []
    monkeypatch.setattr(module, "BlockReader", lambda path: opened.append(path) or BlockReader(path))
    shuffle.deliver(sources, starts, run_tasks)
    everything = sorted(np.concatenate(sent).tolist())
    for partition, (low, high) in enumerate(zip(starts, [*starts[1:], 2**64], strict=True)):
        rows = [row for table in shuffle.read(partition) for row in table.to_pylist()]
        assert sorted(row["key"] for row in rows) == [key for key in everything if low <= key < high]
        assert all(row["key"] + row["twin"] == 2**64 - 1 for row in rows)
    levels, tasks = 4, max(sources, partitions)
    assert len(list(tmp_path.iterdir())) <= 2 * levels * tasks
    assert sum(path.name != "layout" for path in opened) <= module.FAN * levels * tasks


def test_the_many_runs_of_one_source_are_merged_first(tmp_path, cramped, monkeypatch):
    shuffle, rng = Shuffle(tmp_path, "key"), np.random.default_rng(0)
    with shuffle.writer(0) as send:
        for _ in range(60):
            send(pa.table({"key": rng.integers(2**64, size=250, dtype=np.uint64)}))
    partitions = shuffle.deliver_hashed(1, run_tasks)
    blocks = [[len(block) for block in shuffle.read(partition)] for partition in range(partitions)]
    assert sum(map(sum, blocks)) == 60 * 250
    assert max(map(len, blocks)) < 30


def test_a_missing_source_is_noticed(tmp_path):
    with Shuffle(tmp_path, "key").writer(0):
        pass
    with pytest.raises(DamagedFileError):
        Shuffle(tmp_path, "key").deliver_hashed(2, run_tasks)


@given(st.lists(st.tuples(*[st.integers(0, 2)] * 4), min_size=1), st.sets(st.sampled_from(["check", "tier", "rank"])))
def test_leaders_follow_the_plain_rule(values, absent):
    names = ("key", "check", "tier", "rank", "item")
    rows = [dict(zip(names, (*row, len(values) - n), strict=True)) for n, row in enumerate(values)]
    rows = [{name: value for name, value in row.items() if name not in absent} for row in rows]
    table = pa.Table.from_pylist(rows, pa.schema(dict.fromkeys(rows[0], pa.uint64())))

    def leader(row):
        group = [other for other in rows if (other["key"], other.get("check")) == (row["key"], row.get("check"))]
        return rows.index(min(group, key=lambda other: (other.get("tier", 0), other.get("rank", 0), other["item"])))

    assert leader_rows(table).tolist() == list(map(leader, rows))


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30))))
def test_a_component_is_named_by_its_least_node(tmp_path_factory, edges):
    least = {node: node for edge in edges for node in edge}
    for _ in least:
        for one, other in edges:
            least[one] = least[other] = min(least[one], least[other])
    forest = Forest(31, tmp_path_factory.getbasetemp())
    forest.join(*np.array(edges, np.int64).reshape(-1, 2).T.copy())
    assert {node: root for nodes, roots in forest.members() for node, root in zip(nodes, roots, strict=True)} == least


@given(st.lists(st.integers(0, 2**64 - 1) | st.integers(0, 50), min_size=1), st.sampled_from([1, 3, 40]))
def test_the_sort_by_buckets_sorts_any_values(values, copies):
    values = np.tile(np.array(values, np.uint64), copies)
    order = sorting_order(values)
    assert sorted(order) == list(range(len(values)))
    assert values[order].tolist() == sorted(values.tolist())
