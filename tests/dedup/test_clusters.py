"""The MinHash step against plain statements of each scope and each choice of survivor."""

import math
from collections import Counter
from datetime import date

import pyarrow as pa
import pytest
from pydantic import ValidationError

from decant.dedup.keys import key_matrix
from decant.dedup.ranks import newest_first
from decant.errors import DecantError, UsageError
from decant.formats.blocks import DamagedFileError
from decant.steps.duplicates import ExactDedup, UrlDedup
from decant.steps.minhash import MinHash

VERIFY = {"threshold": 0.8, "verify": True}
DUMPS = ["2024-9", "2024-10", "2025-1"]


def matches(texts):
    keys = key_matrix(pa.table(MinHash().features(pa.table({"text": texts}))))
    return (keys[:, None] == keys[None]).any(axis=2)


def components(members, linked):
    left = list(members)
    while left:
        found = [left.pop(0)]
        for member in found:
            found += [other for other in left if linked[member, other]]
            left = [other for other in left if other not in found]
        yield sorted(found)


def brute_force(rows, scope):
    """Each row's survivor."""
    linked, survivor = matches([row["text"] for row in rows]), {}
    groups = [[n for n, row in enumerate(rows) if row["dump"] == dump] for dump in reversed(DUMPS)]
    for group in [range(len(rows))] if scope == "global" else groups:
        for cluster in components(group, linked):
            survivor |= dict.fromkeys(cluster, cluster[0])
    return [survivor[n] for n in range(len(rows))]


@pytest.mark.parametrize("scope", ["dump", "global"])
@pytest.mark.parametrize("mixed", [False, True])
def test_clusters_equal_brute_force(dedup, prose, cramped, scope, mixed):
    texts = prose.families(150)
    rows = [{"text": text, "dump": DUMPS[n % 3 if mixed else n // 50]} for n, text in enumerate(texts)]
    survivors = brute_force(rows, scope)
    run = dedup(MinHash(scope=scope), rows, task_rows=10, batch_rows=4)
    assert run.removed == {str(n): str(survivor) for n, survivor in enumerate(survivors) if survivor != n}
    assert run["minhash_cluster_size"] == [survivors.count(survivor) for survivor in survivors]
    assert 15 < len(run.removed) < 130
    assert {"merge keys 1", "merge keys 2"} <= run.phases.keys()
    assert run.phases["components"] == (3 if scope == "dump" and not mixed else 1)


def test_iterative_scope_goes_from_the_newest_dump_back(dedup, prose, cramped):
    rows = [{"text": text, "dump": prose.random.choice(DUMPS)} for text in prose.families(150)]
    linked, run = matches([row["text"] for row in rows]), dedup(MinHash(scope="iterative"), rows, 20, 7)
    survivor = [int(copy or own) for copy, own in zip(run["duplicate_of"], run["id"], strict=True)]
    newer = []
    for dump in reversed(DUMPS):
        members = [n for n, row in enumerate(rows) if row["dump"] == dump]
        for cluster in components(members, linked):
            hosts = {survivor[other] for other in newer if linked[cluster, other].any()}
            assert {survivor[n] for n in cluster} <= (hosts or {cluster[0]})
        newer += members
    assert all(str(n) in run.kept for n in survivor)
    assert run["minhash_cluster_size"] == [survivor.count(n) for n in survivor]


def test_an_older_document_does_not_join_two_newer_ones(dedup, prose):
    left, right = prose.text(), prose.text()
    rows = [{"text": f"{left} {right}", "dump": "2020"}, *({"text": text, "dump": "2021"} for text in (left, right))]
    loose = {"bands": 64, "rows": 1}
    assert dedup(MinHash(scope="global", keep="newest", **loose), rows).kept == ["1"]
    assert dedup(MinHash(scope="iterative", **loose), rows).kept == ["1", "2"]


@pytest.mark.parametrize("options", [{}, VERIFY])
@pytest.mark.parametrize("scope", ["dump", "global", "iterative"])
def test_the_cuts_into_tasks_and_batches_change_nothing(dedup, prose, request, scope, options):
    rows = [{"text": text, "dump": prose.random.choice(DUMPS)} for text in prose.families(100)]
    step = MinHash(scope=scope, keep="random", **options)
    whole = dedup(step, rows)
    assert set(whole.phases.values()) == {1}
    request.getfixturevalue("cramped")
    cut = dedup(step, rows, task_rows=23, batch_rows=5)
    assert (cut.removed, cut["minhash_cluster_size"]) == (whole.removed, whole["minhash_cluster_size"])


@pytest.mark.parametrize(
    ("options", "survivor"),
    [
        ({"keep": "first"}, "0"),
        ({"keep": "longest"}, "1"),
        ({"keep": "newest"}, "2"),
        ({"keep": "newest", "scope": "dump"}, "2"),
        ({"keep": "highest", "column": "score"}, "3"),
        ({"keep": "highest", "column": "day"}, "4"),
    ],
)
def test_the_survivor(dedup, prose, options, survivor):
    text = prose.text(200)
    rows = [
        {"text": text + " ééé", "date": None, "score": None, "day": None},
        {"text": text + " more", "date": "2023-12-31T23:59:59Z", "score": math.nan, "day": date(2020, 1, 1)},
        {"text": text, "date": "2024-01-02", "score": -7.0, "day": date(1960, 1, 1)},
        {"text": text, "date": "2024-01-01T10:00:00Z", "score": -0.5, "day": date(2021, 1, 1)},
        {"text": text, "date": "unknown", "score": -0.5, "day": date(2022, 1, 1)},
    ]
    run = dedup(MinHash(**{"scope": "global"} | options), rows, task_rows=2)
    assert run.kept == [survivor]
    assert set(run.removed.values()) == {survivor}


def test_dates_are_ordered_however_their_fields_are_parted():
    rising = [
        None,
        "0001-01-01T00:00:00Z",
        "1999",
        "2024-1-5",
        "2024/01/15 9:30",
        "20240115100000",
        "2024-01-15T10:00:01.5+02:00",
    ]
    ranks = newest_first(pa.chunked_array([[*rising, "2024.10", "", "unknown"]])).tolist()
    assert ranks[:-2] == sorted(set(ranks), reverse=True)
    assert ranks[-2:] == ranks[:1] * 2


def test_a_date_with_the_year_first_is_ordered_in_any_dress():
    zones = ["2024-01-15 10:00:00 +0000 UTC", "2024-01-15 10:00 CEST", "2024-01-15T10:00+01:00[Europe/Paris]"]
    signs = ["2024-01-15t10:00:00z", "2024:01:15 10:00:00", "2024年1月15日 10:00", "20240115100000123"]
    assert set(~newest_first(pa.array(zones + signs))) == {20240115100000}
    assert (~newest_first(pa.array(["2024年01月15日", "2024_01_15", "0"]))).tolist() == [20240115000000] * 2 + [0]


@pytest.mark.parametrize("date", ["30/11/2023", "2 Jan 2024", "2024 OCT 2", "2024-01-02 1:00 PM"])
def test_a_date_in_another_order_is_refused(dedup, date):
    with pytest.raises(UsageError, match="is not in the order"):
        dedup(ExactDedup(keep="newest"), [{"text": "a", "date": date}])


def test_the_newest_is_judged_by_dump_before_date(dedup):
    ages = [("default", "2030"), ("CC-2024-9", "2029"), ("CC-2024-10", "2001"), ("CC-2024-10", "2002")]
    rows = [{"text": "same", "dump": dump, "date": when} for dump, when in ages]
    assert dedup(ExactDedup(keep="newest"), rows).kept == ["3"]


def test_a_random_survivor_is_even_and_follows_the_seed(dedup):
    rows = [f"text {n // 4}" for n in range(4000)]
    first, again, other = (dedup(ExactDedup(keep="random", seed=seed), rows).kept for seed in (1, 1, 2))
    assert first == again
    assert 200 < len(set(first) & set(other)) < 300
    assert all(200 < count < 300 for count in Counter(int(kept) % 4 for kept in first).values())


def test_annotating_removes_nothing(dedup, prose):
    text = prose.text()
    run = dedup(MinHash(annotate=True), [text, prose.text(), text])
    assert run.kept == ["0", "1", "2"]
    assert run["minhash_cluster_size"] == [2, 1, 2]
    assert run["minhash_duplicate_of"] == [None, None, "0"]


@pytest.mark.parametrize("options", [{}, {"shingle": "char", "ngram": 25}, VERIFY])
def test_short_and_empty_texts_collapse_only_if_equal(dedup, options):
    texts = ["", "Page 1", "Page 2", "!!!", "???", " ", "", "Page 1", "!!!"]
    assert dedup(MinHash(**options), texts).removed == {"6": "0", "7": "1", "8": "3"}


def test_many_texts_of_one_shingle_all_stay(dedup, prose):
    """Among 200,000, about five pairs would agree in a 32-bit hash."""
    words = [prose.word() for _ in range(450)]
    step = MinHash(bands=1)
    texts = [f"{one} {other} and so on" for one in words for other in words]
    assert len(set(key_matrix(pa.table(step.features(pa.table({"text": texts})))).ravel().tolist())) == len(texts)


@pytest.mark.parametrize(
    ("first", "last", "space"),
    [(0x4E00, 0x5000, ""), (0x0E01, 0x0E2E, ""), (0x0430, 0x044F, " "), (0xAC00, 0xAD00, " ")],
)
@pytest.mark.parametrize("options", [{}, VERIFY])
def test_other_scripts(dedup, prose, first, last, space, options):
    def word():
        return "".join(chr(prose.random.randint(first, last)) for _ in range(3))

    originals = [[word() for _ in range(300)] for _ in range(10)]
    copies = [[*words[:150], word(), *words[151:]] for words in originals]
    run = dedup(MinHash(**options), [space.join(words) for words in originals + copies])
    assert run.removed == {str(n + 10): str(n) for n in range(10)}


def test_one_huge_cluster_takes_the_bounded_path(dedup, prose, cramped):
    run = dedup(MinHash(bands=2), [prose.text(10)] * 600 + [prose.text(10)], task_rows=200)
    assert run.kept == ["0", "600"]
    assert run["minhash_cluster_size"] == [600] * 600 + [1]


def test_exact_text(dedup):
    run = dedup(ExactDedup(), ["a b", "A b", "a b ", "", "a b", ""], task_rows=2)
    assert run.removed == {"4": "0", "5": "3"}
    assert set(run["reason"]) == {None, "exact_duplicate"}


def test_urls_match_in_any_case_and_missing_ones_never(dedup):
    urls = ["http://a.org/É", None, "", "HTTP://A.ORG/é", None, "", "http://a.org/e"]
    assert dedup(UrlDedup(), [{"text": "x", "url": url} for url in urls]).removed == {"3": "0"}


@pytest.mark.parametrize("change", ["reordered", "edited", "shortened"])
def test_decisions_never_hit_other_rows(dedup, change):
    run = dedup(MinHash(), ["one", "two", "one"])
    (batch,) = run.tasks[0]
    edited = batch.set_column(batch.column_names.index("text"), "text", pa.array(["one", "two", "three"]))
    run.tasks[0] = [{"reordered": batch.take([0, 2, 1]), "edited": edited, "shortened": batch.slice(0, 2)}[change]]
    with pytest.raises(DecantError, match="no longer those"):
        run.apply()


def test_a_damaged_work_file_is_refused(dedup):
    run = dedup(MinHash(), ["one", "two", "one"])
    path = run.job.scratch / "verdicts" / "0-0-0"
    content = bytearray(path.read_bytes())
    content[600] ^= 1
    path.write_bytes(content)
    with pytest.raises(DamagedFileError):
        run.apply()


def test_a_threshold_chooses_bands_and_rows():
    for threshold in (0.5, 0.7, 0.9):
        bands, rows = MinHash(threshold=threshold).shape()
        assert 110 < bands * rows <= 128
        assert (1 - 0.5 ** (1 / bands)) ** (1 / rows) == pytest.approx(threshold, abs=0.03)
    assert [MinHash(threshold=t, verify=True).shape() for t in (0.01, 0.8, 1)] == [(128, 1), (18, 7), (1, 128)]


@pytest.mark.parametrize(
    "options",
    [
        {"keep": "highest"},
        {"column": "x"},
        {"against": ["x"]},
        {"bands": 0},
        {"verify": True},
        VERIFY | {"rows": 4},
        {"bands": 999, "rows": 999},
    ],
)
def test_options_that_make_no_sense(options):
    with pytest.raises(ValidationError):
        MinHash(**options)


@pytest.mark.parametrize(("column", "message"), [("scor", "Did you mean 'score'"), ("text", "needs numbers")])
def test_a_column_that_cannot_rank(dedup, column, message):
    with pytest.raises(UsageError, match=message):
        dedup(MinHash(keep="highest", column=column), [{"text": "x", "score": 1}])
