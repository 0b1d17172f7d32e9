import json
import os
import re
import shutil
import subprocess

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

import decant
from decant.analysis.charts import draw
from decant.analysis.funnel import funnel
from decant.analysis.saved_run import SavedRun
from decant.text.histograms import Histogram

SHORT = {"use": "rules", "few_words": "real_words < 8", "many_words": "real_words > 500"}
HOSTILE = '</script><script>document.title="owned"</script><img src=x onerror="document.title=`owned`"></pre>'
HOSTILE_URL = "javascript:alert(1)//\"><script>document.title='owned'</script>"


def words(count, stem="word"):
    return " ".join(f"{stem}{chr(97 + number % 26)}{chr(97 + number // 26)}" for number in range(count))


def page(out):
    return LexborHTMLParser((out / "report.html").read_text())


def test_the_report_shows_each_part_of_a_run(jsonl, tmp_path):
    rows = [
        {"text": words(count, f"w{'x' * count}"), "url": f"https://www.a.example/{count}"} for count in range(1, 21)
    ]
    rows += [{"text": words(30, "copy"), "url": f"http://B.example:80/{copy}", "language": "en"} for copy in range(6)]
    path = jsonl(rows)
    path.write_text(path.read_text() + '{"text": "cut sho')
    out = decant.run({"steps": {"short": SHORT, "exact_dedup": None}}, path, tmp_path / "out").out
    card = next(card for card in page(out).css(".card") if "few_words" in card.css_first(".head").text())
    passed, removed, _ = ([b.text() for b in side.css("b")] for side in card.css(".columns > div"))
    assert (passed, removed) == (["8", "9", "10"], ["7", "6", "5"])
    assert card.css_first(".limit").text() == "8"
    assert {path.attributes["class"] for path in card.css("path")} == {"passed", "removed"}
    table = [[cell.text().strip() for cell in row.css("td") if cell.text().strip()] for row in page(out).css("tr")]
    assert all(row in table for row in (["a.example", "20", "13"], ["b.example", "6", "1"], ["en", "6", "1"]))
    assert ["1", "13"] in table and ["5–9", "1"] in table
    text = page(out).body.text()
    assert all(part in text for part in ("6 × http://B.example:80/0", "1 rule removed nothing", "corpus.jsonl"))
    assert "Some input was damaged" in text


def test_the_funnel_says_which_tokens_are_counted(jsonl, tmp_path):
    texts = [words(4), words(10), words(20)]

    def tokens(name, rows):
        out = decant.run({"steps": {"short": SHORT}}, jsonl(rows, f"{name}.jsonl"), tmp_path / name).out
        return [(stage.documents, stage.tokens, stage.estimated) for stage in funnel(SavedRun.open(out))]

    assert tokens("given", [{"text": text, "token_count": 7} for text in texts]) == [(3, 21, False), (2, 14, False)]
    assert tokens("none", texts) == [(3, round(235 / 4.4), True), (2, round(208 / 4.4), True)]
    assert "this run counted none" in page(tmp_path / "none").body.text()


@pytest.mark.parametrize("steps", [["url", "short"], ["short", "url"]])
def test_no_address_and_no_blocked_page_is_stored(jsonl, tmp_path, steps):
    (tmp_path / "domains").write_text("blocked.example\n")
    private = "write to jane.doe@secret.org or 93.184.216.34"
    rows = [{"text": f"forbidden {words(count)}", "url": "https://blocked.example/"} for count in (2, 7, 9)]
    rows += [
        {"text": f"{private} {words(count)}", "url": "http://93.184.216.34/?jane.doe%40secret.org"} for count in (0, 9)
    ]
    # An excerpt may end anywhere within an address.
    rows += [
        {"id": "jane.doe@secret.org", "text": f"{'x ' * 390}{'y' * pad} jane.doe@secret.org."} for pad in (5, 11, 15)
    ]
    options = {"url": {"blocklist": tmp_path / "domains"}, "short": SHORT | {"many_words": "real_words > 300"}}
    out = decant.run({"steps": {name: options[name] for name in steps}}, jsonl(rows), tmp_path / "out").out
    sample = pa.ipc.open_file(out / "_inspect/sample.arrow").read_all()
    stored = (out / "report.html").read_text() + (out / "_inspect/findings.json").read_text() + str(sample.to_pylist())
    assert [
        secret for secret in ("forbidden", "blocked.example", "jane", "secret.org", "93.184") if secret in stored
    ] == []
    assert "email@example.com" in stored


def test_the_report_does_not_grow_with_the_corpus(jsonl, tmp_path):
    def size(count):
        rows = [{"text": words(number % 40 + 1), "url": f"https://{number}.example/"} for number in range(count)]
        out = decant.run({"steps": {"short": SHORT, "exact_dedup": None}}, jsonl(rows), tmp_path / str(count)).out
        return (out / "report.html").stat().st_size

    assert size(20_000) < 1.1 * size(2_000)


@pytest.mark.parametrize("rows", [[], [{"html": "<p>Never extracted</p>"}], [""]])
def test_a_run_with_no_text_has_a_report(jsonl, tmp_path, rows):
    out = decant.run({"steps": ["url_dedup"]}, jsonl(rows), tmp_path / "out").out
    assert "No document was removed." in page(out).body.text()


def test_the_command_writes_the_same_report_and_overwrite_deletes_it(jsonl, tmp_path, decant_command):
    out = decant.run({"steps": {"short": SHORT}}, jsonl(["only in the first run"]), tmp_path / "out").out
    first = (out / "report.html").read_bytes()
    (out / "report.html").unlink()
    decant_command("report", out)
    assert (out / "report.html").read_bytes() == first
    with pytest.raises(decant.UsageError, match=r"must end in \.html"):
        decant.report(out, out / "run.json")
    with pytest.raises(ZeroDivisionError):
        decant.run({"steps": {"fails": lambda _: 1 / 0}}, jsonl(["other"]), out, overwrite=True)
    assert not (out / "report.html").exists() and not (out / "_inspect").exists()


def test_a_folder_without_findings_is_refused_with_the_cause(jsonl, tmp_path):
    with pytest.raises(decant.UsageError, match="not the output folder"):
        decant.report(tmp_path)
    out = decant.run({"steps": ["pii"]}, jsonl(["text"]), tmp_path / "out").out
    (out / "_inspect/findings.json").write_text(json.dumps({"format_version": 2}))
    with pytest.raises(decant.UsageError, match="another Decant"):
        decant.report(out)
    (out / "_inspect/findings.json").write_text("{")
    with pytest.raises(decant.DecantError, match="damaged or missing"):
        decant.report(out)


NUMBERS = st.floats(allow_nan=False, allow_infinity=False) | st.integers(0, 10**6) | st.floats(0, 1)


@given(st.lists(NUMBERS, min_size=1), NUMBERS)
def test_any_values_and_limit_give_a_chart_within_its_frame(values, limit):
    chart = draw({"passed": Histogram.of(values), "removed": Histogram()}, limit)
    bars = re.findall(r"M([\d.]+) 100v-([\d.]+)h", chart.paths["passed"])
    assert 0 < len(bars) <= 40 and 0 <= chart.limit_at < 100
    assert max(float(height) for _, height in bars) == 100


def test_web_text_stays_text_in_a_browser(jsonl, tmp_path):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on the PATH")

    rows = [{"text": f"{HOSTILE} {words(count)}", "url": HOSTILE_URL, "language": "<b>"} for count in (0, 9, 9)]
    steps = {"short": SHORT | {"<i>few</i>": "real_words < 30"}, "exact_dedup": None}
    rows += [{"text": f"{HOSTILE} {words(50)}", "url": HOSTILE_URL}] * 2
    out = decant.run({"description": HOSTILE, "steps": steps}, jsonl(rows, "<u>.jsonl"), tmp_path / "out").out
    # Escaping must hold without the policy that backs it up.
    (out / "bare.html").write_text(re.sub(r"<meta http-equiv.*", "", (out / "report.html").read_text()))
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    flags += " disable-sync dump-dom" + " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [chromium, *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={tmp_path / 'profile'}"]
    dom = subprocess.run([*command, (out / "bare.html").as_uri()], capture_output=True, check=True, timeout=120).stdout
    shown = LexborHTMLParser(dom.decode())
    assert shown.css_first("title").text() == "custom: Decant report"
    assert not shown.css("script, img, u, link, iframe, [src], [onerror]")
    assert all(link.attributes["href"].startswith("#") for link in shown.css("a"))
    assert HOSTILE in [pre.text().strip() for pre in shown.css("pre")]
    assert HOSTILE_URL in [code.text() for code in shown.css("code")]
    assert "<i>few</i>" in shown.body.text()


def test_a_report_replaces_an_earlier_one_but_no_page_of_the_user(jsonl, tmp_path):
    out = decant.run({"steps": {"short": SHORT}}, jsonl([{"text": "a"}]), tmp_path / "out").out
    for _ in range(2):
        decant.report(out, tmp_path / "copy.html")
    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(decant.UsageError, match="Decant did not write it"):
        decant.report(out, tmp_path / "index.html")
    assert (tmp_path / "index.html").read_text() == "mine"
