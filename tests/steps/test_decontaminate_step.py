import gzip
import json
import re
import string

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from huggingface_hub import constants
from hypothesis import given
from hypothesis import strategies as st

import decant
from decant.errors import UsageError
from decant.steps.decontaminate import Decontaminate, Rate, rates
from decant.text.overlap import build_index, cut_runs, find_runs

LONG = "The well-known baker of the Hauptstraße doesn't sell rye bread on Sundays, so where does Ana's café buy it?"
SHORT = "Why isn't the night-sky bright?"
ITEMS = [
    {"id": "x", "question": LONG, "choices": {"label": ["A", "B"], "text": ["the mill", "a market"]}},
    {"id": "y", "question": SHORT, "choices": {"label": ["A", "B"], "text": ["dust", "expansion"]}},
    {"id": "z", "question": "Clean a pan.", "choices": {"label": ["A", "B"], "text": ["Use salt.", "Use glue."]}},
]
DISGUISES = {
    "as it is": str,
    "capitals": str.upper,
    "no punctuation": lambda text: text.lower().translate(str.maketrans("", "", string.punctuation)),
    "spaces for punctuation": lambda text: re.sub(r"[^\w\s]", " ", text),
    "typeset": lambda text: "“" + text.title().replace("'", "’").replace("-", "–").replace(" ", " \n") + "”",
    "no apostrophes": lambda text: text.replace("'", "").replace("-", " ").replace(" ", ", "),
}


@pytest.fixture(autouse=True)
def own_downloads(tmp_path, monkeypatch):
    def folder(*parts):
        (path := tmp_path.joinpath("cache", *parts)).mkdir(parents=True, exist_ok=True)
        return path

    monkeypatch.setattr("decant.formats.benchmarks.cache_folder", folder)


def items_in(texts, benchmarks, **options):
    step = decant.step("decontaminate", benchmarks=benchmarks, action="flag", **options)
    return step(pa.table({"text": texts}))["benchmark_items"].to_pylist()


def within_prose(text):
    return f"Some words come first. {text} And some follow."


@pytest.mark.parametrize("disguise", DISGUISES.values(), ids=DISGUISES)
def test_items_are_found_in_any_case_and_punctuation(jsonl, disguise):
    planted = [LONG, SHORT, "Clean a pan. Use glue.", "Q: Clean a pan.\nA) Use salt.", "Clean a pan. Answer: Use glue."]
    found = items_in([within_prose(disguise(text)) for text in planted], jsonl(ITEMS, "quiz.jsonl"))
    assert found == [["quiz:1"], ["quiz:2"], ["quiz:3"], ["quiz:3"], ["quiz:3"]]


def test_ordinary_prose_is_left_alone(jsonl):
    counting = {"question": f"What follows {' '.join(map(str, range(1, 20)))} in this row of numbers?"}
    texts = ["How to clean a pan. First heat it.", "Use salt.", "the night sky bright", " ".join(LONG.split()[:9]), ""]
    texts.append("May " + " ".join(map(str, range(1, 32))))
    assert items_in(texts, jsonl([*ITEMS, counting])) == [[]] * len(texts)


def test_blanks_contexts_and_scripts_without_spaces(jsonl):
    chinese = "下列关于光合作用的说法中哪一项是正确的并且可以解释植物在夜间释放二氧化碳的现象"
    rows = [
        {"sentence": "The cup did not fit in the box as the _ was too small.", "option1": "cup", "option2": "box"},
        {"context": "Kim left the tent at home again.", "question": "What will Kim want to do next?", "answerA": "go"},
        {"question": chinese},
    ]
    texts = ["the cup did not fit in the box as the box was too small", rows[1]["context"], f"题目：{chinese}。"]
    texts += [rows[1]["question"], chinese[:15]]
    assert items_in(texts, jsonl(rows, "b.jsonl")) == [["b:1"], ["b:2"], ["b:3"], [], []]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("b.jsonl.gz", gzip.compress(b"\xef\xbb\xbf" + json.dumps({"Query": SHORT}).encode() + b"\r\n\r\n", mtime=0)),
        ("b.jsonl", json.dumps({"frage": SHORT, "fach": "sky", "n": 1}).encode()),
        ("b.CSV", f'\ufeffID;Question;A;B\r\n\r\n1;"{SHORT}";x;y\r\n'.encode()),
        ("b.csv", f"{SHORT},dust,gas,light,time,D\n".encode()),
        ("b.csv", f'\ufeff"{SHORT[:15]}{SHORT[15:].replace(" ", chr(10))}",dust,"gas, mostly",D\n'.encode()),
        ("b.csv", f"My benchmark,\n\nid,question\n1,{SHORT}\n".encode()),
        ("b.tsv", f"question\tanswer\r\n{SHORT}\tgas\r\n".encode("utf-16")),
        ("b.tsv.gz", gzip.compress(f"q\tlabel\n{SHORT}\t1\n".encode(), mtime=0)),
        ("b.csv", f"{SHORT},solution,gas,light,time,D\n".encode()),
        ("b.tsv", f'question,answer\n"{SHORT}",gas\n'.encode()),
        ("b.json", json.dumps({"name": "sky", "examples": [{"input": SHORT}, {"input": LONG}]}).encode()),
        ("b.json", json.dumps({"question": {"0": SHORT}, "answer": {"0": "gas"}}).encode()),
        ("b.parquet", None),
    ],
)
def test_files_as_people_save_them(tmp_path, name, content):
    pq.write_table(pa.Table.from_pylist(ITEMS[1:]), tmp_path / name)
    if content:
        (tmp_path / name).write_bytes(content)
    assert items_in([SHORT, "other"], tmp_path / name) == [["b:1"], []]


def test_a_benchmark_as_excels_unicode_text(tmp_path):
    (tmp_path / "b.txt").write_text(f"question\tanswer\n{SHORT}\tgas\n", "utf-16")
    assert items_in([SHORT], {"b": tmp_path / "b.txt"}) == [["b:1"]]


def test_a_changed_file_or_option_is_compiled_again(jsonl):
    assert items_in([SHORT], jsonl(ITEMS[:1], "b.jsonl")) == [[]]
    assert items_in([SHORT], jsonl(ITEMS, "b.jsonl")) == [["b:2"]]
    assert items_in([SHORT], jsonl(ITEMS, "b.jsonl"), min_words=9) == [[]]
    odd = jsonl([{"text": LONG, "aufgabe": SHORT}], "b.jsonl")
    assert [items_in([SHORT], odd), items_in([SHORT], {"own": odd}, columns="aufgabe")] == [[[]], [["own:1"]]]


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ("", {}, "yields no n-grams"),
        ('{"question": "Why?", "label": 1}', {}, "yields no n-grams"),
        ('{"label": 1}', {}, "yields no n-grams"),
        (json.dumps(ITEMS[0]) + '\n{"question": "cut', {}, "damaged"),
        (json.dumps(ITEMS[0]), {"columns": ["qeustion"]}, "No benchmark has the column"),
        ("", {"benchmarks": []}, "needs benchmarks"),
        ("", {"benchmarks": ["absent.jsonl"]}, "does not exist"),
    ],
)
def test_a_benchmark_that_cannot_be_searched_is_an_error(jsonl, tmp_path, content, options, cause):
    (tmp_path / "b.jsonl").write_text(content)
    with pytest.raises(UsageError, match=cause):
        decant.step("decontaminate", **{"benchmarks": [jsonl(ITEMS), tmp_path / "b.jsonl"]} | options)


def test_a_run_gives_the_rate_of_each_benchmark_and_dump(jsonl, rows, tmp_path, decant_command):
    jsonl(ITEMS[:2], "benchmarks/one.jsonl")
    folder = jsonl([ITEMS[1], {"question": "Why?"}], "benchmarks/two.jsonl").parent
    texts = {"a in b": [LONG, SHORT, "clean", "clean"], "new": ["clean"]}
    source = jsonl([{"text": text, "dump": dump} for dump in texts for text in texts[dump]])
    out, setting = tmp_path / "out", f"decontaminate.benchmarks={folder}"
    printed = decant_command("run", "decontaminate", source, "-o", out, "--set", setting, "--workers", 1).stdout
    assert re.search(r"a in b +two +1 +25.000%", printed)
    assert "two: 1 of 2 items are too short" in printed
    counts = json.loads((out / "run.json").read_text())["counts"]["steps"]["decontaminate"]["counts"]
    found = [("a in b", "any benchmark", 2, 4), ("a in b", "one", 2, 4), ("a in b", "two", 1, 4)]
    assert rates(counts) == [*found, *(Rate("new", name, 0, 1) for name in ("any benchmark", "one", "two"))]
    assert [row["reason"] for row in rows(out, "removed")] == ["one", "one"]


def test_a_hub_set_is_one_benchmark_and_is_downloaded_once(crawl_server, monkeypatch):
    hub, commit, content = crawl_server, "c0ffee" * 6 + "abcd", json.dumps(ITEMS[1]).encode()
    listing = [{"type": "file", "path": name, "oid": "0", "size": len(content)} for name in ("a.jsonl", "b.jsonl")]
    for file in listing:
        hub.put(f"datasets/owner/quiz/resolve/{commit}/{file['path']}", content)
    answers = {"revision/main": {"id": "owner/quiz", "sha": commit}, f"tree/{commit}": listing}
    for route, answer in answers.items():
        hub.routes[f"api/datasets/owner/quiz/{route}"] = lambda _, answer=answer: (200, json.dumps(answer).encode())
    template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, hub.url)
    for name, value in {"HUGGINGFACE_CO_URL_TEMPLATE": template, "ENDPOINT": hub.url, "HF_HUB_OFFLINE": False}.items():
        monkeypatch.setattr(constants, name, value)
    monkeypatch.setenv("HF_TOKEN", "hf_test")
    assert items_in([SHORT], "hf://datasets/owner/quiz") == [["quiz:1"]]
    hub.routes.clear()
    assert items_in([SHORT], "hf://datasets/owner/quiz") == [["quiz:1"]]


phrases = st.lists(st.sampled_from(["ab", "cd", "ёж"]), max_size=12)


@given(st.lists(phrases.filter(lambda words: len(words) >= 4), min_size=1, max_size=4), st.lists(phrases, max_size=4))
def test_the_search_counts_what_plain_python_does(passages, texts):
    def column(lists):
        return pa.array([" ".join(words) for words in lists], pa.string())

    def runs_of(words, size):
        return [words[at : at + size] for at in range(len(words) - size + 1)]

    runs = cut_runs(column(passages), np.full(len(passages), 6), np.full(len(passages), 4))
    matches, _ = find_runs(column(texts), build_index(runs, runs.passages, runs.passages), len(passages))
    sizes = [min(6, len(words)) for words in passages]
    wanted = list(zip(map(runs_of, passages, sizes), sizes, strict=True))
    assert matches.tolist() == [[sum(run in own for run in runs_of(text, n)) for own, n in wanted] for text in texts]


def test_every_item_of_the_ablation_benchmarks_is_found_and_the_web_is_not(shared):
    step = Decontaminate(benchmarks=(str(shared / "benchmarks"),), action="flag")
    for path in (shared / "benchmarks").iterdir():
        texts = []
        for number, row in enumerate(map(json.loads, gzip.decompress(path.read_bytes()).splitlines())):
            asked = [row[key] for key in ("context", "question", "question_stem", "query", "goal") if key in row]
            choices = row.get("choices") or [row[key] for key in ("sol1", "sol2", "answerC", "option1") if key in row]
            answer = (choices["text"] if isinstance(choices, dict) else choices)[-1]
            item = " ".join([*asked, answer]) if asked else row["sentence"].replace("_", answer)
            texts.append(within_prose(list(DISGUISES.values())[number % len(DISGUISES)](item)))
        flagged = step.apply(pa.table({"text": texts})).batch["contaminated"].to_pylist()
        assert [text for text, found in zip(texts, flagged, strict=True) if not found] == []
    web = step.apply(pq.read_table(shared / "text" / "web.parquet")).batch
    assert web.filter(web["contaminated"])["url"].to_pylist() == ["http://www.wikihow.com/Replace-a-Toilet-Handle"]
