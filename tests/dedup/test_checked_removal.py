"""The recipe `dedup` removes no document that is unlike its survivor."""

import numpy as np
import pytest

from decant.dedup import verify
from decant.recipes.loader import load_recipe
from decant.steps.minhash import MinHash


@pytest.fixture
def step():
    return load_recipe("dedup").steps["minhash"]


def test_tables_that_differ_only_in_numbers_or_signs_stay(dedup, prose, step):
    labels = prose.text(60).split()

    def table(cells):
        return "\n".join(f"{label} | {prose.random.choice(cells)} | {prose.random.choice(cells)}" for label in labels)

    tables = [table(range(1000)) for _ in range(10)] + [table("+-*?") for _ in range(10)]
    assert dedup(MinHash(), tables).kept == ["0", "10"]
    assert dedup(step, [*tables, tables[3]]).removed == {"20": "3"}


def test_a_chain_keeps_a_document_every_few_links_and_loses_its_copies(dedup, prose, step, cramped):
    chain = [prose.text(200)]
    while len(chain) < 60:
        chain.append(prose.edited(chain[-1], 2))
    texts = chain + chain
    assert len(dedup(MinHash(), texts).kept) == 1
    run = dedup(step, texts, task_rows=50, batch_rows=20)
    for row in run.rows:
        if row["reason"]:
            assert row["duplicate_of"] in run.kept
            assert 0.8 <= row["value"] == pytest.approx(prose.jaccard(row["text"], texts[int(row["duplicate_of"])]))
    assert max(map(int, run.kept)) < 60
    assert 18 <= len(run.kept) <= 25
    assert sum(row["minhash_cluster_size"] for row in run.rows if not row["reason"]) == len(texts)


def test_a_crowded_template_hides_no_copies(dedup, prose, step):
    template = prose.text(130)
    records = [f"{template} {prose.text(20)}" for _ in range(1500)]
    near = [f"{record} {prose.word()}" for record in records[-100:]]
    run = dedup(step, records + records[-100:] + near)
    assert run.kept[:1500] == [str(n) for n in range(1500)]
    assert all(run.removed[str(1500 + n)] == str(1400 + n) for n in range(100))
    assert sum(run.removed.get(str(1600 + n)) == str(1400 + n) for n in range(100)) >= 98


def test_long_books_on_one_vocabulary_stay(dedup, prose, step):
    vocabulary = prose.text(200).split()
    books = [" ".join(prose.random.choices(vocabulary, k=100_000)) for _ in range(4)]
    assert dedup(step, [*books, prose.edited(books[2], 100)]).removed == {"4": "2"}


@pytest.mark.parametrize("seed", range(3))
def test_twins_get_the_verdicts_that_they_would_get_one_by_one(dedup, prose, step, monkeypatch, seed):
    prose.random.seed(seed)
    chain = [prose.text(200)]
    while len(chain) < 12:
        chain.append(prose.edited(chain[-1], 2))
    texts = prose.random.choices(chain, k=80)
    together = dedup(step, texts, batch_rows=30).rows
    monkeypatch.setattr(verify, "leader_rows", lambda members: np.arange(len(members)))
    assert repr(together) == repr(dedup(step, texts, batch_rows=30).rows)


def test_many_copies_of_one_text_are_judged_as_few(dedup, prose, step, monkeypatch):
    judged, elect = [], verify._elect
    monkeypatch.setattr(verify, "_elect", lambda members, *rest: judged.append(len(members)) or elect(members, *rest))
    run = dedup(step, [prose.text(20)] * 5000)
    assert (run.kept, run.rows[0]["minhash_cluster_size"]) == (["0"], 5000)
    assert {row["value"] for row in run.rows[1:]} == {1}
    assert sum(judged) < 10
