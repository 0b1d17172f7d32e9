import json
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from decant.errors import DecantError, UsageError
from decant.steps.duplicates import ExactDedup, UrlDedup
from decant.steps.minhash import MinHash

VERIFY = {"threshold": 0.8, "verify": True}


def dump(name, texts):
    return [{"id": f"{name}/{n}", "dump": name, "text": text} for n, text in enumerate(texts)]


def step(*against, **options):
    return MinHash(scope="global", against=against, **options)


@pytest.mark.parametrize("options", [{}, VERIFY, {"keep": "longest"}, {"keep": "newest"}])
def test_the_old_copy_wins_and_is_named(dedup, prose, options):
    one, two, three = (prose.text(300) for _ in range(3))
    old = dedup(step(**options), dump("jan", [one, two, one, "short"]))
    texts = [two + " more", three, one, three, "short", "other"]
    new = dedup(step(old.index, **options), dump("feb", texts), task_rows=2)
    assert new.removed == {"feb/0": "jan/1", "feb/2": "jan/0", "feb/3": "feb/1", "feb/4": "jan/3"}
    later = dedup(step(old.index, new.index, **options), dump("mar", [three, one, prose.text()]))
    assert later.removed == {"mar/0": "feb/1", "mar/1": "jan/0"}


def test_indexes_one_after_another_equal_the_iterative_scope(dedup, prose, cramped):
    texts = prose.families(90)
    dumps = [dump(name, texts[n * 30 : n * 30 + 30]) for n, name in enumerate(("3", "2", "1"))]
    indexes, kept = [], []
    for rows in dumps:
        run = dedup(step(*indexes), rows, task_rows=11)
        indexes, kept = [*indexes, run.index], kept + run.kept
        assert set(run.removed.values()) <= set(kept)
    assert kept == dedup(MinHash(scope="iterative"), [row for rows in dumps for row in rows]).kept


def test_checked_removal_finds_each_link_of_an_old_chain(dedup, prose):
    chain = [prose.text(200)]
    while len(chain) < 40:
        chain.append(prose.edited(chain[-1], 2))
    old = dedup(step(**VERIFY), dump("old", chain))
    new = dedup(step(old.index, **VERIFY), dump("new", chain))
    assert not new.kept
    for copy, survivor in new.removed.items():
        assert survivor in old.kept
        assert prose.jaccard(chain[int(copy[4:])], chain[int(survivor[4:])]) >= 0.8


def test_exact_steps_have_indexes_too(dedup):
    old = dedup(ExactDedup(), dump("jan", ["a", "b"]))
    assert dedup(ExactDedup(against=[old.index]), dump("feb", ["c", "b"])).removed == {"feb/1": "jan/1"}
    no_urls = dedup(UrlDedup(), dump("jan", ["a"]))
    assert dedup(UrlDedup(against=[no_urls.index]), dump("feb", ["a"])).removed == {}
    with pytest.raises(UsageError, match="method=exact"):
        UrlDedup(against=[old.index]).prepare()


def test_a_dump_that_the_index_holds_is_refused(dedup):
    old = dedup(step(), dump("jan", ["a", "b"]))
    with pytest.raises(UsageError, match="already holds the dump 'jan'"):
        dedup(step(old.index), dump("feb", ["c"]) + dump("jan", ["a"]))


def test_input_with_no_dump_is_known_by_its_content(dedup):
    rows = dump("default", ["a", "b", "c"])
    old = dedup(step(), rows)
    with pytest.raises(UsageError, match="these very documents"):
        dedup(step(old.index), rows[::-1], task_rows=2)
    assert dedup(step(old.index), dump("default", ["c", "d", "e"])).removed == {"default/0": "default/2"}


@pytest.mark.parametrize(
    "options", [{"ngram": 4}, {"bands": 13}, {"rows": 7}, {"shingle": "char"}, {"normalise": ["case"]}]
)
def test_other_parameters_are_refused_before_any_work(dedup, options):
    with pytest.raises(UsageError, match=f"made with {next(iter(options))}="):
        step(dedup(step(), ["a"]).index, **options).prepare()


def test_damaged_missing_and_newer_indexes_are_refused(dedup, tmp_path):
    index = Path(dedup(step(), dump("jan", ["a"])).index)
    with pytest.raises(UsageError, match="holds no index"):
        step(str(tmp_path / "nowhere")).prepare()
    part, manifest = index / "part-00000.parquet", index / "index.json"
    part.write_bytes(part.read_bytes().replace(b"jan/0", b"jan/1"))
    with pytest.raises(DecantError, match="damaged"):
        dedup(step(str(index)), dump("feb", ["a"]))
    part.unlink()
    with pytest.raises(UsageError, match="is missing"):
        step(str(index)).prepare()
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"version": 2}))
    with pytest.raises(UsageError, match="newer Decant"):
        step(str(index)).prepare()
    manifest.write_text("[1")
    with pytest.raises(UsageError, match="not an index"):
        step(str(index)).prepare()


def test_an_index_is_saved_by_default_only_for_the_global_scope(dedup):
    steps = (step(), step(save_index=False), MinHash(), MinHash(scope="iterative", save_index=True))
    assert [Path(dedup(each, ["a"]).index).exists() for each in steps] == [True, False, False, True]


def test_the_format_is_as_documented(dedup):
    index = Path(dedup(step(), dump("jan", ["a", "b", "a"])).index)
    manifest = json.loads((index / "index.json").read_text())
    assert list(manifest) == ["format", "version", "parameters", "dumps", "parts"]
    assert (manifest["format"], manifest["version"], manifest["dumps"]["jan"]["documents"]) == (
        "decant-dedup-index",
        1,
        3,
    )
    assert manifest["parameters"] == {
        "method": "minhash",
        "shingle": "word",
        "ngram": 5,
        "normalise": ["accents", "case", "numbers", "punctuation"],
        "bands": 14,
        "rows": 8,
        "verify": False,
        "unicode": "18.0.0",
    }
    table = pq.read_table(index / manifest["parts"][0]["file"])
    assert table.column_names == ["id", "keys"]
    assert table["id"].to_pylist() == ["jan/0", "jan/1", "jan/0"]
