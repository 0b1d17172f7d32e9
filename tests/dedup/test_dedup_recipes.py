"""The deduplication recipes and steps through the engine."""

import json
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import decant
from decant.engine import plan
from decant.errors import UsageError
from decant.formats.columns import FINEWEB_SCHEMA
from decant.formats.storage import location
from decant.recipes.loader import load_recipe
from decant.steps.repeat import Repeat


def write(path, documents):
    path.parent.mkdir(parents=True, exist_ok=True)
    with pa.output_stream(path) as file:
        file.write("".join(json.dumps(document) + "\n" for document in documents).encode())
    return path


def test_fineweb_adds_one_column_and_names_each_survivor(tmp_path, prose, rows):
    text = prose.text(300)
    documents = [("a", "x", text), ("b", "x", prose.edited(text)), ("c", "y", text)]
    source = write(tmp_path / "in.jsonl", [dict(zip(("id", "dump", "text"), row, strict=True)) for row in documents])
    decant.run("fineweb", source, tmp_path / "out", only="minhash", workers=1)
    kept, (removed,) = rows(tmp_path / "out", "data"), rows(tmp_path / "out", "removed")
    assert list(kept[0]) == [*FINEWEB_SCHEMA.names, "minhash_cluster_size"]
    assert [(row["id"], row["minhash_cluster_size"]) for row in kept] == [("a", 2), ("c", 1)]
    assert (removed["id"], removed["reason"], removed["duplicate_of"]) == ("b", "near_duplicate", "a")


def test_dclm_keeps_its_shards_and_columns_and_reports_tokens(tmp_path, prose, rows):
    texts = [prose.text() for _ in range(12)]
    shards = [f"global-shard_0{n}_of_10/local-shard_0_of_10" for n in (1, 2)]
    for shard, own in zip(shards, (texts[:10], texts[2:]), strict=True):
        documents = [{"text": text, "url": "http://a.org", "previous_word_count": 100} for text in own]
        write(tmp_path / "in" / shard / "shard_00000000_processed.jsonl.zst", documents)
    out = tmp_path / "out"
    result = decant.run("dclm-dedup", tmp_path / "in", out, settings={"token_count.tokenizer": "openai-community/gpt2"})
    kept = rows(out, "data")
    assert sorted(row["text"] for row in kept) == sorted(texts)
    assert {row["previous_word_count"] for row in kept} == {100}
    assert sorted(path.parent.relative_to(out / "data").as_posix() for path in out.glob("data/**/*.parquet")) == shards
    assert {row["source_file"].split("/")[0][:15] for row in rows(out, "removed")} == {shard[:15] for shard in shards}
    tokens = {row["text"]: row["token_count"] for row in kept}
    assert result.manifest["counts"]["steps"]["minhash"]["counts"] == {
        "tokens before": sum(tokens[text] for text in texts[:10] + texts[2:]),
        "tokens after": sum(tokens.values()),
    }


def test_next_months_corpus_against_this_months_output(tmp_path, prose, rows):
    one, two = prose.text(), prose.text()
    old = write(tmp_path / "old.jsonl", [{"id": "old", "text": one}])
    new = write(tmp_path / "new.jsonl", [{"id": "copy", "text": one.upper()}, {"id": "fresh", "text": two}])
    decant.run("dedup", old, tmp_path / "jan", workers=1)
    against = {"minhash.against": tmp_path / "jan"}
    result = decant.run("dedup", new, tmp_path / "feb", settings=against, workers=1)
    assert [(row["id"], row["duplicate_of"]) for row in rows(tmp_path / "feb", "removed")] == [("copy", "old")]
    assert result.manifest["resources"]["minhash"]["against.0"]["source"] == str(tmp_path / "jan" / "minhash")
    with pytest.raises(UsageError, match="already holds"):
        decant.run("dedup", old, tmp_path / "again", settings=against, workers=1)


def test_every_step_in_one_run_is_the_same_for_any_workers(tmp_path, prose, rows, monkeypatch):
    for number, text in enumerate(prose.families(60)):
        lines = text.replace(" a", "\na").replace(" e", "\ne")
        write(tmp_path / "in" / f"{number:02d}.jsonl", [{"text": lines, "url": f"http://a.org/{number % 55}"}])
    steps = {"url_dedup": {}, "exact_dedup": {}, "minhash": {"keep": "random"}, "span_dedup": {}, "line_dedup": {}}
    recipe = tmp_path / "all.yaml"
    recipe.write_text(json.dumps({"steps": steps | {"repeat": {}}}))
    decant.run(recipe, tmp_path / "in", tmp_path / "one", workers=1)
    monkeypatch.setattr(plan, "MIN_TASK_BYTES", 500_000)
    decant.run(recipe, tmp_path / "in", tmp_path / "two", workers=2)
    for table in ("data", "removed"):
        assert sorted(map(str, rows(tmp_path / "one", table))) == sorted(map(str, rows(tmp_path / "two", table)))
    assert {"url_dedup", "exact_dedup", "minhash"} <= {row["step"] for row in rows(tmp_path / "one", "removed")}


def test_c4_cuts_unfinished_lines_and_repeated_spans(tmp_path, prose, rows):
    def lines(count):
        return "\n".join(f"{prose.text(6)}." for _ in range(count))

    shared, own = lines(3), [lines(5), lines(5)]
    source = write(tmp_path / "in.jsonl", [{"text": f"no mark ends this line\n{text}\n{shared}"} for text in own])
    decant.run("c4", source, tmp_path / "out", skip="language,token_count", embedded=True, workers=1)
    texts = [row["text"] for row in rows(tmp_path / "out", "data")]
    assert texts in ([f"{own[0]}\n{shared}", own[1]], [own[0], f"{own[1]}\n{shared}"])


@pytest.mark.parametrize("step", ["minhash", "exact_dedup", "line_dedup"])
def test_no_documents(tmp_path, step):
    (tmp_path / "recipe.yaml").write_text(f"steps:\n  {step}:\n")
    assert decant.run(tmp_path / "recipe.yaml", write(tmp_path / "in.jsonl", []), tmp_path / "out").kept == 0
    assert pq.read_table(tmp_path / "out" / "data").num_rows == 0


def test_repeat_follows_fineweb_2():
    sizes = [1, 2, 3, 4, 5, 99, 100, 999, 1000, 10**6, None]
    assert Repeat().apply(pa.table({"minhash_cluster_size": sizes})).copies.tolist() == [
        1,
        2,
        3,
        3,
        5,
        5,
        8,
        8,
        1,
        1,
        1,
    ]
    assert Repeat(copies={3: 2}).apply(pa.table({"minhash_cluster_size": [2, 3]})).copies.tolist() == [1, 2]
    with pytest.raises(UsageError, match="minhash_cluster_size"):
        Repeat().apply(pa.table({"text": ["a"]}))


def test_the_driver_needs_no_numba():
    code = "import sys, decant.steps.minhash, decant.steps.line_dedup; assert 'numba' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_work_files_and_indexes_on_remote_storage(prose, dedup, cramped):
    step, text = load_recipe("dedup").steps["minhash"], prose.text()
    old = dedup(step, [{"id": "old", "text": text}], root=location("memory://old"))
    new = dedup(step.model_copy(update={"against": (old.index,)}), [text, "other"], root=location("memory://new"))
    assert new.removed == {"0": "old"}


def test_embedded_dclm_dedup_counts_with_gpt2(tmp_path, jsonl):
    result = decant.run("dclm-dedup", jsonl(["one two three"] * 2), tmp_path / "out", embedded=True)
    assert result.manifest["resources"]["token_count"]["tokenizer"]["source"] == "openai-community/gpt2"
    assert (result.kept, result.manifest["counts"]["tokens"]) == (1, 3)
