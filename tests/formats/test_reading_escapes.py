"""Sheets with backslashes, and sheets that are named as texts."""

import csv
import io

import pytest

import decant
from decant.errors import UsageError
from decant.formats.columns import UNREADABLE

TEXTS = ['"Hi," she said.\nThen\tshe left.\n\nFor good', "C:\\new\\", "a\r\nb", "été"]
PLAIN = ["plain words"] * 25_000


def by_python(texts, names=("id", "text"), **dialect):
    file = io.StringIO()
    writer = csv.DictWriter(file, names, extrasaction="ignore", **{"lineterminator": "\n"} | dialect)
    writer.writeheader()
    writer.writerows({"id": 1, "text": text} for text in texts)
    return file.getvalue().encode()


def outcomes(rows):
    return [row.get(UNREADABLE) or row["text"] for row in rows]


@pytest.mark.parametrize("names", [("id", "text"), ("text", "id"), ("text",)])
@pytest.mark.parametrize(("name", "delimiter"), [("a.csv", ","), ("a.csv", "|"), ("a.tsv", "\t")])
@pytest.mark.parametrize("quoting", [csv.QUOTE_NONE, csv.QUOTE_MINIMAL])
def test_what_python_escapes(read_bytes, names, name, delimiter, quoting):
    data = by_python(TEXTS, names, delimiter=delimiter, quoting=quoting, escapechar="\\", doublequote=False)
    rows, report = read_bytes(data, name)
    assert (outcomes(rows), report.damage) == (TEXTS, [])


@pytest.mark.parametrize("dialect", [{"quoting": csv.QUOTE_NONE}, {"doublequote": False}])
def test_the_first_escape_may_come_late(read_bytes, dialect):
    rows, report = read_bytes(by_python(PLAIN + TEXTS, escapechar="\\", **dialect), "a.csv")
    assert (outcomes(rows), report.damage) == (PLAIN + TEXTS, [])


@pytest.mark.parametrize(
    ("name", "data"),
    [
        (
            "mysql.tsv",
            'id\ttext\n1\t"Hi," she said.\\\nThen\\\tshe left.\\\n\\\nFor good\n2\tC:\\\\new\\\\\n3\ta\r\\\nb\n',
        ),
        (
            "mysql.txt",
            'text\tid\n"Hi," she said.\\\nThen\\\tshe left.\\\n\\\nFor good\t1\nC:\\\\new\\\\\t2\na\r\\\nb\t3\n',
        ),
        (
            "mysql.csv",
            'id,text\n1,"\\"Hi,\\" she said.\\\nThen\tshe left.\\\n\\\nFor good"\n2,"C:\\\\new\\\\"\n3,"a\r\\\nb"\n',
        ),
        (
            "postgres.tsv",
            'id\ttext\n1\t"Hi," she said.\\nThen\\tshe left.\\n\\nFor good\n2\tC:\\\\new\\\\\n3\ta\\r\\nb\n',
        ),
    ],
    ids=lambda value: value[:12].split("\t")[0],
)
def test_what_databases_export(read_bytes, name, data):
    rows, report = read_bytes(data.encode(), name)
    assert (outcomes(rows), report.damage) == (TEXTS[:3], [])


def test_a_databases_null(read_bytes):
    rows, _ = read_bytes(b"text\turl\na\\nb\t\\N\n\\N\t\\\\N\n", "a.tsv")
    assert (outcomes(rows), [row["url"] for row in rows]) == (["a\nb", "no_text"], [None, "\\N"])


@pytest.mark.parametrize("line", ["1\t{}\n", "{}\t1\n", "{}\n"])
@pytest.mark.parametrize(
    "texts",
    [["C:\\", "b", "D:\\"], ["C:\\Users\\bob\\", "b"], ["C:\\new\\table", "b"], ["\\nu = \\alpha", "a\\n\\nB"]],
)
def test_plain_backslashes_stay(read_bytes, line, texts):
    rows, report = read_bytes("".join(map(line.format, ["text", *texts])).encode(), "a.tsv")
    assert (outcomes(rows), report.damage) == (texts, [])


@pytest.mark.parametrize("text", [r"What is $\frac{1}{2}$?", r"It is $\boxed{4}$", r"3 \times 4"])
def test_latex_is_text_even_if_it_reads_as_escapes(read_bytes, text):
    assert outcomes(read_bytes(by_python([text], delimiter="\t"), "a.tsv")[0]) == [text]


@pytest.mark.parametrize("text", [repr(["A", "B\nC"]), r"print('One\nTwo')", r"s = 'One\nTwo'", r"Type \n to go on"])
def test_the_escapes_of_code_are_not_taken_for_the_files(read_bytes, text):
    with pytest.raises(UsageError, match=r"input\.escapes=false"):
        read_bytes(by_python([text] * 3, delimiter="\t"), "a.tsv")


def test_a_database_may_hold_code(read_bytes):
    rows, _ = read_bytes(b"id\ttext\n1\tclass A:\\n  s = 'a\\\\nB'\\n  print(s)\n", "a.tsv")
    assert outcomes(rows) == ["class A:\n  s = 'a\\nB'\n  print(s)"]


def test_a_rare_backslash_is_text(read_bytes):
    texts = ["Type \\n for a new line", *PLAIN]
    assert outcomes(read_bytes(by_python(texts, delimiter="\t"), "a.tsv")[0]) == texts


@pytest.mark.parametrize(
    ("data", "plain", "escaped"),
    [
        (b"id\ttext\n1\ta\\nb\n", ["a\\nb"], ["a\nb"]),
        (b'id\ttext\n1\t{"a": "b\\n\\nC"}\n', ['{"a": "b\\n\\nC"}'], ['{"a": "b\n\nC"}']),
        (b"id\ttext\n1\ta\\n\\nB\n" + b"2\tc\n" * 3, ["a\\n\\nB", *"ccc"], ["a\n\nB", *"ccc"]),
        (b"id\ttext\n1\tA:\\nYes\n", ["A:\\nYes"], ["A:\nYes"]),
        (b"text\na\\\nb\n", ["a\\", "b"], ["a\nb"]),
    ],
)
def test_doubtful_backslashes_are_asked_about(read_bytes, data, plain, escaped):
    with pytest.raises(UsageError, match=r"input\.escapes=true"):
        read_bytes(data, "a.tsv")
    assert outcomes(read_bytes(data, "a.tsv", escapes=False)[0]) == plain
    assert outcomes(read_bytes(data, "a.tsv", escapes=True)[0]) == escaped


def test_a_run_takes_the_answer(tmp_path, rows):
    (path := tmp_path / "a.tsv").write_bytes(b"id\ttext\n1\ta\\nb\n")
    decant.run(
        "fineweb", path, tmp_path / "out", only="extract", settings={"input.escapes": "true"}, workers=0, embedded=True
    )
    assert outcomes(rows(tmp_path / "out")) == ["a\nb"]


def test_r_gives_its_row_names_no_heading(read_bytes):
    rows, report = read_bytes(b'"text"\t"id"\n"1"\t"a \\"b\\""\t7\n"2"\t"c\nd"\t8\n', "a.tsv")
    assert ([(row["id"], row["text"]) for row in rows], report.damage) == ([("7", 'a "b"'), ("8", "c\nd")], [])


def test_an_unquoted_line_break_is_listed(read_bytes):
    rows, report = read_bytes(b"id\ttext\n1\tOne line\nand another\n2\tb\n", "a.tsv")
    assert outcomes(rows) == ["One line", "invalid_row", "b"] and "line break" in report.damage[0]


@pytest.mark.parametrize(
    "text",
    [
        "Chapter\tText\nIt was a dark night, and the rain fell.\nNobody came.\n",
        "Chapter\tText\n\tIt was a dark night, and the rain fell.\n\tNobody came.\n",
        "Chapter\tContents\n1\tThe night\n2\tThe day\n\nIt was a dark night, and the rain fell.\n",
        "text,images\nIt was a dark night.\n",
        "It was a dark night.\nChapter\tText\n",
        "town\tpeople\nNew York\t8000000\n",
        "Text, images\nand sound, too\n",
    ],
)
def test_a_text_may_open_like_a_sheet(read_bytes, text):
    assert outcomes(read_bytes(text.encode(), "a.txt")[0]) == [text]


@pytest.mark.parametrize("delimiter", "\t,")
def test_a_sheet_named_as_a_text_is_asked_for_its_column(read_bytes, delimiter):
    data = by_python(TEXTS[:2], delimiter=delimiter).replace(b"text", b"story", 1)
    with pytest.raises(UsageError, match="columns are: id, story"):
        read_bytes(data, "a.txt")
    assert outcomes(read_bytes(b"Tales\n" + data, "a.txt", text_column="story")[0]) == TEXTS[:2]


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("text", [r'print("a\n")', 'x = "\\\\"\ny = 1', r'"One\nTwo\nThree", it says'])
def test_backslashes_in_a_standard_file_are_text(read_bytes, delimiter, text):
    quoted = text.replace('"', '""')
    assert outcomes(read_bytes(f'id{delimiter}text\n1{delimiter}"{quoted}"\n'.encode(), "a.csv")[0]) == [text]
