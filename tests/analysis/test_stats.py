import gzip
import json
import random
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import decant
from decant.analysis.corpus import metric_names
from decant.analysis.stats import TABLES
from decant.demo import sample_crawl
from decant.errors import UsageError
from decant.steps.rules import Rule
from decant.text.metrics import measure

HOSTILE = "<script>alert(1)</script>[bold]\x1b[31m$\\frac'"


def documents(count=300):
    chance = random.Random(1)
    return [
        {
            "text": "\n".join(
                " ".join(chance.choices(["the", "cat", "sat.", "On", "3"], k=9)) for _ in range(1 + row % 7)
            ),
            "url": f"https://www.site{row % 50 if row % 3 else 0}.co.uk/{row}",
            "dump": ("2024-9", "2024-10")[row % 2],
            "language": ("en", "de", None)[row % 3],
        }
        for row in range(count)
    ]


def cell(table, column, **keys):
    [row] = [row for row in table.to_pylist() if keys.items() <= row.items()]
    return row[column]


def test_there_are_many_metrics_and_each_makes_a_rule():
    assert len({Rule.parse(f"{name} > 1") for name in metric_names(None)}) >= 50


def test_tables_hold_what_the_metrics_say(jsonl, tmp_path):
    found = decant.stats(jsonl(documents()), tmp_path / "out[1]")
    for name, values in measure(pa.array([row["text"] for row in documents()]), metric_names(None)).items():
        assert cell(found.summary, "mean", metric=name) == pytest.approx(values.mean(), abs=1e-6)
        median = np.quantile(values, 0.5, method="inverted_cdf")
        assert cell(found.summary, "median", metric=name) == pytest.approx(median, rel=0.1)
    assert cell(found.histograms, "documents", metric="text_lines", low=7, high=7) == 42
    assert cell(found.domains, "documents", rank=1, domain="site0.co.uk") == 104
    for table in TABLES:
        stored = pq.read_table(found.out / f"{table}.parquet")
        assert stored.equals(getattr(found, table))
        assert stored.schema.metadata == {b"decant_format_version": b"1"}
    assert len(list((found.out / "plots").iterdir())) == len(metric_names(None))
    assert not list(tmp_path.glob(".decant*"))


def test_small_groups_become_one_and_no_document_is_lost(jsonl, tmp_path):
    found = decant.stats(jsonl(documents()), tmp_path / "out", by="domain", top=2, metrics="chars")
    sizes = {row["group"]: row["documents"] for row in found.summary.to_pylist()}
    assert (found.groups, sizes) == (50, {"site0.co.uk": 104, "site1.co.uk": 4, "(others)": 192})
    found = decant.stats(jsonl(documents()), tmp_path / "languages", by="language", metrics="chars")
    assert found.summary["group"].unique().to_pylist() == ["de", "en", "(unknown)"]


def test_phrases_and_domains_by_dump(jsonl, tmp_path):
    rows = [
        {"dump": "2024-9", "url": "http://old.org", "text": "one two three four"},
        {"dump": "2024-10", "url": "http://new.org", "text": "Delve, DELVES! It’s important to note"},
        {"dump": "2024-10", "url": "http://a.new.org", "text": "Ёжик в тумане"},
    ]
    found = decant.stats(jsonl(rows), tmp_path / "out", by="dump")
    delve = [tuple(row.values()) for row in found.phrases.to_pylist() if row["phrase"] == "delve"]
    assert delve == [("2024-9", "delve", 0, 0, 0), ("2024-10", "delve", 2, 1, 200_000)]
    assert cell(found.phrases, "occurrences", group="2024-10", phrase="it's important to note") == 1
    changes = [(row["domain"], row["rank"], row["change"]) for row in found.domains.to_pylist()]
    assert changes == [("old.org", 1, None), ("new.org", 1, 1), ("old.org", None, -1)]
    own = decant.stats(jsonl(rows), tmp_path / "own", phrases=["ЁЖИК", "Two"])
    assert own.phrases["occurrences"].to_pylist() == [1, 1]


def test_the_result_is_the_same_however_the_work_is_cut(jsonl, tmp_path, monkeypatch):
    source = jsonl(documents())
    whole = decant.stats(source, tmp_path / "whole", by="domain", top=5)
    (packed := tmp_path / "corpus.jsonl.gz").write_bytes(gzip.compress(source.read_bytes(), 0))
    monkeypatch.setattr("decant.engine.plan.MIN_TASK_BYTES", 20_000)
    for name, inputs, workers in (("cut", source, 2), ("spooled", packed, 0)):
        cut = decant.stats(inputs, tmp_path / name, by="domain", top=5, workers=workers)
        assert [getattr(cut, table) for table in TABLES] == [getattr(whole, table) for table in TABLES]


def test_pages_are_extracted_and_conditions_apply(jsonl, tmp_path):
    assert cell(decant.stats(sample_crawl(), tmp_path / "pages").summary, "median", metric="markup_per_word") == 0
    assert decant.stats(jsonl(documents()), tmp_path / "some", where="language = 'de'").documents == 100


@pytest.mark.parametrize("rows", [[], [""], [{"text": None}, " "]])
def test_nothing_to_measure_is_no_error(jsonl, tmp_path, rows):
    found = decant.stats(jsonl(rows), tmp_path / "out", by="dump")
    assert found.documents + found.without_text == len(rows)
    assert (found.out / "stats.html").exists()


def test_web_text_stays_text(jsonl, tmp_path, decant_command):
    rows = [{"text": "Some words.", "dump": dump, "url": "http://<b>x.org"} for dump in (HOSTILE, "other")]
    done = decant_command(
        "stats", jsonl(rows), "-o", tmp_path / "out", "--by", "dump", "--phrase", "<i>", "--workers", 0
    )
    assert "[bold]" in done.stdout
    assert "\x1b" not in done.stdout
    page = (tmp_path / "out" / "stats.html").read_text()
    assert [tag for tag in ("<script", "<b>x", "<i>") if tag in page] == []
    assert "<script>alert" in "".join(ElementTree.parse(tmp_path / "out/plots/chars.svg").getroot().itertext())


def test_names_of_groups_are_masked(jsonl, tmp_path):
    urls = ["http://a.org/?to=jo.doe@mail.org", "http://b.org/jo.doe%40mail.org", "x" * 190 + " jo.doe@mail.org"]
    found = decant.stats(jsonl([{"text": "A text.", "url": url} for url in urls]), tmp_path / "out", by="url")
    assert "http://b.org/email@example.com" in found.summary["group"].to_pylist()
    assert "jo.doe" not in (found.out / "stats.html").read_text()


def test_damage_is_reported(tmp_path, decant_command):
    (source := tmp_path / "cut.jsonl").write_text(json.dumps({"text": "whole"}) + '\n{"text": "cu')
    assert "damaged" in decant_command("stats", source, "-o", tmp_path / "out", "--workers", 0, status=3).stdout


def test_only_its_own_files_are_replaced_and_only_when_asked(jsonl, tmp_path):
    source, out = jsonl(["a text"]), tmp_path / "out"
    decant.stats(source, out)
    (out / "plots" / "mine.svg").write_text("<svg/>")
    with pytest.raises(UsageError, match="--overwrite"):
        decant.stats(source, out)
    decant.stats(source, out, metrics="real_words", overwrite=True)
    assert sorted(path.name for path in (out / "plots").iterdir()) == ["mine.svg", "real_words.svg"]
    pq.write_table(pa.table({"mine": [1]}), out / "summary.parquet")
    with pytest.raises(UsageError, match="did not write"):
        decant.stats(source, out, overwrite=True)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"by": "language"}, "--until language"),
        ({"by": "domain"}, "column 'url'"),
        ({"by": "tags"}, "names or numbers"),
        ({"metrics": "wrods"}, "Did you mean 'words'"),
        ({"phrases": [" "]}, "0 phrases"),
        ({"phrases": ["caf\udce9"]}, "UTF-8"),
        ({"top": 0}, "--top"),
        ({"out": "in"}, "overlaps"),
        ({"out": "in/corpus.jsonl"}, "is a file"),
    ],
)
def test_wrong_calls_name_the_cause(jsonl, tmp_path, monkeypatch, options, cause):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UsageError, match=cause):
        decant.stats(jsonl([{"text": "a text", "tags": ["x"]}]), **options)


def test_a_language_of_fineweb_2_has_the_words_that_its_filters_count(tmp_path):
    languages = ["deu_Latn", "de", None, "eng_Latn"]
    pq.write_table(pa.table({"text": ["Die E-Mail kam"] * 4, "language": languages}), tmp_path / "in.parquet")
    summary = decant.stats(tmp_path / "in.parquet", tmp_path / "out", by="language", metrics="words", workers=0).summary
    means = [cell(summary, "mean", group=language or "(unknown)", metric="words") for language in languages]
    assert means == [3, 5, 5, 5]
