import math
import random

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import decant
from decant.analysis.contrast import Demands, contrast, fisher_p, rank_distance
from decant.analysis.corpus import metric_names
from decant.errors import UsageError
from decant.text.metrics import measure

WORDS = "the of and to a in is that river mountain people history water small building government known 1984"
DEFECTS = {
    "menus": (
        lambda text: "Home\nNews\nSport\nWeather\nShop\nContact us\nSign up\nMore\nJobs\nHelp\n" * 2 + text,
        ("menu", "short_line", "lines_up_to"),
    ),
    "repeated lines": (lambda text: "\n".join(line for line in text.split("\n") for _ in "ab"), ("repeated",)),
    "short lines": (lambda text: text.replace(" ", "\n"), ("short_line", "lines_up_to", "line_length", "per_line")),
}


def prose(count, seed):
    chance = random.Random(seed)

    def line():
        return " ".join(chance.choices(WORDS.split(), k=chance.randint(4, 40))).capitalize() + chance.choice(
            ["", ".", "."]
        )

    return ["\n".join(line() for _ in range(chance.randint(2, 12))) for _ in range(count)]


def with_defect(texts, plant):
    return [{"text": text if row % 5 else plant(text), "planted": not row % 5} for row, text in enumerate(texts)]


@pytest.fixture(params=["made-up", "web"])
def corpus(request):
    if request.param == "made-up":
        return prose(1500, 0)
    return pq.read_table(request.getfixturevalue("shared") / "text" / "web.parquet")["text"][:1500].to_pylist()


@pytest.mark.parametrize("defect", DEFECTS)
def test_a_planted_defect_is_found_and_its_recipe_removes_it(corpus, defect, jsonl, rows, tmp_path):
    plant, signs = DEFECTS[defect]
    bad = jsonl(with_defect(corpus, plant), "bad.jsonl")
    found = decant.discover(jsonl(corpus, "good.jsonl"), bad, tmp_path / "rules.yaml")
    assert any(sign in ranked.metric for ranked in found.ranking[:3] for sign in signs)
    result = decant.run(found.recipe, bad, tmp_path / "out")
    kept = [row["planted"] for row in rows(result.out)]
    assert kept.count(True) <= 0.2 * 300
    assert kept.count(False) > 0.95 * 1200
    assert result.removed == round(1500 * sum(proposal.bad_removed for proposal in found.rules))


def test_random_halves_give_no_rule(corpus):
    values = measure(pa.array(corpus), metric_names(None))
    for seed, size in enumerate([1, 2, 5, 20, 100, 750] * 5):
        halves = np.split(np.random.default_rng(seed).permutation(len(corpus))[: 2 * size], 2)
        ranking, rules = contrast(*({name: own[half] for name, own in values.items()} for half in halves), Demands())
        assert not rules
        assert not any(ranked.proposal for ranked in ranking)


def test_two_defects_give_two_rules_and_a_twin_metric_none():
    good = {name: np.random.default_rng(seed).random(5000) for seed, name in enumerate(["chars", "words", "top_word"])}
    bad = {name: values[::-1].copy() for name, values in good.items()}
    bad["chars"][:1000] = bad["top_word"][:1000] = 50
    bad["words"][1000:1500] = -5
    rules = contrast(good, bad, Demands())[1]
    assert [(each.rule.comparison, each.bad_removed, each.good_removed) for each in rules] == [
        (">", 0.2, 0),
        ("<", 0.1, 0),
    ]
    assert (
        len(contrast(good, bad, Demands(max_rules=1))[1]) == len(contrast(good, bad, Demands(min_effect=0.15))[1]) == 1
    )


def test_two_narrow_rules_beat_one_broad_rule():
    good = {name: np.arange(5000.0) % size for name, size in (("chars", 50), ("words", 7), ("top_word", 3))}
    bad = {name: values.copy() for name, values in good.items()}
    bad["chars"][:1000], bad["words"][:500], bad["top_word"][500:1000] = 49, 10, 10
    assert {proposal.rule.metric for proposal in contrast(good, bad, Demands())[1]} == {"words", "top_word"}


def test_the_loss_of_good_documents_is_capped():
    good, bad = (np.random.default_rng(mean).normal(mean, 1, 20_000) for mean in (10, 11))
    for cap in (0.01, 0.1):
        rules = contrast({"chars": good}, {"chars": bad}, Demands(max_loss=cap))[1]
        assert 0 < sum(proposal.good_removed for proposal in rules) <= cap


def test_fishers_test_and_the_distance_by_their_definitions():
    exact = sum(math.comb(12, bad) * math.comb(10, 9 - bad) for bad in (7, 8, 9)) / math.comb(22, 9)
    assert fisher_p(2, 10, 7, 12) == pytest.approx(exact)
    good, bad = np.array([1.0, 2, 2, 5]), np.array([2.0, 3, 9, 1e9])
    ranks = [np.array([((good < x).sum() + (good <= x).sum() + 1) / 10 for x in side]) for side in (good, bad)]
    odds = [np.log(rank / (1 - rank)) for rank in ranks]
    assert rank_distance(good, bad) == pytest.approx(np.abs(odds[0] - odds[1]).mean())
    assert rank_distance(good, good) == 0


def test_the_sample_is_uniform_and_the_same_for_any_cut(jsonl, tmp_path, monkeypatch):
    jsonl(["tiny"] * 4000, "bad/dense.jsonl")
    bad = jsonl(prose(1000, 1), "bad/sparse.jsonl").parent
    good = jsonl(prose(600, 2), "good.jsonl")
    whole = decant.discover(good, bad, tmp_path / "whole", sample=150, metrics="chars")
    assert (whole.documents, whole.sampled) == ((600, 5000), (150, 150))
    monkeypatch.setattr("decant.engine.plan.MIN_TASK_BYTES", 100_000)
    cuts = [decant.discover(good, bad, tmp_path / f"{n}", sample=150, metrics="chars", workers=n) for n in (0, 2)]
    assert cuts[0].ranking == cuts[1].ranking
    assert [found.rules[0].bad_removed for found in (whole, cuts[0])] == pytest.approx([0.8, 0.8], abs=0.08)


def test_examples_are_masked_and_stay_text(jsonl, tmp_path, decant_command):
    text = "<script>alert(1)</script>\nWrite to jo.doe@mail.org or jo.doe%40mail.org\n" + "x\n" * 30
    bad = [{"text": text, "url": "javascript:'</pre><img src=x>?jo.doe@mail.org&jo.doe%40mail.org"}] * 100
    bad += [{"text": "unseen\n" + text, "url": "http://porn.example/"}] * 100
    good = jsonl(prose(200, 0), "good.jsonl")
    done = decant_command("discover", good, jsonl(bad, "bad.jsonl"), "-o", tmp_path / "out", "--workers", 0)
    assert "decant run" in done.stdout
    page = (tmp_path / "out" / "discover.html").read_text()
    assert "&lt;script&gt;alert(1)" in page
    assert [found for found in ("<script", "<img", "href", "jo.doe", "unseen") if found in page] == []


def test_conditions_apply_to_both_corpora(jsonl, tmp_path):
    source = jsonl([{"text": text, "number": number} for number, text in enumerate(prose(50, 0))])
    assert decant.discover(source, source, tmp_path / "found", where=iter(["number < 20"])).documents == (20, 20)


def test_with_no_rule_the_recipe_still_runs_and_keeps_everything(jsonl, tmp_path):
    source = jsonl([{"page": text} for text in prose(50, 0)])
    found = decant.discover(source, source, tmp_path / "found", settings={"input.text_column": "page"})
    assert found.rules == []
    assert decant.run(found.recipe, source, tmp_path / "out").kept == 50


def test_refusals(jsonl, tmp_path):
    source = jsonl(prose(5, 0))
    (mine := tmp_path / "mine.yaml").write_text("steps: [c4]")
    with pytest.raises(UsageError, match="did not write"):
        decant.discover(source, source, mine, overwrite=True)
    with pytest.raises(UsageError, match="bad corpus has no documents"):
        decant.discover(source, jsonl([], "empty.jsonl"), tmp_path / "out")
    with pytest.raises(UsageError, match="shares from 0 to 1"):
        decant.discover(source, source, tmp_path / "out", max_loss=5)
    decant.discover(source, source, tmp_path / "out")
    with pytest.raises(UsageError, match="--overwrite"):
        decant.discover(source, source, tmp_path / "out")


def test_no_rule_rests_on_a_handful_of_good_documents(jsonl, tmp_path):
    good, bad = jsonl(["A long and careful text."] * 10, "good.jsonl"), jsonl(["Short."] * 300, "bad.jsonl")
    with pytest.raises(UsageError, match=r"these 10 good documents.*at least 100"):
        decant.discover(good, bad, tmp_path / "out", metrics="chars")
