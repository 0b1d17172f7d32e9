import datetime
import gzip
import io
import json
import tarfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from decant.errors import UsageError
from decant.formats import json_rows
from decant.formats.columns import CHARSET, FINEWEB_SCHEMA, HTML, OFFSET, UNREADABLE
from decant.formats.damage import MAX_NESTING, MAX_RECORD_BYTES, MAX_VALUES
from decant.formats.inputs import find_inputs, split
from decant.formats.reading import ReadOptions, ReadReport, as_documents, check, read
from decant.formats.streams import zstd

ROWS = [{"id": f"d{number}", "text": f"Text № {number} " * 3} for number in range(40)]
JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.sampled_from([0.5, 2.0, "", "7", "é\n", "2024-01-02"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("abc"), inner, max_size=2),
    max_leaves=4,
).filter(lambda value: all(len(digits) < 15 for digits in json.dumps(value).replace(",", " ").split()))


def jsonl(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode()


def parquet(columns, **options):
    sink = io.BytesIO()
    pq.write_table(pa.table(columns), sink, **options)
    return sink.getvalue()


def column(rows, name):
    return [row.get(name) for row in rows]


def without_null_fields(value):
    if isinstance(value, dict):
        return {key: without_null_fields(item) for key, item in value.items() if item is not None}
    return [without_null_fields(item) for item in value] if isinstance(value, list) else value


@pytest.mark.parametrize(
    "save",
    [
        gzip.compress,
        zstd.compress,
        lambda data: b"\x50\x2a\x4d\x18\x04\0\0\0size" + zstd.compress(data),
        lambda data: gzip.compress(data[:777]) + gzip.compress(data[777:]),
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.replace(b"\n", b"\n\xef\xbb\xbf", 1),
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: b"\n \n" + data.replace(b"\n", b"\n\r\n\t\n"),
        lambda data: data.replace(b"\n", b" \n "),
        lambda data: data.replace(b'"text"', b'"Text"').replace(b'"id"', b'"ID"'),
        lambda data: data.replace(b'"text"', b'"content"'),
        bytes.rstrip,
    ],
)
@pytest.mark.parametrize("target", [500, 1 << 30])
def test_jsonl_as_people_save_it(read_bytes, save, target):
    rows, report = read_bytes(save(jsonl(ROWS)), target=target)
    assert ([{"id": row["id"], "text": row["text"]} for row in rows], report.damage) == (ROWS, [])


def test_every_odd_line_is_accounted_for(read_bytes):
    lines = {
        rb'{"id": 1, "text": "a \ud83d b \ud83d\ude00", "\udc00": NaN}': ("1", "a \ufffd b 😀", None),
        b'{"id": 1, "text": null}': ("1", None, "no_text"),
        b'{"id": 18446744073709551615, "text": "tab\there"}': ("18446744073709551615", "tab\there", None),
        b'{"id": 2.0, "text": 5}': ("2", None, "no_text"),
        b'{"id": "x", "text": "caf\xe9"}': ("x", "caf\ufffd", None),
        b'{"text": ""}': (None, "", None),
        b"{}": (None, None, "no_text"),
        b'{"text": "cut': (None, None, "invalid_json"),
        b"null": (None, None, "invalid_json"),
    }
    data = b"\n".join(lines)
    for target in (1, 1 << 30):
        rows, report = read_bytes(data, "a.jsonl", target)
        expected = [(name or f"a.jsonl:{data.index(line)}", *rest) for line, (name, *rest) in lines.items()]
        assert [(row["id"], row["text"], row[UNREADABLE]) for row in rows[:-1]] == expected[:-1]
        assert (rows[-1][UNREADABLE], report.damage_count) == ("invalid_json", 3)


def test_an_object_over_two_lines_does_not_shift_the_rows(read_bytes):
    rows, _ = read_bytes(jsonl(ROWS) + b'{"text": "a"}{"text": "b"}\n{"text":\n"c"}\n')
    assert column(rows, UNREADABLE)[40:] == ["invalid_json"] * 3


def test_clean_lines_are_parsed_by_arrow_and_keep_their_values(read_bytes, monkeypatch):
    parsed = []
    by_python = json_rows.BlockParser._row
    monkeypatch.setattr(json_rows.BlockParser, "_row", lambda *call: parsed.append(1) or by_python(*call))
    row = {"text": "a", "date": "2024-01-02", "n": 2**62, "none": None, "m": {"at": ["2024-01-02T03:04:05Z"], "e": []}}
    rows, _ = read_bytes(jsonl([row] * 20_000))
    assert (len(rows), {name: rows[-1][name] for name in row}) == (20_000, row)
    assert len(parsed) < 200


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(st.lists(JSON_VALUES, min_size=1, max_size=5))
def test_values_survive_however_rows_fall_into_batches(read_bytes, monkeypatch, values):
    monkeypatch.setattr(json_rows, "_SAMPLE_LINES", 1)
    data = jsonl({"text": "a", "extra": value} for value in values)
    whole, _ = read_bytes(data)
    assert without_null_fields(column(whole, "extra")) == without_null_fields(values)
    assert without_null_fields(read_bytes(data, target=1)[0]) == without_null_fields(whole)


@pytest.mark.parametrize("compress", [gzip.compress, zstd.compress])
def test_a_cut_at_any_offset_is_reported_and_earlier_rows_stay(read_bytes, compress):
    first = compress(jsonl(ROWS[:20]))
    data = first + compress(jsonl(ROWS[20:]))
    for cut in set(range(1, len(data))) - {len(first)}:
        rows, report = read_bytes(data[:cut])
        texts = [row["text"] for row in rows if not row.get(UNREADABLE)]
        assert report.damage and texts == column(ROWS, "text")[: len(texts)], cut
        assert len(texts) >= 20 * (cut > len(first))


def test_a_wrong_checksum_is_reported_and_the_rows_stay(read_bytes):
    rows, report = read_bytes(gzip.compress(jsonl(ROWS))[:-8] + bytes(8))
    assert len(rows) >= 30 and "corrupt" in report.damage[0]


def test_long_and_deep_lines_go_to_the_ledger(read_bytes):
    def nested(depth):
        return b'{"text": "[[{\\"", "deep": ' + b"[" * (depth - 1) + b"]" * (depth - 1) + b"}\n"

    long = b'{"text": "' + b"a" * (MAX_RECORD_BYTES + (3 << 20)) + b'"}\n'
    many = b'{"text": "a", "deep": [' + b"1," * MAX_VALUES + b"1]}\n"
    lines = [nested(MAX_NESTING) * 40, nested(MAX_NESTING + 1), nested(10**6), long, many, jsonl(ROWS[:1])]
    rows, _ = read_bytes(zstd.compress(b"".join(lines)))
    assert column(rows, UNREADABLE)[39:] == [None, "too_deep", "too_deep", "too_large", "too_large", None]
    assert rows[-1][OFFSET] == sum(map(len, lines[:-1]))


def test_an_object_used_as_a_map_does_not_become_a_column_for_each_key(read_bytes):
    rows, _ = read_bytes(jsonl({"text": "a", "counts": {f"word{n}": n}} for n in range(30_000)))
    assert rows[-1]["counts"] == {"word29999": 29999}


def test_dclm_and_dolma_rows(read_bytes):
    headers = {"WARC-Record-ID": "<urn:1>", "WARC-Target-URI": "https://a.org/", "WARC-Date": "2019-01-20T01:02:03Z"}
    dclm = {"text": "a", "metadata": headers, "warcinfo": "robots: checked\r\nisPartOf: CC-MAIN-2019-04\r\nx: y"}
    dolma = {"text": "b", "id": "7", "metadata": {"url": "https://b.org/"}}
    dated = [dolma | {"source": "wiki", "created": "2023-04-02"}, dolma | {"metadata": {"date_download": "2020-05-25"}}]
    rows, _ = read_bytes(jsonl([dclm, dolma, *dated]))
    assert [(row["id"], row["url"], row["date"], row["dump"]) for row in rows] == [
        ("<urn:1>", "https://a.org/", "2019-01-20T01:02:03Z", "CC-MAIN-2019-04"),
        ("7", "https://b.org/", None, "default"),
        ("7", "https://b.org/", "2023-04-02", "default"),
        ("7", None, "2020-05-25", "default"),
    ]


def test_the_text_column_is_found_or_asked_for(read_bytes):
    with pytest.raises(UsageError, match=r"'content' or 'body'.*content, body.*--set input.text_column=NAME"):
        read_bytes(jsonl([{"content": "a", "body": "b"}]))
    with pytest.raises(UsageError, match="columns are: story"):
        read_bytes(parquet({"story": ["a"]}))
    with pytest.raises(UsageError, match="no column 'tale'"):
        read_bytes(parquet({"text": ["a"]}), text_column="tale")
    with pytest.raises(UsageError, match="int64 in its column 'text'"):
        read_bytes(parquet({"text": [1]}))
    (row,), _ = read_bytes(parquet({"text": ["a"], "story": ["b"]}), text_column="story")
    assert (row["text"], row["input_text"]) == ("b", "a")


def test_fineweb_columns_get_fineweb_types():
    columns = {
        "token_count": ["12", "many"],
        "language_score": pa.array([0.5, None], pa.float32()),
        "language": pa.array(["en", "en"]).dictionary_encode(),
        "date": [datetime.datetime(2024, 1, 2, 3, 4, 5), None],
        "id": [1, 2],
        "text": pa.array([b"caf\xe9", b"b"], pa.large_binary()),
    }
    table = as_documents(pa.table(columns))
    assert table.schema == FINEWEB_SCHEMA
    assert (table["text"].to_pylist(), table["token_count"].to_pylist()) == (["caf\ufffd", "b"], [12, None])
    assert table["date"][0].as_py().startswith("2024-01-02T03:04:05")
    assert as_documents(table) == table and len(as_documents(table[:0])) == 0


def test_strings_that_are_not_utf8_are_repaired_in_every_column(read_bytes):
    broken = pa.array([b"a\xff", None]).view(pa.string())
    nested = pa.StructArray.from_arrays([pa.ListArray.from_arrays([0, 2, 2], broken), pa.array([1, 2])], ["tags", "n"])
    (row, _), _ = read_bytes(parquet({"text": broken, "url": broken, "nested": nested}))
    assert (row["text"], row["url"], row["nested"]) == ("a\ufffd", "a\ufffd", {"tags": ["a\ufffd", None], "n": 1})


def test_tables_of_pages(read_bytes, tmp_path):
    rows, _ = read_bytes(parquet({"html": [b"<p>\xe9", None], "html_charset": ["latin-1", None]}))
    assert [(row[HTML], row[CHARSET], row[UNREADABLE]) for row in rows] == [
        (b"<p>\xe9", "latin-1", None),
        (None, None, "no_text"),
    ]
    assert "html" not in rows[0] and check(find_inputs([tmp_path])[0], ReadOptions())
    rows, _ = read_bytes(jsonl([{"text": "a", "html": "<p>a"}, {"text": "", "html": "<p>é"}]))
    assert [(row["text"], row[HTML]) for row in rows] == [("a", None), (None, "<p>é".encode())]
    assert rows[1][CHARSET] == "utf-8"


@pytest.mark.parametrize("group_rows", [7, 5000])
def test_parquet_pieces_hold_each_row_once(read_bytes, tmp_path, group_rows):
    count = 40 * group_rows if group_rows < 10 else group_rows
    rows, _ = read_bytes(parquet({"text": list(map(str, range(count)))}, row_group_size=group_rows), target=1000)
    assert len(split(find_inputs([tmp_path])[0], 1000)) > 4
    assert [(row["text"], row[OFFSET]) for row in rows] == [(str(number), number) for number in range(count)]


def test_damaged_parquet(read_bytes):
    data = parquet(pa.Table.from_pylist(ROWS), row_group_size=10, write_page_checksum=True)
    at = pq.read_metadata(io.BytesIO(data)).row_group(1).column(1).dictionary_page_offset + 30
    rows, report = read_bytes(data[:at] + bytes(20) + data[at + 20 :])
    assert column(rows, "id") == column(ROWS[:10] + ROWS[20:], "id") and "rows 10 to 19" in report.damage[0]
    for cut in (2, 100, len(data) - 1):
        rows, report = read_bytes(data[:cut])
        assert rows == [] and "cut or corrupt" in report.damage[0]


@pytest.mark.parametrize("save", [jsonl, lambda rows: parquet(pa.Table.from_pylist(rows))])
def test_batches_are_bounded_in_bytes(tmp_path, save):
    (tmp_path / "copies").write_bytes(save([{"text": "a" * 100_000}] * 400))
    (piece,) = split(find_inputs([tmp_path])[0], 1 << 30)
    sizes = [len(batch) for batch in read(piece, ReadOptions(), ReadReport())]
    assert sum(sizes) == 400 and max(sizes) <= 84


@pytest.mark.parametrize(
    "data", [b"", b"\n\n", gzip.compress(b"", mtime=0), parquet({"text": pa.array([], pa.string())})]
)
def test_an_empty_file_is_fine(read_bytes, data):
    rows, report = read_bytes(data)
    assert (rows, report.damage) == ([], [])


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (json.dumps(column(ROWS, "text")).encode(), "something else than objects"),
        (json.dumps({"data": ROWS}, indent=2).encode(), "columns are: data"),
        (b"%PDF-1.7", "a PDF file"),
        (gzip.compress(parquet({"text": ["a"]})), "Decompress it first"),
        (jsonl(ROWS).decode().encode("utf-16-be"), "UTF-16"),
        (b"<!DOCTYPE html><h1>503</h1>", "failed download"),
        (gzip.compress(tarfile.TarInfo("a.jsonl").tobuf() + jsonl(ROWS)), "tar archive"),
        (b"\x7fELF\x02", "is not WARC, WET, ARC"),
    ],
)
def test_other_formats_are_refused_by_name(read_bytes, data, cause):
    with pytest.raises(UsageError, match=cause):
        read_bytes(data, "data.jsonl")
