import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from decant.classifiers.examples import ExampleReader
from decant.errors import UsageError

ROWS = {'Cells divide, "slowly";\nthen grow': 4.0, "Café offers": 0.0, "Orbits": 2.5}
CLEAN = 'text,label\n"Cells divide, ""slowly"";\nthen grow",4\nCafé offers,0\nOrbits,2.5\n'


def read(*paths, **options):
    examples = ExampleReader(**options).read(paths)
    return dict(zip(examples.texts.to_pylist(), examples.labels.tolist(), strict=True))


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("text,label", " Text , LABEL ") + "\n,\n\n",
        "My labels,\n\n" + CLEAN,
        'sep=;\nlabel;text;\n4;"Cells divide, ""slowly"";\nthen grow";\n0;Café offers;\n2,5;Orbits;\n',
        'text\tscore\n"Cells divide, ""slowly"";\nthen grow"\t 4.0\nCafé offers\t0\nOrbits\t2.5\nUnlabelled\t\nShort',
    ],
)
def test_a_sheet_as_people_save_it(tmp_path, content):
    (path := tmp_path / "Labels.CSV").write_bytes(content.encode())
    assert read(path) == ROWS


def test_every_format_gives_the_same_examples_in_the_same_order(tmp_path, jsonl):
    (sheet := tmp_path / "labels.csv").write_text(CLEAN, "utf-8")
    pq.write_table(pa.table({"content": list(ROWS), "Label": list(ROWS.values())}), tmp_path / "labels.parquet")
    lines = jsonl([{"text": text, "label": label if label else "0"} for text, label in reversed(ROWS.items())])
    assert list(read(sheet).items()) == list(read(tmp_path / "labels.parquet").items()) == list(read(lines).items())


def test_a_missing_label_is_counted_and_never_a_zero(jsonl):
    rows = [{"text": "a", "label": 3}, {"text": "b", "label": None}, {"text": "c"}, {"text": " ", "label": 1}]
    examples = ExampleReader().read([jsonl(rows)])
    assert examples.labels.tolist() == [3]
    assert "Left out 3 rows" in examples.notes[0]


def test_labels_of_yes_and_no_span_the_scale(jsonl):
    examples = ExampleReader().read([jsonl([{"text": "a", "label": True}, {"text": "b", "label": 0}])]).on_the_scale()
    assert sorted(examples.labels) == [0, 5]
    assert "0 or 1" in examples.notes[0]


def test_a_sample_depends_on_the_seed_and_not_on_the_order(jsonl):
    rows = [{"text": f"text {number}", "label": 1} for number in range(100)]
    whole, parts = jsonl(rows), [jsonl(rows[start::5][::-1], f"{start}.jsonl") for start in range(5)]
    assert len(read(whole, limit=7)) == 7
    assert read(whole, limit=7) == read(*parts, limit=7) != read(whole, limit=7, seed=1)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"text,label\nword,great\n", "'great' in 'label'"),
        ("a.csv", b"text,label\nword,10\n", "from 0 to 5"),
        ("a.csv", b"text,label\nword,-1\n", "from 0 to 5"),
        ("a.csv", b"text,grade\nword,1\n", "no column 'label'.*--label-column"),
        ("a.csv", b"words,label\nword,1\n", "no 'text'.*words, label.*--text-column"),
        ("a.csv", b"text,label\none, two,1\n", "more cells"),
        ("a.csv", b'label,text\n1,"never closed\n2,next\n', "not valid CSV"),
        ("a.csv", "text,label\nCafé,1\n".encode("cp1252"), "CSV UTF-8"),
        ("a.csv", b"", "no text with a label"),
        ("a.csv", b"text,label\n", "no text with a label"),
        ("a.jsonl", b'{"text": "a", "label": 1}\n{"text": "b", "lab', "damaged"),
    ],
)
def test_bad_labels_are_refused_with_the_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UsageError, match=message):
        read(tmp_path / name)


def test_pages_give_their_text(jsonl):
    rows = [{"html": "<p>Cells <b>divide</b>.", "label": 4}, {"text": "Offers", "label": 0}, {"html": "", "label": 1}]
    assert read(jsonl(rows)) == {"Cells divide.": 4.0, "Offers": 0.0}
