import bz2
import gzip
import io
import lzma
import random
import zlib

import brotli
import lz4.frame
import pytest
from fastwarc import ArchiveIterator, WarcRecordType
from hypothesis import given
from hypothesis import strategies as st

from decant.formats import bodies, streams
from decant.formats.columns import CHARSET, HTML, OFFSET, UNREADABLE
from decant.formats.damage import MAX_RECORD_BYTES
from decant.formats.inputs import find_inputs, split
from decant.formats.reading import ReadOptions, check
from decant.formats.streams import zstd

PAGE = b"<html><body><p>" + b"A sentence of the page. " * 40 + b"</p></body></html>"
COMPRESSORS = {
    "plain": bytes,
    "gzip": lambda data: gzip.compress(data, mtime=0),
    "zstd": lambda data: zstd.compress(data, options={zstd.CompressionParameter.checksum_flag: 1}),
    "lz4": lambda data: lz4.frame.compress(data, content_checksum=True),
    "bzip2": bz2.compress,
    "xz": lambda data: lzma.compress(data, preset=0),
}


def record(kind, block, name="a", fields="", length_error=0):
    head = (
        f"WARC/1.0\r\nWARC-Type: {kind}\r\nWARC-Record-ID: <{name}>\r\nWARC-Date: 2025-03-15T10:00:00Z\r\n"
        f"WARC-Target-URI: https://example.org/{name}\r\n{fields}Content-Length: {len(block) + length_error}\r\n\r\n"
    )
    return head.encode() + block + b"\r\n\r\n"


def response(body=PAGE, name="a", http="Content-Type: text/html\r\n", status="200 OK", **options):
    return record("response", f"HTTP/1.1 {status}\r\n{http}\r\n".encode() + body, name, **options)


def page(number, size=200):
    return b"<html><p>" + random.Random(number).randbytes(size).hex().encode() + b"</p></html>"


def crawl(count, size=200):
    info = record("warcinfo", b"software: test\r\nisPartOf: CC-MAIN-2020-10\r\n")
    return [info, *(response(page(number, size), number) for number in range(count))]


def packed(records, codec):
    return b"".join(map(COMPRESSORS[codec], records))


def pages(rows):
    return [row[HTML] for row in rows if not row.get(UNREADABLE)]


def in_chunks(body, size=100):
    parts = [body[at : at + size] for at in range(0, len(body), size)]
    return b"".join(b"%x\r\n%s\r\n" % (len(part), part) for part in parts) + b"0\r\n\r\n"


@pytest.mark.parametrize("codec", COMPRESSORS)
@pytest.mark.parametrize("member_bytes", [None, 333, 10**6], ids=["by record", "by block", "whole"])
def test_every_compression_gives_the_same_pages(read_bytes, codec, member_bytes):
    members = crawl(5)
    if member_bytes:
        whole = b"".join(members)
        members = [whole[at : at + member_bytes] for at in range(0, len(whole), member_bytes)]
    rows, report = read_bytes(packed(members, codec), "misnamed.jsonl")
    assert pages(rows) == [page(number) for number in range(5)]
    assert (report.damage, report.skipped) == ([], {"warcinfo": 1})


@pytest.mark.parametrize("codec", COMPRESSORS)
def test_data_that_expands_to_many_chunks_is_not_taken_for_cut(read_bytes, codec):
    body = b"<html>" + b"".join(b'"%d":1,' % number for number in range(400_000))
    rows, report = read_bytes(packed([response(body)], codec))
    assert (pages(rows) == [body], report.damage) == (True, [])


@pytest.mark.parametrize("codec", ["gzip", "zstd", "lz4"])
@pytest.mark.parametrize("step", [1, 50, 1000])
def test_the_sizes_of_steps_and_chunks_change_nothing(read_bytes, monkeypatch, codec, step):
    monkeypatch.setattr(streams, "_STEP_BYTES", step)
    monkeypatch.setattr(streams, "CHUNK_BYTES", 128)
    for records in (crawl(3), [b"".join(crawl(3)).ljust(1 << 12, b"\n")]):
        rows, report = read_bytes(packed(records, codec))
        assert (pages(rows), report.damage) == ([page(number) for number in range(3)], [])


def test_columns_of_a_page(read_bytes, tmp_path):
    members = [crawl(0)[0], response(http='content-type: Text/HTML; Charset="Shift_JIS"\r\n')]
    (row,), _ = read_bytes(packed(members, "gzip"), "a.warc.gz")
    assert row == {
        "text": None,
        "id": "<a>",
        "dump": "CC-MAIN-2020-10",
        "url": "https://example.org/a",
        "date": "2025-03-15T10:00:00Z",
        "file_path": str(tmp_path / "a.warc.gz"),
        HTML: PAGE,
        CHARSET: "shift_jis",
        OFFSET: len(packed(members[:1], "gzip")),
    }


def test_wet_gives_valid_text_and_no_pages(read_bytes, tmp_path):
    data = record("conversion", "Grüße\n".encode() + b"\xe2\x82", fields="Content-Type: text/plain\r\n")
    (row,), _ = read_bytes(data, "a.wet")
    assert (row["text"], HTML in row) == ("Grüße\n\ufffd", False)
    assert not check(find_inputs([tmp_path])[0], ReadOptions())


def test_dump_comes_from_option_then_warcinfo_then_path(read_bytes):
    name = "CC-MAIN-2019-04/CC-MAIN-20190115-0.warc"
    assert read_bytes(b"".join(crawl(1)), name, dump="mine")[0][0]["dump"] == "mine"
    assert read_bytes(b"".join(crawl(1)), name)[0][0]["dump"] == "CC-MAIN-2020-10"
    assert read_bytes(response(), name)[0][0]["dump"] == "CC-MAIN-2019-04"
    assert read_bytes(response())[0][0]["dump"] == "default"


def test_what_is_not_a_page_is_counted_by_kind(read_bytes):
    others = {
        "request": record("request", b"GET / HTTP/1.1\r\n\r\n"),
        "revisit": record("revisit", b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n"),
        "status 404": response(status="404 Not Found"),
        "status 301": response(status="301 Moved"),
        "application/pdf": response(b"%PDF-1.4"),
        "image/png": response(fields="WARC-Identified-Payload-Type: image/png\r\n"),
        "text/dns": record("response", b"example.org. 1 IN A", fields="Content-Type: text/dns\r\n"),
        "unknown type": response(b"no markup", http=""),
    }
    kept = [response(http=""), record("resource", PAGE, fields="Content-Type: text/html\r\n")]
    rows, report = read_bytes(b"".join([*others.values(), *kept]))
    assert (pages(rows), report.skipped) == ([PAGE, PAGE], dict.fromkeys(others, 1))


def test_long_headers(read_bytes):
    http = f"Set-Cookie: {'a' * 100_000}\r\nContent-Type: text/html; charset=gbk\r\n"
    (row,), _ = read_bytes(response(name="b" * 50_000, http=http))
    assert (row[HTML], row[CHARSET], len(row["url"])) == (PAGE, "gbk", 50_020)


def test_kinds_and_messages_are_bounded(read_bytes):
    _, report = read_bytes(b"".join(response(http=f"Content-Type: x/{n}\r\n") + b"noise" for n in range(500)))
    assert (report.skipped.total(), len(report.skipped)) == (500, 101)
    assert (report.damage_count, len(report.damage)) == (500, 21)
    assert "480 more" in report.damage[-1]


@pytest.mark.parametrize("claim", ["", "Transfer-Encoding: chunked\r\nContent-Encoding: br\r\nContent-Length: 7\r\n"])
@pytest.mark.parametrize("chunk", [bytes, in_chunks])
@pytest.mark.parametrize(
    "compress",
    [
        bytes,
        gzip.compress,
        brotli.compress,
        zlib.compress,
        zstd.compress,
        lambda body: zlib.compress(body, wbits=-15),
        lambda body: gzip.compress(gzip.compress(body)),
        lambda body: gzip.compress(body[:50]) + gzip.compress(body[50:]),
    ],
)
def test_bodies_are_decoded_by_their_bytes(read_bytes, claim, chunk, compress):
    rows, report = read_bytes(response(chunk(compress(PAGE)), http="Content-Type: text/html\r\n" + claim))
    assert (pages(rows), report.damage) == ([PAGE], [])


@pytest.mark.parametrize("length", [0, 7, len(PAGE) + 1, 10**12])
def test_a_wrong_http_length_is_ignored(read_bytes, length):
    rows, report = read_bytes(response(http=f"Content-Type: text/html\r\nContent-Length: {length}\r\n") + response())
    assert (pages(rows), report.damage) == ([PAGE, PAGE], [])


@given(st.text(max_size=60), st.booleans())
def test_a_plain_body_is_left_alone(start, claimed):
    body = b"." + start.encode() + PAGE
    assert bodies.decode(body, claimed) == body


def test_a_number_on_the_first_line_is_not_a_chunk():
    assert bodies.decode(b"2024\r\n" + PAGE, chunked=False) == b"2024\r\n" + PAGE
    assert bodies.decode(b"0\r\n" + PAGE, chunked=True) == b"0\r\n" + PAGE


def test_a_body_cut_by_the_crawler_gives_its_beginning():
    whole = page(0, 5000)
    for stored in (in_chunks(whole), in_chunks(whole, 10**6), gzip.compress(whole)):
        body = bodies.decode(stored[:3000], chunked=True)
        assert len(body) > 2000 and whole.startswith(body)


@pytest.mark.parametrize("codec", ["plain", "gzip", "zstd", "lz4"])
@pytest.mark.parametrize("by_record", [True, False])
def test_a_cut_at_any_offset_is_reported_and_earlier_pages_stay(read_bytes, codec, by_record):
    records = crawl(2, size=10)
    members = [COMPRESSORS[codec](part) for part in (records if by_record else [b"".join(records)])]
    data = b"".join(members)
    ends = [len(b"".join(members[:count])) for count in range(len(members) + 1)]
    clean_ends = [len(b"".join(records[:count])) for count in range(4)] if codec == "plain" else ends
    for cut in range(1, len(data), 1 if codec == "gzip" else 3):
        rows, report = read_bytes(data[:cut])
        assert bool(report.damage) == (cut not in clean_ends), cut
        assert pages(rows) == [page(0, 10), page(1, 10)][: len(pages(rows))]
        assert len(pages(rows)) >= sum(end <= cut for end in ends[2:])


def test_a_cut_page_goes_to_the_ledger(read_bytes):
    rows, report = read_bytes(b"".join(crawl(2))[:-100], "cut.warc")
    assert [(row["id"], row[UNREADABLE]) for row in rows] == [("<0>", None), ("<1>", "truncated_record")]
    assert report.damage == [f"cut.warc, byte {rows[1][OFFSET]:,}: the data ends in the middle of a record"]


@pytest.mark.parametrize("codec", ["plain", "gzip", "zstd", "lz4"])
@pytest.mark.parametrize("place", [1, 2, 5])
def test_garbage_between_records_loses_no_page(read_bytes, codec, place):
    members = [COMPRESSORS[codec](part) for part in crawl(4)]
    members.insert(place, random.Random(0).randbytes(3000))
    rows, report = read_bytes(b"".join(members))
    assert (pages(rows), report.damage_count) == ([page(number) for number in range(4)], 1)


@pytest.mark.parametrize("codec", ["plain", "gzip"])
@pytest.mark.parametrize("error", [-300, -5, -1, 1, 2, 4, 5, 300, 10**8, 10**15])
def test_a_wrong_length_costs_at_most_its_own_page(read_bytes, codec, error):
    records = crawl(4)
    records[2] = response(page(1), 1, length_error=error)
    rows, report = read_bytes(packed(records, codec))
    assert pages(rows) == [page(number) for number in range(4) if number != 1 or abs(error) < 10]
    assert (len(rows), report.damage_count) == (4, 1)


def test_a_record_cut_short_never_takes_in_the_next(read_bytes):
    spaced = b"<html>" + b"<p>a</p>\r\n\r\n" * 40
    for lost in range(100, 125):
        rows, report = read_bytes(response(spaced)[: -lost - 200] + response(spaced) + response())
        assert (pages(rows), report.damage_count) == ([spaced, PAGE], 1)


@pytest.mark.parametrize("codec", ["gzip", "zstd", "lz4"])
def test_a_changed_byte_never_gives_a_wrong_page(read_bytes, codec):
    before, victim, after = (COMPRESSORS[codec](part) for part in crawl(3, size=40)[1:])
    for at in range(0, len(victim), 2):
        rows, report = read_bytes(before + victim[:at] + bytes([victim[at] ^ 0x55]) + victim[at + 1 :] + after)
        expected = [page(number, 40) for number in range(3)]
        assert pages(rows) == expected or (pages(rows) == expected[::2] and report.damage), at


def test_oversized_records_and_bombs_go_to_the_ledger(read_bytes):
    huge = PAGE + bytes(MAX_RECORD_BYTES)
    records = [response(huge), response(gzip.compress(huge, 1)), response(brotli.compress(huge, quality=1)), response()]
    rows, report = read_bytes(b"".join(map(zstd.compress, records)))
    assert ([row[UNREADABLE] for row in rows], report.damage) == (["too_large"] * 3 + [None], [])


@pytest.mark.parametrize("codec", ["plain", "gzip"])
@pytest.mark.parametrize("damaged", [False, True])
def test_pieces_hold_each_record_once_despite_a_nested_archive(read_bytes, tmp_path, codec, damaged):
    inner = packed([response(page(-number, 2000), "inner") for number in range(1, 90)], codec)
    records = crawl(200, size=2000)
    records.insert(50, response(inner, http="Content-Type: application/warc\r\n"))
    members = [COMPRESSORS[codec](part) for part in records]
    if damaged:
        members[120] = members[120][:900]
    whole, whole_report = read_bytes(b"".join(members))
    assert len(pages(whole)) == 200 - damaged
    for target in (7_000, 60_000):
        assert len(split(find_inputs([tmp_path])[0], target)) > 4
        rows, report = read_bytes(b"".join(members), target=target)
        assert (rows, report.skipped, report.damage_count) == (whole, whole_report.skipped, damaged)


def arc(count, version=1):
    def entry(url, block, kind="text/html"):
        more = "200 - - 0 a.arc " * (version == 2)
        return f"{url} 10.0.0.1 20140216050221 {kind} {more}{len(block)}\n".encode() + block + b"\n"

    http = b"HTTP/1.1 200 OK\r\nContent-Type: text/html; charset=gbk\r\n\r\n"
    others = [entry("filedesc://a.arc", b"1 0 Test\n", "text/plain"), entry("dns:example.org", b"A 1", "text/dns")]
    return [*others, *(entry(f"http://example.org/a b/{number}", http + page(number)) for number in range(count))]


@pytest.mark.parametrize("codec", ["plain", "gzip"])
@pytest.mark.parametrize("version", [1, 2])
def test_arc_gives_its_pages(read_bytes, codec, version):
    rows, report = read_bytes(packed(arc(3, version), codec))
    assert (pages(rows), report.damage) == ([page(number) for number in range(3)], [])
    assert report.skipped == {"warcinfo": 1, "text/dns": 1}
    assert [rows[2][name] for name in ("url", "date", CHARSET, OFFSET)] == [
        "http://example.org/a b/2",
        "2014-02-16T05:02:21Z",
        "gbk",
        len(packed(arc(2, version), codec)),
    ]


@pytest.mark.parametrize("codec", ["plain", "gzip"])
def test_a_damaged_arc_record_costs_only_itself(read_bytes, codec):
    records = arc(4)
    records[3] = records[3][:200] + b"\n"
    rows, report = read_bytes(packed(records, codec)[:-50])
    assert (pages(rows), len(rows), report.damage_count) == ([page(0), page(2)], 4, 2)


def test_files_of_warc_tools_give_the_pages_that_fastwarc_finds(read_bytes, shared):
    for path in sorted((shared / "archives").glob("*/*")):
        rows, report = read_bytes(path.read_bytes())
        assert rows or report.skipped
        assert not report.damage or path.name.startswith(
            ("not-really", "clipped", "example-trunc", "example-wrong", "example-space-in-url", "202", "bad")
        ), path
        if path.name.startswith("warcfile"):
            responses = ArchiveIterator(io.BytesIO(path.read_bytes()), record_types=WarcRecordType.response)
            assert pages(rows) == [found.reader.read() for found in responses]
