import gzip
import json
import re
import shutil
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import decant
from decant.demo import sample_crawl
from decant.formats.storage import location

SHORT = {"use": "rules", "few_words": "real_words < 5", "shouting": "hashes_per_word > 0.1"}
STEPS = {"short": SHORT, "exact_dedup": None}
LONG = "Six words are quite enough here."
ROWS = [
    {"id": "kept", "url": "https://a.example/Page", "dump": "one", "text": f"{LONG} Ask jane@secret.org."},
    {"id": "short", "url": "https://a.example/Page", "dump": "two", "text": "Too # short"},
    {"id": "first", "url": "https://b.example/", "dump": "one", "text": LONG},
    {"id": "copy", "url": "https://c.example/", "dump": "one", "text": LONG},
]


@pytest.fixture
def out(jsonl, tmp_path):
    return decant.run({"steps": STEPS}, jsonl(ROWS), tmp_path / "out").out


def verdicts(explanation):
    return [(verdict.reason or verdict.step, verdict.result) for verdict in explanation.verdicts]


def test_a_url_gives_each_of_its_documents_with_every_verdict(out):
    kept, removed = decant.explain(out, "https://a.example/Page")
    assert (kept.kept, kept.dump, kept.text) == (True, "one", f"{LONG} Ask email@example.com.")
    assert verdicts(kept) == [("few_words", "passes"), ("shouting", "passes"), ("exact_dedup", "passes")]
    assert (removed.removal.reason, removed.removal.value, removed.removal.limit) == ("few_words", 2, 5)
    assert verdicts(removed) == [("few_words", "removes"), ("shouting", "removes"), ("exact_dedup", "not tried")]
    assert (removed.text, removed.notes) == ("Too # short", [])
    assert [found.id for found in decant.explain(out, "a.example/page/")] == ["kept", "short"]
    assert [found.id for found in decant.explain(out, "https://a.example/Page", limit=1)] == ["kept"]
    assert decant.explain(out, "a.example") == []


def test_a_copy_names_its_survivor(out):
    (copy,) = decant.explain(out, "copy")
    assert (copy.removal.step, copy.duplicate_of, copy.survivor_url) == ("exact_dedup", "first", "https://b.example/")


def test_an_exact_id_hides_those_that_only_resemble_it(jsonl, tmp_path):
    out = decant.run({"steps": ["pii"]}, jsonl([{"id": name, "text": name} for name in "aAa"]), tmp_path / "out").out
    assert [found.text for found in decant.explain(out, "A")] == ["A"]


@pytest.mark.parametrize("name", ["in.jsonl", "in.jsonl.gz", "in.parquet"])
def test_the_text_is_read_again_from_any_table(tmp_path, name):
    rows = [{"id": str(row), "text": f"{'word ' * (row % 9)}{row}" + " x" * 600_000 * (row == 7)} for row in range(300)]
    lines = "".join(json.dumps(row) + "\n" for row in rows).encode()
    (tmp_path / name).write_bytes(gzip.compress(lines) if name.endswith("gz") else lines)
    if name.endswith("parquet"):
        pq.write_table(pa.Table.from_pylist(rows), tmp_path / name, row_group_size=64)
    out = decant.run({"steps": {"short": SHORT}}, tmp_path / name, tmp_path / "out").out
    for row in (0, 7, 8, 130, 299):
        (found,) = decant.explain(out, str(row))
        assert (found.text, found.kept, found.notes) == (rows[row]["text"], row % 9 > 3, [])


@pytest.mark.parametrize("packing", ["members", "plain", "one stream"])
def test_each_page_of_a_crawl_is_extracted_again(tmp_path, rows, packing):
    plain = sample_crawl().read_bytes()
    members = re.split(rb"(?<=\r\n\r\n)(?=WARC/1)", plain) if packing == "members" else [plain]
    (tmp_path / "in.warc").write_bytes(plain if packing == "plain" else b"".join(map(gzip.compress, members)))
    extracted = decant.run({"steps": ["extract"]}, tmp_path / "in.warc", tmp_path / "texts").out
    out = decant.run("fineweb", tmp_path / "in.warc", tmp_path / "out", embedded=True, skip="token_count").out
    fates = {row["id"]: row["step"] for row in rows(out, "removed")}
    assert len(rows(extracted)) > 8
    for row in rows(extracted):
        (found,) = decant.explain(out, row["id"])
        assert (found.removal and found.removal.step) == fates.get(row["id"])
        if fates.get(row["id"]) == "url":
            assert (found.text, found.verdicts) == (None, [])
        else:
            assert (found.text[:60], found.notes) == (row["text"][:60], [])


def test_a_missing_or_changed_source_is_said(out, tmp_path):
    source = tmp_path / "in" / "corpus.jsonl"
    source.write_text(source.read_text().replace("Too", "Not quite so"))
    (found,) = decant.explain(out, "short")
    assert (found.text, found.removal.value) == (None, 2)
    assert "has changed since the run" in found.notes[0]
    source.unlink()
    (found,) = decant.explain(out, "first")
    assert found.text == LONG and "no longer there" in found.notes[0]


def test_without_its_index_an_output_is_scanned(out):
    shutil.rmtree(out / "_inspect")
    kept, removed = decant.explain(out, "https://a.example/Page")
    assert (kept.id, removed.text) == ("kept", "Too # short")


def test_output_and_input_may_be_on_s3(s3):
    root = location(s3)
    (root / "in.jsonl").write_text("".join(json.dumps(row) + "\n" for row in ROWS))
    out = str(decant.run({"steps": STEPS}, str(root / "in.jsonl"), str(root / "out")).out)
    assert [(found.text, found.notes) for found in decant.explain(out, "short")] == [("Too # short", [])]
    assert decant.what_if(out, skip="short").would_keep == 3
    assert "few_words" in decant.report(out).read_text()
    assert decant.status(out).finished


def test_code_and_downloads_named_in_an_output_are_left_alone(out, tmp_path, monkeypatch):
    (tmp_path / "planted.py").write_text("def keep(table): return table\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("decant.formats.downloads._download_patiently", lambda *_: pytest.fail("a download"))
    manifest = json.loads((out / "run.json").read_text())
    manifest["recipe"]["steps"] = {
        "short": {"use": "planted:keep"},
        "exact_dedup": {"use": "language", "model": "http://127.0.0.1:9/model.bin", "min_score": 0.5},
    }
    (out / "run.json").write_text(json.dumps(manifest))
    assert verdicts(decant.explain(out, "short")[0]) == [("few_words", "removes"), ("exact_dedup", "not tried")]
    assert verdicts(decant.explain(out, "kept")[0]) == [("short", "passes"), ("exact_dedup", "passes")]
    assert decant.what_if(out, skip="exact_dedup").would_keep == 3
    decant.report(out)
    with pytest.raises(decant.UsageError, match="cannot tell"):
        decant.what_if(out, {"short.anything": 1})
    assert "planted" not in sys.modules


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("page.HTML", f"<html><body><article><p>{LONG}</p><p>{LONG}</p></article></body></html>".encode()),
        ("text.txt", f"\ufeff{LONG}\r\n{LONG}".encode()),
        ("wide.txt", f"{LONG}\r\n{LONG}".encode("utf-16")),
    ],
)
def test_a_file_is_tried_under_a_recipe(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    steps = {"extract": {"engine": "all"}, "mine": lambda table: table[:0], **STEPS}
    found = decant.explain_file({"steps": steps}, tmp_path / name, settings={"short.few_words": 13})
    assert (found.text, found.kept, found.removal.step) == (f"{LONG}\n{LONG}", False, "mine")
    assert [result for _, result in verdicts(found)] == ["passes", "removes", "removes", "passes", "not tried"]


def test_a_page_removed_before_extraction_is_still_tried(tmp_path, rows):
    steps = {"url": {"blocklist": None}, "extract": {"engine": "all"}, "short": SHORT}
    (tmp_path / "page.html").write_text(f"<p>{LONG}</p>")
    assert verdicts(decant.explain_file({"steps": steps}, tmp_path / "page.html"))[0] == ("url", "not tried")
    found = decant.explain_file({"steps": steps}, tmp_path / "page.html", url="https://a.example/porn")
    assert [result for _, result in verdicts(found)] == ["removes", "passes", "passes", "passes"]
    out = decant.run({"steps": steps}, sample_crawl(), tmp_path / "out", where="domain = 'none.example'").out
    (found,) = decant.explain(out, next(row["id"] for row in rows(out, "removed") if "kompost" in row["url"]))
    assert (found.removal.step, verdicts(found)[-1]) == ("where", ("shouting", "passes"))


def test_a_corpus_is_not_taken_for_one_document(tmp_path):
    (tmp_path / "crawl.warc.gz").write_bytes(gzip.compress(b"WARC/1.0"))
    with pytest.raises(decant.UsageError, match="not one HTML or text file"):
        decant.explain_file("fineweb", tmp_path / "crawl.warc.gz")


def test_web_text_does_not_steer_the_terminal(jsonl, tmp_path, decant_command):
    hostile = "\x1b]0;owned\x07[bold]x[/oops] \x9b2J\u202e"
    path = jsonl([{"id": "same", "url": hostile, "dump": hostile, "text": hostile}] * 3)
    out = decant.run({"steps": {"short": SHORT | {"few_words": "real_words < 50"}}}, path, tmp_path / "out").out
    explained = decant_command("explain", out, "same", "--limit", 2).stdout
    assert explained.count("Removed by short: few_words") == 2 and "More documents" in explained
    for printed in (explained, decant_command("what-if", out, "--set", "short.few_words=1").stdout):
        assert r"\x1b]0;owned\x07[bold]x[/oops] \x9b2J\u202e" in printed
        assert not set(printed) & set("\x1b\x07\x9b\u202e")
    assert "No document has" in decant_command("explain", out, "other", "--no-source", status=1).stderr
    decant_command("explain", out, status=2)


def test_a_page_removed_ahead_of_the_url_filter_is_not_shown(jsonl, tmp_path):
    path = jsonl([{"id": "blocked", "url": "https://porn.example/xxx", "text": LONG}, ROWS[2]])
    recipe, conditions = {"steps": {"url": {"blocklist": None}, "extract": None}}, ["id = 'first'", "text = ''"]
    out = decant.run(recipe, path, tmp_path / "out", where=conditions, keep_removed="all").out
    for source in (True, False):
        (blocked,), (passed,) = (decant.explain(out, name, source=source) for name in ("blocked", "first"))
        assert (blocked.removal.step, blocked.text) == ("where", None)
        assert (passed.removal.step, passed.text) == ("where_2", LONG)
