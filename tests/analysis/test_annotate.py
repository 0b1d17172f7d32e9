import json
import os
import re
import signal
import socket
import subprocess
import sys
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pyarrow.parquet as pq
import pytest

import decant
from decant.classifiers.examples import ExampleReader
from decant.errors import DecantError, UsageError
from decant.formats import reading

KEY = "sk-test-0123456789abcdef"


def by_grade(page, _request):
    return f"Fine. Educational score: {re.search(r'grade (.)', page)[1]}"


class Handler(BaseHTTPRequestHandler):
    """`server.answer(page, request)` gives the text of a completion, or a status, a body and headers."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        page = re.search(r"<page>\n(.*)\n</page>", request["messages"][0]["content"], re.DOTALL)[1]
        self.server.seen.append(request | {"page": page, "key": self.headers["Authorization"]})
        answer = self.server.answer(page, request)
        if not isinstance(answer, tuple):
            ending = "length" if answer and answer.endswith("…") else "stop"
            answer = 200, json.dumps({"choices": [{"message": {"content": answer}, "finish_reason": ending}]}), {}
        status, body, headers = answer
        self.send_response(status)
        for name, value in ({"Content-Type": "application/json", "Retry-After-Ms": "1"} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def serve(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    servers = []

    def start(answer=by_grade):
        servers.append(server := ThreadingHTTPServer(("127.0.0.1", 0), Handler, bind_and_activate=False))
        server.request_queue_size = 64
        server.server_bind(), server.server_activate()
        server.answer, server.seen, server.url = answer, [], f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return server

    yield start
    for server in servers:
        server.shutdown(), server.server_close()


@pytest.fixture
def llm(serve):
    return serve()


@pytest.fixture
def corpus(jsonl):
    return jsonl([{"text": f"Page {n} has grade {n % 6}.", "n": n} for n in range(120)])


@pytest.fixture
def annotate(llm, tmp_path):
    def call(source, name="labels.parquet", **options):
        defaults = {"model": "judge", "base_url": llm.url, "embedded": True, "samples": 12}
        return decant.annotate(source, tmp_path / name, **defaults | options)

    return call


def labelled(result):
    return pq.read_table(result.path).to_pylist()


@pytest.mark.parametrize("name", ["labels.parquet", "labels.jsonl", "folder"])
def test_training_reads_the_labels_as_they_are(name, annotate, corpus, tmp_path, llm):
    annotate(corpus, name, samples=1000)
    examples = ExampleReader().read([tmp_path / name])
    assert dict(zip(examples.texts.to_pylist(), examples.labels, strict=True)) == {
        f"Page {n} has grade {n % 6}.": n % 6 for n in range(120)
    }
    assert {request["key"] for request in llm.seen} == {f"Bearer {KEY}"}


def test_the_sample_depends_on_seed_and_place_alone(annotate, jsonl, monkeypatch):
    paths = [jsonl([f"{name} {n} grade 1" for n in range(300)], f"{name}.jsonl") for name in "ab"]

    def texts(inputs, **options):
        return [row["text"] for row in labelled(annotate(inputs, **{"samples": 40} | options))]

    first = texts(paths)
    assert 10 <= sum(text[0] == "a" for text in first) <= 30
    assert 10 <= sum(int(text.split()[1]) < 150 for text in first) <= 30
    assert len(set(first) & set(texts(paths, seed=1))) < 10
    monkeypatch.setattr(reading, "BATCH_ROWS", 7)
    assert texts(paths[::-1]) == first
    assert texts(paths, samples=15) == first[:15]
    assert len({text[0] for text in texts(paths, files=1)}) == 1


@pytest.mark.parametrize("batch_rows", [5, 16384])
def test_strata_get_equal_shares_as_far_as_they_can(batch_rows, annotate, jsonl, monkeypatch):
    monkeypatch.setattr(reading, "BATCH_ROWS", batch_rows)
    scores = [0.2] * 400 + [2.1] * 50 + [None] * 20 + [4.9] * 3
    source = jsonl([{"text": f"{n} grade 1", "score": score} for n, score in enumerate(scores)])
    assert annotate(source, samples=23, stratify="score").strata == {0: 10, 2: 10, 5: 3}
    assert annotate(source, samples=20, stratify="score", strata=[1]).strata == {0: 10, 1: 10}
    with pytest.raises(decant.UsageError, match="--strata are numbers"):
        annotate(source, stratify="score", strata=[float("nan")])
    with pytest.raises(UsageError, match="Did you mean 'score'"):
        annotate(source, stratify="scor")


def test_only_masked_text_of_allowed_pages_is_sent(annotate, jsonl, llm, tmp_path):
    (tmp_path / "blocked.txt").write_text("blocked.example\n")
    source = jsonl(
        [
            {"url": "http://a.example/", "text": "grade 1: write to jo.doe@firm.org or 81.2.69.160"},
            {"url": "http://a.example/", "text": "grade 2, cut within jo.doe@firm.org"},
            {"url": "http://www.blocked.example/", "text": "grade 3 from a listed site"},
            {"url": "http://a.example/porn/", "text": "grade 4 with a banned word"},
            {"url": "http://other.example/", "text": "grade 5 elsewhere"},
            {"url": "http://a.example/", "text": " \n"},
            {"url": "http://a.example/", "text": None},
            {"url": "http://a.example/", "html": "<p>grade 0 from a page</p>"},
        ]
    )
    settings = {"url.blocklist": tmp_path / "blocked.txt", "extract.engine": "all"}
    result = annotate(source, settings=settings, where="host <> 'other.example'", max_chars=30)
    pages = ["grade 0 from a page", "grade 1: write to email@exampl", "grade 2, cut within email@exam"]
    assert sorted(request["page"] for request in llm.seen) == pages
    assert not any("jo.doe" in row["text"] or "81.2" in row["text"] for row in labelled(result))


def test_no_answer_is_paid_for_twice(annotate, corpus, llm, jsonl):
    first = annotate(corpus)
    with first.journal.open("ab") as journal:
        journal.write(b'\n{"request": "cut by a cra')
    assert annotate(corpus, samples=20).models["judge"].reused == 12
    assert annotate(corpus, samples=20).requests == 0
    assert len(llm.seen) == 20
    assert annotate(corpus, request={"temperature": 0.6}).requests == 12
    assert len(labelled(annotate(jsonl(["same, grade 1"] * 5, "copies.jsonl")))) == 5
    assert len(llm.seen) == 33


def test_a_killed_run_resumes(corpus, llm, tmp_path, decant_command):
    def kill_at_the_tenth(page, request):
        if len(llm.seen) == 10:
            process.send_signal(signal.SIGKILL)
        return by_grade(page, request)

    llm.answer = kill_at_the_tenth
    words = ["annotate", corpus, "-o", tmp_path / "l.parquet", "--model", "m", "--base-url", llm.url, "--embedded"]
    words += ["-n", "30", "--concurrency", "1"]
    process = subprocess.Popen([sys.executable, "-m", "decant", *words])
    assert process.wait() == -signal.SIGKILL
    assert not (tmp_path / "l.parquet").exists()
    assert "Labelled 30 of 30" in decant_command(*words).stdout
    assert len(llm.seen) == 31


def test_an_answer_without_a_score_is_counted_and_gives_no_row(annotate, jsonl, llm):
    def answer(page, request):
        long = "Well…" if request["max_tokens"] < 1000 else "Educational score: 4"
        return {"no": "I would rather not.", "null": None, "long": long, "zero": "Educational score: 0"}.get(page, page)

    llm.answer = answer
    source = jsonl(["no", "null", "long", "zero", "Rate me!\nEducational score: 5"])
    result = annotate(source)
    assert [(row["text"], row["label"]) for row in labelled(result)] == [("zero", 0)]
    assert (result.models["judge"].unscored, result.models["judge"].cut) == (4, 1)
    longer = annotate(source, request={"max_tokens": 1000})
    assert (longer.requests, longer.labels) == (1, {0: 1, 4: 1})


def test_a_model_that_never_scores_is_stopped_early(annotate, corpus, llm, tmp_path):
    llm.answer = lambda *_: "Hello."
    with pytest.raises(DecantError, match="One ends: 'Hello"):
        annotate(corpus, samples=120)
    assert len(llm.seen) < 60
    assert not (tmp_path / "labels.parquet").exists()


def test_a_jury_gives_the_mean_of_its_scores_and_each_server_its_own_key(annotate, jsonl, llm, serve):
    other = serve(lambda page, _: "No." if "b" in page else "Educational score: 2")
    jury = {"model": ["one", "two"], "base_url": [llm.url, other.url]}
    result = annotate(jsonl(["a grade 5", "b grade 4"]), **jury, api_key_env=["OPENAI_API_KEY", ""])
    rows = sorted(labelled(result), key=lambda row: row["text"])
    assert [(row["label"], [each["score"] for each in row["answers"]]) for row in rows] == [
        (3.5, [5, 2]),
        (4, [4, None]),
    ]
    annotate(jsonl(["c grade 1"]), **jury)
    assert [KEY in request["key"] for request in llm.seen + other.seen] == [True, True, False, False, False, False]


def test_requests_overlap_and_back_off(annotate, corpus, llm):
    tries, together = Counter(), threading.Barrier(4, timeout=20)

    def overloaded(page, request):
        tries[page] += 1
        if tries[page] == 1:
            together.wait()
        return ([429, 503][tries[page] - 1], "{}", {}) if tries[page] < 3 else by_grade(page, request)

    llm.answer = overloaded
    assert len(labelled(annotate(corpus, concurrency=4, samples=4))) == 4
    assert set(tries.values()) == {3}


def test_failures_are_counted_and_asked_again(jsonl, llm, tmp_path, decant_command):
    broken = {"long": (400, "too long", {}), "down": (500, "", {}), "odd": (200, "<html>", {}), "bare": (200, "{}", {})}
    llm.answer = lambda page, _: broken.get(page, "Educational score: 3")
    words = ["annotate", jsonl([*broken, "good"]), "-o", tmp_path / "l", "--model", "m", "--base-url", llm.url]
    done = decant_command(*words, "--embedded", "--retries", "1", status=1)
    assert "1 answers with a score, 0 with no score, 1 refused, 3 failed" in done.stdout
    broken = {"long": broken["long"]}
    assert "Labelled 4 of 5" in decant_command(*words, "--embedded").stdout


@pytest.mark.parametrize("status", [200, 307, 400, 401, 404, 500])
def test_the_key_is_never_shown_saved_or_passed_on(status, corpus, llm, serve, tmp_path, decant_command):
    elsewhere = serve()
    echo = f"Bad key {KEY}. Educational score: 1"
    llm.answer = lambda *_: echo if status == 200 else (status, echo, {"Location": f"{elsewhere.url}/chat/completions"})
    words = ["annotate", corpus, "-o", tmp_path / "l.jsonl", "--model", "m", "--embedded", "--retries", "0"]
    environment = os.environ | {"OPENAI_LOG": "debug", "OPENAI_BASE_URL": llm.url}
    done = decant_command(*words, env=environment, status=int(status != 200))
    assert KEY not in done.stdout + done.stderr + "".join(p.read_text() for p in tmp_path.iterdir() if p.is_file())
    assert status == 200 or (f"answered {status}" in done.stderr and len(llm.seen) < 30)
    assert not elsewhere.seen


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"base_url": None}, "There is no default"),
        ({"base_url": "localhost:8000"}, "takes an address"),
        ({"base_url": f"http://me:{KEY}@127.0.0.1/v1"}, "no key or query"),
        ({"api_key_env": KEY}, "not the key itself"),
        ({"model": ["a", "a"]}, "each model once"),
        ({"model": ["a", "b"], "api_key_env": ["", "", ""]}, "once for each"),
        ({"request": {"stream": True}}, "cannot set 'stream'"),
        ({"settings": {"pii.emails": False}}, "Unknown step 'pii'"),
        ({"where": "n > 1000"}, "nothing to annotate"),
        ({"where": "m > 1"}, "Unknown column"),
        ({"samples": 0}, "--samples is from 1"),
        ({"name": "labels.csv"}, "Labels go to"),
        ({"name": "in/labels.parquet"}, "overlap"),
    ],
)
def test_a_wrong_call_sends_nothing(options, message, annotate, corpus, llm):
    with pytest.raises(UsageError, match=message) as raised:
        annotate(corpus.parent, **options)
    assert KEY not in str(raised.value)
    assert not llm.seen


def test_a_server_that_is_not_running_is_named_at_once(annotate, corpus):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(DecantError, match="Is the server running"):
            annotate(corpus, base_url=f"http://127.0.0.1:{unused.getsockname()[1]}/v1")


def test_edited_labels_are_replaced_only_on_request(annotate, corpus):
    path = annotate(corpus, "labels.jsonl").path
    path.write_text(path.read_text().replace("Page", "Leaf", 1))
    with pytest.raises(UsageError, match="--overwrite"):
        annotate(corpus, "labels.jsonl")
    assert annotate(corpus, "labels.jsonl", overwrite=True).requests == 0


def test_a_dry_run_sends_and_writes_nothing(annotate, corpus, llm, tmp_path):
    result = annotate(corpus, "new/labels.parquet", dry_run=True)
    assert (result.requests, llm.seen, (tmp_path / "new").exists()) == (12, [], False)
    assert "has grade" in result.first_prompt


def test_the_missing_extra_is_named(annotate, corpus, monkeypatch):
    monkeypatch.setitem(sys.modules, "openai", None)
    with pytest.raises(UsageError, match="'annotate' extra"):
        annotate(corpus)


def test_a_dry_run_shows_prose_as_it_is_and_spells_out_controls(jsonl, tmp_path, decant_command):
    path = jsonl([{"text": "می\u200cخواهم\n\x1b[31m"}])
    server = ("--model", "m", "--base-url", "http://127.0.0.1:1/v1")
    printed = decant_command("annotate", path, "-o", tmp_path / "labels", *server, "--embedded", "--dry-run").stdout
    assert "می\u200cخواهم\n\\x1b[31m" in printed
