"""Inputs that have broken other tools, through the command. Each kind also has tests beside its code."""

import gzip

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from servers import archive

import decant
from decant.formats.streams import zstd

OPTIONS = ("--only", "extract", "--workers", "0")


def test_cut_files_exit_with_3_and_keep_their_earlier_records(decant_command, tmp_path, rows):
    (folder := tmp_path / "in").mkdir()
    (folder / "a.warc.gz").write_bytes(archive("CC-MAIN-2025-13", 0, 3, "wet")[:-40])
    (folder / "b.jsonl.zst").write_bytes(zstd.compress(b'{"text": "a"}\n') + zstd.compress(b'{"text": "b"}\n')[:-5])
    (folder / "c.csv.gz").write_bytes(gzip.compress(b"text\nc\n" + b"The row that is cut.\n")[:-14])
    printed = decant_command("run", "fineweb", folder, "-o", tmp_path / "out", *OPTIONS, status=3).stdout
    assert all(f"{path.name}, byte" in printed for path in folder.iterdir())
    assert sorted(row["file_path"].rpartition(".")[2] for row in rows(tmp_path / "out")) == ["gz", "gz", "gz", "zst"]


@pytest.mark.parametrize(("texts", "summary"), [([], "holds no documents"), (["Too short."], "No document was kept")])
def test_a_run_that_keeps_nothing_says_so(decant_command, jsonl, tmp_path, rows, texts, summary):
    words = ["run", "fineweb", jsonl(texts), "-o", tmp_path / "out", *OPTIONS, "--where", "text = id"]
    assert summary in decant_command(*words).stdout
    assert rows(tmp_path / "out") == []


def test_a_million_copies_leave_one(tmp_path):
    pq.write_table(pa.table({"text": pa.repeat("One text, again and again.", 1_000_000)}), tmp_path / "in.parquet")
    result = decant.run("dedup", tmp_path / "in.parquet", tmp_path / "out", workers=0, embedded=True)
    assert (result.kept, result.removed) == (1, 999_999)
