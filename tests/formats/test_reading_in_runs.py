"""Each kind of input through the commands, here and from afar."""

import gzip
import json
import os

import pyarrow as pa
import pyarrow.csv
import pytest

import decant
from decant.classifiers.examples import ExampleReader
from decant.engine import lock, plan

TEXTS = [f"Text {number}, which says “hello”.\nIt has a second line." for number in range(6)]
TABLE = pa.table({"id": [f"00{number}" for number in range(6)], "text": TEXTS})
KEEP = {"steps": ["extract"]}


def written(write):
    write(sink := pa.BufferOutputStream())
    return sink.getvalue().to_pybytes()


def ipc(new_writer):
    def write(sink):
        with new_writer(sink, TABLE.schema) as writer:
            writer.write_table(TABLE, 2)

    return written(write)


FILES = {
    "a.csv": written(lambda sink: pyarrow.csv.write_csv(TABLE, sink)),
    "b.json.gz": gzip.compress(json.dumps(TABLE.to_pylist(), indent=1).encode()),
    "c.arrow": ipc(pa.ipc.new_stream),
    "d.feather": ipc(pa.ipc.new_file),
    "e.txt": TEXTS[3].encode(),
    "f.html": b"<html><body><p>A saved page, which says hello.</p></body></html>",
    "g.txt": "\n".join(map(json.dumps, TABLE.to_pylist())).encode(),
    "h.txt": b"The last text.",
}
EXPECTED = [*TEXTS * 4, TEXTS[3], "A saved page, which says hello.", *TEXTS, "The last text."]


@pytest.fixture
def folder(tmp_path):
    (path := tmp_path / "in").mkdir()
    for name, data in (FILES | {"README.md": b"# Texts", "LICENSE": b"None"}).items():
        (path / name).write_bytes(data)
    return path


def test_a_folder_of_every_kind(folder, tmp_path, rows):
    result = decant.run(KEEP, folder, tmp_path / "out")
    assert ([row["text"] for row in rows(result.out)], result.damage) == (EXPECTED, [])
    found = [*decant.explain(result.out, "003"), *decant.explain(result.out, "h.txt")]
    assert [(each.source_file, each.text, each.notes) for each in found] == [
        *((name, TEXTS[3], []) for name in ("a.csv", "b.json.gz", "c.arrow", "d.feather", "g.txt")),
        ("h.txt", "The last text.", []),
    ]
    assert len(ExampleReader().read([folder / "[!f]*"], label=1)) == len(EXPECTED) - 1


def test_spooling_changes_nothing(folder, tmp_path, rows, monkeypatch):
    whole = decant.run(KEEP, folder, tmp_path / "whole")
    monkeypatch.setattr(plan, "MIN_TASK_BYTES", 20)
    assert rows(decant.run(KEEP, folder, tmp_path / "cut").out) == rows(whole.out)


@pytest.mark.parametrize("ranges", [True, False])
def test_from_the_web(folder, read_all, crawl_server, ranges):
    crawl_server.ranges = ranges
    assert read_all(*(crawl_server.put(name, data) for name, data in FILES.items())) == read_all(folder)


def test_from_s3(folder, read_all, s3):
    import s3fs

    s3fs.S3FileSystem().put(f"{folder}/", f"{s3}/in", recursive=True)
    assert read_all(f"{s3}/in") == read_all(folder)


def test_a_data_set_saved_by_datasets(tmp_path, read_all):
    import datasets

    datasets.DatasetDict(train=datasets.Dataset(TABLE)).save_to_disk(tmp_path / "set", num_shards={"train": 2})
    datasets.load_from_disk(tmp_path / "set").map(lambda _: {"text": "Left in a cache file."})
    assert [row["text"] for row in read_all(tmp_path / "set")[0]] == TEXTS


def test_a_finished_output_may_be_read_only(folder, tmp_path, monkeypatch):
    first, access = decant.run(KEEP, folder / "a.csv", tmp_path / "out"), os.access
    # The superuser, who may run these tests, is not bound by a folder's mode.
    monkeypatch.setattr(os, "access", lambda path, mode: path != first.out and access(path, mode))
    monkeypatch.setattr(lock, "sole_writer", None)
    changed = first.out.stat().st_mtime_ns
    assert decant.run(KEEP, folder / "a.csv", first.out).manifest == first.manifest
    assert first.out.stat().st_mtime_ns == changed
