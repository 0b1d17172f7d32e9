import random

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import decant
from decant.dedup.bloom import BLOCK_BYTES, keys_per_block, plan_shards
from decant.dedup.bloom_kernels import BloomFilter, paragraph_keys, without_paragraphs
from decant.demo import sample_crawl
from decant.errors import DecantError
from decant.steps.base import Job
from decant.steps.bloom import Bloom


def prose(seed, words=40):
    draw = random.Random(seed)
    return " ".join("".join(draw.choices("abcdefgh", k=6)) for _ in range(words))


def plain_bloom(texts, n, threshold):
    """With a set for a filter: each text's share of old n-grams, and what is left of it."""
    seen = set()
    for text in texts:
        lines = text.split("\n")
        grams = [[tuple(line.split()[at : at + n]) for at in range(len(line.split()) - n + 1)] for line in lines]
        share = sum(gram in seen for line in grams for gram in line) / max(sum(map(len, grams)), 1)
        kept = []
        for line, own in zip(lines, grams, strict=True):
            if not own or sum(gram in seen for gram in own) / len(own) <= threshold:
                kept.append(line)
                seen.update(own)
        yield share, text if kept == lines else "\n".join(kept).strip()


def batches(texts, size):
    return (pa.table({"text": texts, "id": texts}).slice(at, size) for at in range(0, len(texts), size))


def outcomes(step, tasks, folder, batch_size, order=list):
    """Drive the step as a run does."""
    job = Job(scratch=folder, artifacts=folder, tasks=len(tasks))
    for task, texts in enumerate(tasks):
        with step.emit(job, task) as add:
            for batch in batches(texts, batch_size):
                add(batch)
    step.decide(job, {}, lambda phase: list(map(phase.run, order(range(phase.tasks)))))
    return [each for task, texts in enumerate(tasks) for each in step.apply(job, task, batches(texts, batch_size))]


def kept_texts(found):
    return [text for each in found for text in each.batch["text"].filter(each.reason.is_null()).to_pylist()]


@given(
    st.lists(
        st.lists(st.sampled_from(["a ", "b ", "B ", ". ", "я ", "\n"]), max_size=30).map("".join),
        min_size=1,
        max_size=8,
    ),
    st.integers(1, 4),
)
def test_it_is_as_stated(texts, n):
    column = pa.array(texts)
    keys = paragraph_keys(column, n).combine_chunks()
    verdicts = BloomFilter(4096, 10**4).sift(keys, 0.5)
    left = without_paragraphs(column, pa.LargeListArray.from_arrays(keys.offsets, verdicts.repeated))
    assert list(zip(verdicts.share, left.to_pylist(), strict=True)) == list(plain_bloom(texts, n, 0.5))


@pytest.mark.parametrize("rate", [0.01, 0.001])
def test_a_full_filter_keeps_to_its_rate(rate):
    def documents(seed, count):
        keys = np.random.default_rng(seed).integers(0, 2**64, count, np.uint64)
        return pa.LargeListArray.from_arrays([0, 1], pa.LargeListArray.from_arrays([0, count], keys))

    seen = BloomFilter(8192, 10**7)
    seen.sift(documents(0, int(8192 * keys_per_block(rate))), 0.8)
    assert seen.sift(documents(1, 500_000), 0.8).share[0] == pytest.approx(rate, rel=0.2)


def test_shards_are_runs_of_tasks_that_fit():
    shards = plan_shards([0, 2000, 2000, 2000, 50_000, 0, 10], 10, 0.01, 100 * BLOCK_BYTES)
    assert [list(shard.tasks) for shard in shards] == [[0, 1, 2], [3], [4], [5, 6]]
    assert {shard.blocks for shard in shards} == {100}
    [grown] = plan_shards([50_000], 50_000, 0.01, 100 * BLOCK_BYTES)
    assert grown.capacity >= 50_000


def test_copies_go_and_first_occurrences_stay(jsonl, tmp_path, rows):
    footer, short = prose("footer", 20), "Twelve tokens, or fewer, can recur as they like."
    texts = {
        "first": f" {prose(1)}\r\n{footer}\r\n{short}\r\n",
        "copy": f"{prose(1)}\n{footer}",
        "shares a footer": f"{prose(2)}\n\n{footer}\n{short}",
        "repeats itself": "\n".join([prose(3)] * 10),
        "capitals": prose(1).upper(),
        "unspaced": "".join(map(chr, range(0x4E00, 0x4E40))),
        "unspaced copy": "".join(map(chr, range(0x4E01, 0x4E40))),
        "empty": "",
    }
    source = jsonl([{"id": name, "text": text} for name, text in texts.items()])
    result = decant.run({"steps": ["bloom"]}, source, tmp_path / "out", workers=1)
    edits = {"shares a footer": f"{prose(2)}\n\n{short}", "repeats itself": prose(3)}
    assert {row["id"]: row["text"] for row in rows(result.out)} == {
        name: text for name, text in (texts | edits).items() if "copy" not in name
    }
    ledger = [(row["id"], row["reason"], row["value"], row["limit"]) for row in rows(result.out, "removed")]
    assert ledger == [(name, "duplicate_ngrams", 1, 0.8) for name in ("copy", "unspaced copy")]
    assert result.manifest["counts"]["steps"]["bloom"]["counts"] == {"paragraphs removed": 10, "shards": 1}


@pytest.mark.parametrize("max_filter_bytes", [1 << 30, 4096, 1024])
def test_batches_and_the_order_of_shards_change_nothing(max_filter_bytes, tmp_path):
    draw = random.Random(0)
    tasks = [[f"{prose(draw.randrange(60))}\n{prose(draw.randrange(60))}" for _ in range(25)] for _ in range(6)]
    step = Bloom(max_filter_bytes=max_filter_bytes)
    kept = kept_texts(outcomes(step, tasks, tmp_path / "one", 100))
    assert kept == kept_texts(outcomes(step, tasks, tmp_path / "other", 3, reversed))
    lines = "\n".join(kept).split("\n")
    assert set(lines) == {line for texts in tasks for text in texts for line in text.split("\n")}
    assert (len(lines) == len(set(lines))) == (max_filter_bytes == 1 << 30)


def test_a_small_filter_starts_afresh_and_never_saturates(tmp_path):
    found = outcomes(Bloom(max_filter_bytes=1024), [list(map(prose, range(500)))], tmp_path, 64)
    assert len(kept_texts(found)) == 500
    assert sum(outcome.counts["shards"] for outcome in found) == 18


def test_decisions_never_hit_other_documents(tmp_path):
    outcomes(Bloom(), [[prose(1), prose(1)]], tmp_path, 2)
    job = Job(scratch=tmp_path, artifacts=tmp_path, tasks=1)
    for texts in ([prose(1), prose(2)], [prose(1)], []):
        with pytest.raises(DecantError, match="no longer those"):
            list(Bloom().apply(job, 0, batches(texts, 2)))


def test_no_documents(tmp_path):
    assert outcomes(Bloom(), [[], []], tmp_path, 1) == []


def test_recipe_dclm_on_the_sample_crawl(jsonl, tmp_path, decant_command, rows):
    sets = ["--positive", jsonl([f"why does {prose(n)}" for n in range(60)], "good.jsonl")]
    sets += ["--negative", jsonl([f"buy the {prose(-n)}" for n in range(1, 60)], "web.jsonl")]
    decant_command("classifier", "train", "--kind", "ngram", *sets, "-o", tmp_path / "model")
    words = ["run", "dclm", sample_crawl(), "-o", tmp_path / "out", "--embedded", "--skip", "token_count"]
    decant_command(*words, "--set", f"classifier.model={tmp_path / 'model'}")
    kept, removed = rows(tmp_path / "out"), rows(tmp_path / "out", "removed")
    below = [row["value"] for row in removed if row["step"] == "classifier"]
    assert len(kept) == -(-(len(kept) + len(below)) // 10)
    assert min(row["fasttext_score"] for row in kept) >= max(below)
    assert {"url", "language", "dclm_quality", "bloom"} <= {row["step"] for row in removed}
