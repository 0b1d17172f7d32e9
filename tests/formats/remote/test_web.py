import gzip
import io
import json
import os
import pickle
import random
import threading
import time
import traceback
from email.utils import formatdate
from functools import cache

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from servers import archive

from decant.errors import DecantError, UsageError
from decant.formats import parquet
from decant.formats.files import Source, whole
from decant.formats.inputs import find_inputs, split
from decant.formats.reading import ReadOptions, ReadReport, check, read
from decant.formats.remote import web, window
from decant.formats.retries import Patience, status_fault

FAULTS = [503, 429, 500, "page", "hang up", "cut", "cut without length", "short", (200, b""), (200, b'{"error": 1}')]
KINDS = ["warc.gz", "warc", "jsonl", "jsonl.gz", "parquet"]


@cache
def content(kind, rows=1500):
    """About a megabyte or more, so several blocks."""
    if kind.startswith("warc"):
        stored = archive("CC-MAIN-2025-13", 0, rows, "warc")
        return stored if kind == "warc.gz" else gzip.decompress(stored)
    table = pa.table({"text": [random.Random(row).randbytes(600).hex() for row in range(rows)], "n": range(rows)})
    if kind == "parquet":
        pq.write_table(table, sink := io.BytesIO(), row_group_size=rows // 10)
        return sink.getvalue()
    lines = "".join(json.dumps(row) + "\n" for row in table.to_pylist()).encode()
    return lines if kind == "jsonl" else gzip.compress(lines, 1)


def rows_of(piece, report=None):
    return sum(map(len, read(piece, ReadOptions(), report or ReadReport())))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("ranges", "lengths"), [(True, True), (True, False), (False, True), (False, False)])
def test_any_server_gives_the_local_rows(crawl_server, read_all, kind, ranges, lengths):
    url = crawl_server.put(f"my data.{kind}", content(kind)).replace(" ", "%20")
    crawl_server.ranges, crawl_server.lengths = ranges, lengths
    expected = read_all(crawl_server.root)
    assert len(expected[0]) == 1500
    assert read_all(url) == expected
    crawl_server.faults = [
        fault for fault in random.Random(kind).sample(FAULTS, len(FAULTS)) for fault in (fault, None)
    ]
    assert read_all(url, target=300_000) == expected


@pytest.mark.parametrize("fault", [*FAULTS, "stall"], ids=str)
@pytest.mark.parametrize("ranges", [True, False])
def test_a_crawl_is_read_through_any_fault(crawl_server, read_all, monkeypatch, fault, ranges):
    monkeypatch.setattr(web, "TIMEOUT_SECONDS", (5, 0.3))
    crawl = crawl_server.add_crawl(files=1, pages=0)
    (name,) = [file.name for file in find_inputs([crawl])]
    crawl_server.put(name, content("warc.gz"))
    crawl_server.faults, crawl_server.faulty, crawl_server.ranges = [fault, 503, "cut"], "segments", ranges
    assert read_all(crawl) == read_all(crawl_server.root / name)
    assert not crawl_server.faults


@pytest.mark.parametrize("pages", [20, 1500])
def test_a_crawl_file_is_believed_to_be_cut_only_after_several_answers(crawl_server, read_all, pages):
    crawl = crawl_server.add_crawl(files=1, pages=pages)
    crawl_server.faults, crawl_server.faulty, crawl_server.ranges = ["short"] * 5, "segments", False
    assert len(read_all(crawl)[0]) == pages
    path = crawl_server.root / find_inputs([crawl])[0].name
    path.write_bytes(path.read_bytes()[:-100])
    rows, report = read_all(crawl)
    assert rows == read_all(path)[0] and report.damage_count == 1


def test_a_chunked_answer_is_read(crawl_server, read_all):
    def chunked(handler):
        handler.start(200, {"Transfer-Encoding": "chunked"})
        handler.wfile.write(b"".join(b"%x\r\n%s\r\n" % (len(line), line) for line in (b'{"text"', b': "a"}', b"")))
        raise ConnectionError

    crawl_server.routes["file"] = chunked
    assert [row["text"] for row in read_all(f"{crawl_server.url}/file")[0]] == ["a"]


@pytest.mark.parametrize("seed", range(8))
def test_any_seeks_under_any_faults_give_the_files_bytes(crawl_server, seed):
    chance, data = random.Random(seed), content("jsonl")
    crawl_server.ranges, crawl_server.lengths = bool(seed & 1), bool(seed & 2)
    (file,) = find_inputs([crawl_server.put("file", data)])
    crawl_server.faults = [fault for _ in range(20) for fault in (chance.choice(FAULTS), None, None)]
    with file.open() as source:
        for _ in range(20):
            start, count = chance.randrange(len(data)), chance.choice([1, 5000, 700_000])
            if chance.random() < 0.3:
                source.expect(start, start + chance.randrange(len(data)), chance.choice([1, 1 << 20]))
            source.seek(start)
            assert source.read(count) == data[start : start + count]
        assert source.seek(0, io.SEEK_END) == len(data)


def test_a_broken_body_goes_on_where_it_broke(crawl_server):
    (file,) = find_inputs([crawl_server.put("a.warc.gz", content("warc.gz"))])
    crawl_server.faults, crawl_server.sent = ["cut"] * 8, 0
    assert rows_of(whole(file)) == 1500
    assert crawl_server.sent == file.size


@pytest.mark.parametrize("kind", KINDS)
def test_a_whole_file_takes_one_request(crawl_server, kind):
    (file,) = find_inputs([crawl_server.put("file", content(kind))])
    crawl_server.requests.clear()
    (piece,) = split(file, file.size)
    assert rows_of(piece) == 1500
    assert len(crawl_server.requests) == 1


@pytest.mark.parametrize("kind", ["jsonl", "parquet"])
def test_a_piece_takes_few_requests_and_little_but_its_own_bytes(crawl_server, kind):
    (file,) = find_inputs([crawl_server.put("file", content(kind, 15_000))])
    piece = split(file, file.size // 4)[1]
    crawl_server.requests, crawl_server.sent = [], 0
    assert rows_of(piece) > 3000
    assert len(crawl_server.requests) <= 3
    assert crawl_server.sent < piece.size + (2 << 20)


def test_row_groups_too_large_to_hold_are_read_by_ranges(crawl_server, read_all, monkeypatch):
    monkeypatch.setattr(parquet, "_LONGEST_STREAMED_GROUP", 1000)
    url = crawl_server.put("file", content("parquet", 15_000))
    assert read_all(url) == read_all(crawl_server.root)
    crawl_server.ranges = False
    with pytest.raises(UsageError, match="decant fetch"):
        read_all(url)


def test_the_download_runs_ahead_by_a_bounded_amount_and_ends_with_the_reader(crawl_server, monkeypatch):
    monkeypatch.setattr(window, "AHEAD_BYTES", 16 << 20)
    (file,) = find_inputs([crawl_server.put("file", bytes(96 << 20))])
    before = set(threading.enumerate())
    with file.open() as source:
        source.expect(0, file.size)
        source.read(1)
        while crawl_server.sent < 16 << 20:
            time.sleep(0.01)
        time.sleep(0.2)
        assert crawl_server.sent < 64 << 20
    for thread in set(threading.enumerate()) - before:
        thread.join(30)
        assert not thread.is_alive()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("fault", [503, "page", "hang up", 404])
def test_a_lasting_fault_is_an_error_and_never_damage(crawl_server, monkeypatch, kind, fault):
    (file,) = find_inputs([crawl_server.put("file", content(kind))])
    piece = split(file, 500_000)[-1]
    monkeypatch.setenv("DECANT_RETRY_SECONDS", "0.02")
    for sound in ([], ["cut"], [None, "cut"], [None, None, "cut"]):
        crawl_server.faults, crawl_server.requests, report = [*sound, *[fault] * 99], [], ReadReport()
        try:
            rows_of(piece, report)
            assert len(crawl_server.requests) <= len(sound)
        except DecantError as error:
            assert f"Could not read {file.path}" in str(error)
        assert not report.damage
    for door in (lambda: check(file, ReadOptions()), lambda: split(file, 1000)):
        crawl_server.faults = [fault] * 99
        with pytest.raises(DecantError):
            door()


@pytest.mark.parametrize("kind", KINDS)
def test_a_failing_disk_is_never_damage(tmp_path, monkeypatch, kind):
    class FailingDisk(io.FileIO):
        def readinto(self, buffer):
            if self.tell() < 700_000 <= self.tell() + len(buffer):
                raise OSError(5, "Input/output error")
            return super().readinto(buffer)

    (tmp_path / "file").write_bytes(content(kind))
    (file,), report = find_inputs([tmp_path]), ReadReport()
    monkeypatch.setattr(type(file), "open", lambda file: Source(file, FailingDisk(file.path)))
    with pytest.raises(DecantError, match="Input/output error"):
        rows_of(whole(file), report)
    assert not report.damage


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("ranges", [True, False])
def test_real_damage_is_reported_as_for_a_local_file(crawl_server, read_all, kind, ranges):
    crawl_server.ranges = crawl_server.lengths = ranges
    data = content(kind)
    for damaged in (data[:-1000], data[:400_000] + bytes(3000) + data[403_000:], b""):
        url = crawl_server.put("file", damaged)
        assert read_all(url) == read_all(crawl_server.root)


@pytest.mark.parametrize("ranges", [True, False])
def test_a_file_that_changes_is_refused(crawl_server, ranges):
    crawl_server.ranges = ranges
    (file,) = find_inputs([url := crawl_server.put("file", content("jsonl"))])
    os.utime(crawl_server.root / "file", (1, 1))
    with pytest.raises(DecantError, match="changed during the run"):
        rows_of(whole(file))
    assert find_inputs([url])[0].public() != file.public()


def test_credentials_reach_the_server_and_nothing_else(crawl_server):
    url = crawl_server.put("a.jsonl", b'{"text": "a"}\nbroken\n')
    signed = url.replace("://", "://me:SE@CRET@") + "?signature=SECRET 1"
    (file,), report = pickle.loads(pickle.dumps(find_inputs([signed]))), ReadReport()
    rows = [batch.to_pylist() for batch in read(whole(file), ReadOptions(), report)]
    assert crawl_server.requests[-1].query == "signature=SECRET%201"
    assert crawl_server.requests[-1].headers["Authorization"].startswith("Basic ")
    assert file.public() == find_inputs([f"{url}?signature=2"])[0].public()
    assert find_inputs([signed, f"{url}?signature=2"]) == [file]
    shown = [file, file.public(), rows, report]
    for faults in ([403], ["hang up"] * 9, ["page"] * 9, [(302, b"", {"Location": "?again=SECRET"})] * 99):
        crawl_server.faults = faults
        with pytest.raises(DecantError) as caught:
            find_inputs([signed])
        shown += traceback.format_exception(caught.value)
    for wrong in (url.replace("://", "://me:SE/CRET@"), url.replace("://", "://me:SE CRET@"), f"zip::{signed}"):
        with pytest.raises(UsageError) as caught:
            find_inputs([wrong])
        shown.append(caught.value)
    assert "CRET" not in repr(shown)


def test_a_mirror_may_need_credentials(crawl_server, read_all):
    crawl, base = crawl_server.add_crawl(), crawl_server.url.replace("://", "://me:secret@") + "/?token=secret"
    assert len(read_all(crawl, cc_base=base)[0]) == 40
    assert {request.query for request in crawl_server.requests} == {"token=secret"}
    assert find_inputs([crawl], cc_base=base) == find_inputs([crawl])


def test_two_files_that_only_a_query_tells_apart_are_refused(crawl_server):
    crawl_server.routes["get"] = lambda handler: (200, json.dumps({"text": handler.path}).encode())
    with pytest.raises(UsageError, match="differ only in their query"):
        find_inputs([f"{crawl_server.url}/get?id={number}" for number in (1, 2)])


def test_names_stay_distinct_when_sites_are_mixed(crawl_server, jsonl):
    urls = [crawl_server.put(f"x/{folder}/corpus.jsonl", b"") for folder in "ab"]
    assert [file.name for file in find_inputs(urls)] == ["a/corpus.jsonl", "b/corpus.jsonl"]
    names = [file.name for file in find_inputs([urls[0], jsonl([]), crawl_server.add_crawl(files=1)])]
    assert names[:2] == [f"127.0.0.1_{crawl_server.server_port}/corpus.jsonl", "corpus.jsonl"]
    assert names[2].startswith("crawl-data/")
    with pytest.raises(UsageError, match="would both be named"):
        find_inputs(["cc://CC-MAIN-2025-13", crawl_server.root])


@pytest.mark.parametrize(("name", "cause"), [("missing", "404"), ("folder/", "cannot list"), ("*.gz", "cannot list")])
def test_wrong_addresses_name_the_cause(crawl_server, name, cause):
    with pytest.raises(UsageError, match=cause):
        find_inputs([f"{crawl_server.url}/{name}"])


def test_pauses_are_polite_and_patient(monkeypatch):
    pauses = []
    monkeypatch.setattr(time, "monotonic", lambda: sum(pauses))
    patience = Patience("read", sleep=pauses.append)
    with pytest.raises(DecantError, match="503"):
        while True:
            patience.wait(status_fault(503))
    assert 1 <= pauses[0] < pauses[1] < pauses[2] and max(pauses) <= 90 and 1100 < sum(pauses) <= 1200
    assert len(set(pauses)) == len(pauses)
    for header in ("300", formatdate(time.time() + 300, usegmt=True)):
        patience.reset()
        patience.wait(status_fault(429, header))
        assert 240 < pauses[-1] <= 300


def test_every_retry_waits(crawl_server, monkeypatch):
    (file,) = find_inputs([crawl_server.put("file", content("jsonl"))])
    monkeypatch.setenv("DECANT_RETRY_PAUSE", "0.05")
    crawl_server.faults, crawl_server.requests = [(429, b"", {"Retry-After": 1}), "cut", "cut", "hang up"], []
    rows_of(whole(file))
    times = [request.time for request in crawl_server.requests]
    assert times[1] - times[0] >= 1 and all(times[n + 1] - times[n] >= 0.05 for n in range(4))
