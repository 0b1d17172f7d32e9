"""CSV, JSON arrays, Arrow files, and files of one document."""

import csv
import gzip
import io
import json
import uuid

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from decant.errors import UsageError
from decant.formats import sheet_rows, streams
from decant.formats.columns import HTML, OFFSET, UNREADABLE
from decant.formats.streams import zstd

TEXTS = ['She said "hi", and left;\nthen\tcame back', " C:\\new\\", "NA", "#1 'tis | été", '{"a": [1, "}"]}']
ROWS = [{"id": f"00{number}", "text": text} for number, text in enumerate(TEXTS)]
COLUMNS = pa.Table.from_pylist(ROWS).to_pydict()
SMALL_TEXTS = st.lists(st.text('aé ,;\t"\\\n{}[]', min_size=1, max_size=12).filter(str.strip), min_size=1, max_size=6)
HEADERS = ["text\n", "id,text\r\n", "text\tid\r", "text\t\n", "id, text\n"]
with_fixtures = settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=40)


def sheet(rows, names=("id", "text"), **dialect):
    text = io.StringIO()
    writer = csv.DictWriter(text, names, extrasaction="ignore", **{"lineterminator": "\n"} | dialect)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


def arrow(rows, writer=pa.ipc.new_file, **options):
    table, sink = pa.Table.from_pylist(rows), io.BytesIO()
    with writer(sink, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as file:
        file.write_table(table, 2)
    return sink.getvalue()


def values(rows, *names):
    return [{name: row.get(name) for name in names or ("id", "text")} for row in rows]


def outcomes(rows):
    return [row.get(UNREADABLE) or row["text"] for row in rows]


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.csv", sheet(ROWS)),
        ("a.csv", b"\xef\xbb\xbf" + sheet(ROWS).replace(b"\n", b"\r\n")),
        ("a.csv", sheet(ROWS, lineterminator="\r\n").replace(b"\n", b"\r\n")),
        ("a.csv", sheet(ROWS, delimiter=";", quoting=csv.QUOTE_ALL).rstrip()),
        ("a.csv", sheet(ROWS, doublequote=False, escapechar="\\", quoting=csv.QUOTE_ALL)),
        ("a.csv", b"My texts,\n\n" + sheet(ROWS).replace(b"\n00", b"\n,\n\n00")),
        ("a.csv", sheet(ROWS, ("id", "text", ""))),
        ("a.csv", sheet(ROWS, ("", "id", "text"), delimiter="|")),
        ("a.CSV.gz", gzip.compress(sheet(ROWS))),
        ("a.tsv.zst", zstd.compress(sheet(ROWS, delimiter="\t"))),
        ("excel.txt", sheet(ROWS, ("id", "page title", "text"), delimiter="\t")),
        ("excel.txt", sheet(ROWS, delimiter="\t").replace(b"text", b"Content", 1)),
        ("a.csv", b"Content\n\n" + sheet(ROWS)),
        ("a.csv", b"Texts, March\n" + sheet(ROWS)),
        ("a.csv", sheet(ROWS, ("id", "Seen\nby", "text"))),
        ("misnamed.jsonl", sheet(ROWS)),
        ("columns.json", json.dumps({name: dict(enumerate(column, 3)) for name, column in COLUMNS.items()}).encode()),
        ("index.json", json.dumps({f"row {row['id']}": row for row in ROWS}, indent=1).encode()),
        ("split.json", json.dumps({"columns": list(COLUMNS), "data": [list(row.values()) for row in ROWS]}).encode()),
        ("table.json.gz", gzip.compress(json.dumps({"schema": {"fields": []}, "data": ROWS}).encode())),
        ("wrapped.json", json.dumps({"count": 5, "results": ROWS}).encode("utf-16")),
        ("lists.json", json.dumps(COLUMNS).encode()),
        ("a.json", json.dumps(ROWS).encode()),
        ("a.json", b"\xef\xbb\xbf" + json.dumps(ROWS, indent=2).replace("\n", "\r\n").encode()),
        ("a.json.gz", gzip.compress("".join(json.dumps(row, indent=1) + "\n" for row in ROWS).encode())),
        ("misnamed.txt", "\n".join(map(json.dumps, ROWS)).encode()),
        ("a.arrow", arrow(ROWS, pa.ipc.new_stream)),
        ("a.feather", arrow(ROWS, compression="zstd")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_tables_as_people_save_them(read_bytes, name, data):
    rows, report = read_bytes(data, name, target=50)
    assert (values(rows), report.damage) == (ROWS, [])


@with_fixtures
@given(SMALL_TEXTS, st.sampled_from(",;\t"), st.sampled_from([("text",), ("id", "text"), ("text", "id")]))
def test_any_text_survives_a_sheet(read_bytes, monkeypatch, texts, delimiter, names):
    monkeypatch.setattr(streams, "CHUNK_BYTES", 7)
    monkeypatch.setattr(sheet_rows, "_LOOK_AHEAD", 16)
    rows, report = read_bytes(
        sheet([{"id": 1, "text": text} for text in texts], names, delimiter=delimiter), "a.csv", escapes=False
    )
    assert (outcomes(rows), report.damage) == (texts, [])


@with_fixtures
@given(SMALL_TEXTS, st.sampled_from([None, 1]), st.integers(1, 9))
def test_any_text_survives_a_json_array(read_bytes, monkeypatch, texts, indent, chunk_bytes):
    monkeypatch.setattr(streams, "CHUNK_BYTES", chunk_bytes)
    data = json.dumps([{"text": text, "more": [{"a": text}]} for text in texts], indent=indent).encode()
    rows, report = read_bytes(data)
    assert (outcomes(rows), report.damage) == (texts, [])
    assert all(data[row[OFFSET] :].lstrip().startswith(b"{") for row in rows)


@pytest.mark.parametrize("dialect", [{"delimiter": "\t"}, {"doublequote": False, "escapechar": "\\", "quoting": 1}])
def test_the_quoting_of_a_long_sheet_is_told_from_its_head(read_bytes, dialect):
    for length in range(1000, 1004):
        texts = ['"a" b, ' * length] * 50
        assert outcomes(read_bytes(sheet([{"id": 1, "text": text} for text in texts], **dialect), "a.csv")[0]) == texts


@pytest.mark.parametrize("plain_rows", [0, 100_000])
def test_tabs_need_no_quoting(read_bytes, plain_rows):
    texts = ["plain"] * plain_rows + ['"Hello," he said', 'a 5" disk', '"never closed', "last"]
    rows, report = read_bytes("".join(f"1\t{text}\n" for text in ["text", *texts]).encode(), "a.tsv")
    assert (outcomes(rows), report.damage) == (texts, [])


def test_a_broken_row_costs_only_itself(read_bytes):
    data = b'id,text\n1,a\n2,b,c\n3,"never closed\n4,d\n5,"e"\n6,\n7\n8,caf\xe9 \xc3\xa9\n9,"cut'
    rows, report = read_bytes(data, "a.csv")
    broken = "invalid_row"
    assert outcomes(rows) == ["a", broken, broken, "d", "e", "no_text", "no_text", "caf\ufffd é", broken]
    assert report.damage_count == 4 and "row at byte 12: more cells" in report.damage[0]


@with_fixtures
@given(st.lists(st.sampled_from([*'a ,\t"\n\r\ufeff\\N', '\\"']), max_size=12), st.sampled_from(HEADERS), st.booleans())
def test_any_rows_are_read_or_refused_one_by_one(read_bytes, parts, header, escapes):
    rows, report = read_bytes("".join([header, *parts]).encode(), "a.csv", escapes=escapes)
    assert outcomes(rows).count("invalid_row") == report.damage_count


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"Title\nid;story\n1;a\n", "columns are: id, story"),
        (b"id,story,kind\n1,Once upon a time,text\n2,The end,image\n", "columns are: id, story, kind"),
        (b'id,story\n1,"A book\nContents\nOne"\n', "columns are: id, story"),
        (b"text,text\na,b\n", "two columns of the same name"),
        ("text\nCafé\n".encode("cp1252"), "CSV UTF-8"),
    ],
)
def test_a_sheet_that_cannot_be_read_is_refused(read_bytes, data, cause):
    with pytest.raises(UsageError, match=cause):
        read_bytes(data, "a.csv")


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("excel.txt", sheet(ROWS, delimiter="\t").decode()),
        ("a.csv", sheet(ROWS).decode()),
        ("a.json", json.dumps(ROWS, ensure_ascii=False)),
        ("a.jsonl", "\r\n".join(map(json.dumps, ROWS))),
    ],
    ids=["txt", "csv", "json", "jsonl"],
)
def test_utf16_with_a_byte_order_mark(read_bytes, monkeypatch, name, text, encoding):
    monkeypatch.setattr(streams, "CHUNK_BYTES", 7)
    rows, report = read_bytes(f"\ufeff{text}".encode(encoding), name, target=50)
    assert (values(rows), report.damage) == (ROWS, [])


def test_the_named_column_tells_the_header_from_a_title(read_bytes):
    assert outcomes(read_bytes(b"Content\nid;story\n1;a\n", "a.csv", text_column="story")[0]) == ["a"]


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.json", json.dumps(ROWS, indent=1).encode()),
        ("a.csv.gz", gzip.compress(sheet(ROWS))),
        ("a.arrow", arrow(ROWS, pa.ipc.new_stream)),
    ],
    ids=["json", "csv", "arrow"],
)
def test_a_cut_is_reported_and_earlier_rows_stay(read_bytes, name, data):
    for cut in range(40, len(data), 1 + len(data) // 80):
        rows, report = read_bytes(data[:cut], name)
        texts = [row["text"] for row in rows if not row.get(UNREADABLE)]
        assert report.damage and texts == TEXTS[: len(texts)], cut
    assert len(texts) >= 4


def test_an_arrow_file_without_its_footer_keeps_its_rows(read_bytes):
    assert values(read_bytes(arrow(ROWS)[:-20])[0]) == ROWS


def test_wrong_offsets_in_an_arrow_file_are_damage(read_bytes):
    data = arrow(ROWS)
    at = data.rindex(len(TEXTS[4]).to_bytes(4, "little") + TEXTS[4].encode())
    rows, report = read_bytes(data[:at] + b"\xff\xff\xff\x0f" + data[at + 4 :])
    assert values(rows) == ROWS[:4] and "from row 4" in report.damage[0]


@pytest.mark.parametrize("text", ["Text, images, sound\nand more\n", "[1] A note\n", "{curly}", "P", "<html>", ""])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_text_file_is_one_document(read_bytes, text, encoding):
    rows, report = read_bytes(text.replace("\n", "\r\n").encode(encoding), "a.TXT")
    assert (values(rows), report.damage) == ([{"id": "a.TXT", "text": text}], [])


@pytest.mark.parametrize("text", ["PAR1 is a receptor.", "ARROW1", "WARC/1.0 is a format."])
def test_a_text_may_open_with_the_name_of_a_format(read_bytes, text):
    assert outcomes(read_bytes(text.encode(), "a.txt")[0]) == [text]


def test_a_table_named_as_a_text_is_still_a_table(read_bytes):
    pq.write_table(pa.Table.from_pylist(ROWS), parquet := io.BytesIO())
    for data in (parquet.getvalue(), arrow(ROWS), arrow(ROWS, pa.ipc.new_stream)):
        assert values(read_bytes(data, "a.txt")[0]) == ROWS


def test_a_template_is_a_page_and_no_json(read_bytes):
    page = b'{% extends "base.html" %}<input type="text">'
    assert values(read_bytes(page, "a.html")[0], HTML) == [{HTML: page}]


def test_a_text_in_another_encoding_is_reported(read_bytes):
    rows, report = read_bytes("Café".encode("cp1252"), "a.txt")
    assert outcomes(rows) == ["Caf\ufffd"] and "not UTF-8" in report.damage[0]


@pytest.mark.parametrize(("name", "save"), [("a.htm", bytes), ("a.html.gz", gzip.compress), ("a.php?p=1", bytes)])
def test_a_saved_page_is_one_document(read_bytes, name, save):
    page = b"<!-- saved from url -->\n<html><p>caf\xe9"
    assert values(read_bytes(save(page), name)[0], "id", HTML) == [{"id": name, HTML: page}]


def test_the_named_column_tells_a_sheet_from_a_text(read_bytes):
    assert outcomes(read_bytes(b"id\tstory\n1\ta\n", "a.txt", text_column="story")[0]) == ["a"]
    assert outcomes(read_bytes(b"Document\t17\nWords.", "a.txt")[0]) == ["Document\t17\nWords."]


def test_a_note_beside_a_sheet_is_a_column(read_bytes):
    rows, report = read_bytes(b"id,text,,\n1,a,,\n2,b,,check\n", "a.csv")
    assert (values(rows, "text", "column_4")[1], report.damage) == ({"text": "b", "column_4": "check"}, [])
    assert "column_3" not in rows[0]


def test_the_parts_of_one_json_document_are_not_its_rows(read_bytes):
    assert outcomes(read_bytes(json.dumps({"text": "a", "data": ROWS}).encode(), "a.json")[0]) == ["a"]
    with pytest.raises(UsageError, match="columns are: story, comments"):
        read_bytes(json.dumps({"story": "a", "comments": ROWS}).encode(), "a.json")


def test_a_cut_table_in_one_json_object_is_refused(read_bytes):
    with pytest.raises(UsageError, match="damaged or too large"):
        read_bytes(json.dumps({"data": ROWS}).encode()[:-9], "a.json")


def test_a_partitioned_table_keeps_the_columns_in_its_folders_names(read_all, tmp_path):
    table = pa.table({"text": ["a", "b"], "dump": ["2024", "2025"], "site": ["a/b c", None]})
    pq.write_to_dataset(table, tmp_path, ["dump", "site"])
    assert values(read_all(tmp_path)[0], *table.column_names) == table.to_pylist()


def test_a_uuid_is_written_as_usual(read_bytes):
    written = "03938ac8-d7d9-436d-ac57-6943558159c3"
    pq.write_table(
        pa.table({"id": pa.array([uuid.UUID(written).bytes], pa.uuid()), "text": ["a"]}), data := io.BytesIO()
    )
    assert values(read_bytes(data.getvalue())[0]) == [{"id": written, "text": "a"}]


@pytest.mark.parametrize("name", ["a.csv", "a.txt"])
@pytest.mark.parametrize(
    ("text", "encoding"),
    [("text\na\n", "utf-16-le"), ("text\na\n", "utf-16-be"), ("\ufeffтекст", "utf-32-le"), ("\ufeffa", "utf-32-be")],
)
def test_other_wide_encodings_are_refused(read_bytes, name, text, encoding):
    with pytest.raises(UsageError, match="UTF-32, or UTF-16 with no byte order mark"):
        read_bytes(text.encode(encoding), name)


@pytest.mark.parametrize(("name", "text"), [("a.csv", "id,text\n1,a{}"), ("a.jsonl", '{{"text": "a{}"}}')])
def test_damaged_utf16_is_listed(read_bytes, name, text):
    rows, report = read_bytes(text.format("\ud800 été déjà vu").encode("utf-16", "surrogatepass"), name)
    assert rows[0]["text"].startswith("a\ufffd") and len(report.damage) == 1


@pytest.mark.parametrize("mark", [b"", b"\xef\xbb\xbf"])
def test_sheets_joined_by_cat(read_bytes, mark):
    rows, report = read_bytes(mark + sheet(ROWS[:2]) + mark + sheet(ROWS[2:]), "a.csv")
    assert (values(rows), report.damage) == (ROWS, [])


@pytest.mark.parametrize(
    ("written", "date"),
    [
        (1709296200000, "2024-03-01T12:30:00Z"),
        (915148800000, "1999-01-01T00:00:00Z"),
        (-315619200000, "1960-01-01T00:00:00Z"),
        (1709296200.25, "2024-03-01T12:30:00Z"),
        ("1709296200", "2024-03-01T12:30:00Z"),
        (1709296201 * 10**9, "2024-03-01T12:30:01Z"),
        (20240301, "20240301"),
        (20240301123000, "20240301123000"),
        (18500301123000, "18500301123000"),
    ],
)
def test_a_date_may_count_from_1970(read_bytes, written, date):
    data = json.dumps([{"text": "a", "date": value} for value in (written, None, "2020-01-01")]).encode()
    assert [row["date"] for row in read_bytes(data)[0]] == [date, None, "2020-01-01"]


def test_categories_as_polars_writes_them(read_bytes):
    kinds = pa.DictionaryArray.from_arrays(pa.array([1, None, 0], pa.uint32()), pa.array("xy", pa.string_view()))
    table = pa.table({"text": pa.array("abc", pa.string_view()), "kind": kinds})
    with pa.ipc.new_file(sink := io.BytesIO(), table.schema) as file:
        file.write_table(table, 2)
    assert [row["kind"] for row in read_bytes(sink.getvalue())[0]] == ["y", None, "x"]
