import json

import pyarrow as pa
import pytest

import decant
from decant.errors import UsageError

ROWS = [
    {"id": "a", "url": "https://EN.Wikipedia.org:8080/wiki/X", "text": "The carbon tax.", "n": 1, "tags": ["x"]},
    {"id": "b", "url": "http://news.bbc.co.uk/", "text": "Carbonated C++ drinks", "n": 2, "tags": ["y", "z"]},
    {"id": "c", "url": "http://notwikipedia.org/", "text": "Élan, naïve", "n": None, "tags": []},
    {"id": "d", "url": None, "text": "", "n": 4, "tags": None},
]
NO_STEPS = {"steps": []}


@pytest.mark.parametrize(
    ("condition", "kept"),
    [
        ("domain = 'wikipedia.org'", "a"),
        ("DOMAIN IN ('bbc.co.uk', 'x.org')", "b"),
        ("host = 'en.wikipedia.org'", "a"),
        ("domain IS NULL", "d"),
        ("under(host, ['Wikipedia.org', '.uk'])", "ab"),
        ("under(host, 'BBC.co.uk')", "b"),
        ("mentions(text, 'carbon')", "a"),
        ("mentions(text, ['c++', 'élan'])", "bc"),
        ("mentions(text, ['lan', 'na', 'carbon.tax'])", ""),
        ("mentions(text, [])", ""),
        ("mentions(text, ['', 'carbon'])", "a"),
        ("NOT mentions(text, '')", "abcd"),
        ("text ILIKE '%carbon%'", "ab"),
        ("text.lower().contains('tax')", "a"),
        ("n > 1", "bd"),
        ("NOT n > 1", "a"),
        ("N == 2 -- a comment", "b"),
        ("len(list_filter(tags, lambda tag: tag > 'x')) = 2", "b"),
        ("true", "abcd"),
    ],
)
def test_keeps_the_rows_of_which_it_is_true(condition, kept):
    table = pa.Table.from_pylist(ROWS)
    step = decant.step("where", condition=condition)
    assert step(table).to_pylist() == [row for row in ROWS if row["id"] in kept]
    assert len(step(table.slice(0, 0))) == 0


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("", "A condition has 1 to"),
        ("n >", "syntax error"),
        ("n > 1; SELECT 1", "more than one statement"),
        ("tagz = 1", "Did you mean 'tags'"),
        ('id = "a"', "single quotes"),
        ("n + 1", "not true or false"),
        ("n > avg(n)", "aggregate"),
        ("row_number() OVER () < 3", "subquery or window"),
        ("id IN (SELECT * FROM 'ids.csv')", "subquery or window"),
        ("random() < 0.5", "another result"),
        ("date > now()::VARCHAR", "another result"),
        ("nothing(text)", "nothing does not exist"),
        ("url > 3", "Cannot compare"),
        ("regexp_matches(text, '(')", "missing \\)"),
        ("(" * 5000 + "true" + ")" * 5000 + " AND", "Cannot use"),
    ],
    ids=lambda value: value[:30],
)
def test_a_wrong_condition_fails_before_any_work(condition, message, jsonl, tmp_path):
    with pytest.raises(UsageError, match=message):
        decant.run(NO_STEPS, jsonl(ROWS), tmp_path / "out", where=condition)
    assert not (tmp_path / "out").exists()


def test_each_condition_stands_as_early_as_its_columns_allow(jsonl, tmp_path, rows):
    def add_length(table):
        return table.append_column("length", pa.array([len(text) for text in table["text"].to_pylist()]))

    recipe = {"steps": {"extract": None, "exact_dedup": {"annotate": True}, "mine": add_length, "pii": None}}
    conditions = ["length > 11", "exact_cluster_size = 1", "text <> ''", "n IS NOT NULL", "id <> 'a'"]
    result = decant.run(recipe, jsonl(ROWS), tmp_path / "out", where=conditions, workers=1)
    order = ["where_4", "where_5", "extract", "where_3", "exact_dedup", "where_2", "mine", "where", "pii"]
    assert list(result.manifest["recipe"]["steps"]) == order
    assert [row["id"] for row in rows(result.out)] == ["b"]
    ledger = {row["id"]: (row["step"], row["reason"]) for row in rows(result.out, "removed")}
    assert ledger == {"a": ("where_5", "excluded"), "c": ("where_4", "excluded"), "d": ("where_3", "excluded")}


def test_a_column_or_field_that_some_files_lack_is_null_there(jsonl, tmp_path, rows):
    jsonl([{"text": "no columns"}], "a.jsonl")
    jsonl([{"text": "other field", "meta": {"x": 1}}], "b.jsonl")
    path = jsonl([{"text": "both", "meta": {"y": 1}, "late": 3}], "c.jsonl")
    result = decant.run(NO_STEPS, path.parent, tmp_path / "out", where="late > 2 AND meta.y = 1", workers=1)
    assert [row["text"] for row in rows(result.out)] == ["both"]
    assert result.removed == 2


def test_text_needs_extraction(jsonl, tmp_path):
    with pytest.raises(UsageError, match="Let 'extract' run"):
        decant.run(NO_STEPS, jsonl([{"html": "<p>x</p>"}]), tmp_path / "out", where="text <> ''", workers=1)


def test_the_command_records_the_condition_and_resumes_only_with_it(jsonl, tmp_path, decant_command, rows):
    words = ["run", "fineweb", jsonl(ROWS), "-o", tmp_path / "out", "--only", "pii", "--where"]
    decant_command(*words, "domain = 'bbc.co.uk'", "--keep-removed", "where")
    assert [row["id"] for row in rows(tmp_path / "out")] == ["b"]
    steps = json.loads((tmp_path / "out" / "run.json").read_text())["recipe"]["steps"]
    assert steps["where"] == {"condition": "domain = 'bbc.co.uk'"}
    assert "another recipe" in decant_command(*words, "n = 1", "--keep-removed", "where", status=2).stderr
