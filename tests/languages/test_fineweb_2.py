import json
import random

import pyarrow as pa
import pytest
import yaml

import decant
from decant.errors import UsageError
from decant.recipes.loader import load_recipe
from decant.recipes.options import build_step

SPACED = ["rus_Cyrl", "heb_Hebr", "arb_Arab", "hin_Deva", "deu_Latn"]
ENGLISH = "The river runs past the old mill, and the children walk to school with their friends every morning. " * 3
SPAM = {
    "rus_Cyrl": "купить окна недорого в москве и области ",
    "heb_Hebr": "הלוואה מהירה של כסף לכל מטרה עם אישור מיידי ",
    "arb_Arab": "أفضل شركة تنظيف في الرياض من دون منافس ",
    "hin_Deva": "सबसे सस्ता लोन पाने के लिए अभी कॉल करें और जीतें ",
}


def page(text):
    paragraphs = "".join(f"<p>{line}</p>" for line in text.splitlines())
    return {"html": f"<html><body><nav><a href='/'>Home</a></nav><article>{paragraphs}</article></body></html>"}


@pytest.fixture
def run(jsonl, settings_folder, tmp_path):
    def ran(documents, out="out", skip="token_count", **settings):
        settings = {"language__settings": settings_folder} | settings
        settings = {key.replace("__", "."): value for key, value in settings.items() if value is not None}
        source = documents if hasattr(documents, "exists") else jsonl(documents, f"{out}.jsonl")
        return decant.run("fineweb-2", source, tmp_path / out, embedded=True, skip=skip, settings=settings).out

    return ran


def test_prose_passes_from_html_to_its_folder_and_spam_does_not(run, prose, rows):
    spam = [page("\n".join(f"{text * 4}{number}." for number in range(6))) for text in SPAM.values()]
    out = run([*(page(prose[language]) for language in SPACED), *spam, page(ENGLISH)])
    assert {language: [row["text"] for row in rows(out, f"data/{language}")] for language in SPACED} == {
        language: [prose[language]] for language in SPACED
    }
    removed = [(row["language"], row["step"], row["reason"]) for row in rows(out, "removed")]
    assert [each[:2] for each in removed[:4]] == [(language, "gopher_repetition") for language in SPAM]
    assert removed[4:] == [("eng_Latn", "gopher_repetition", "no_language_settings")]
    header = yaml.safe_load((out / "README.md").read_text(encoding="utf-8").split("---")[1])
    assert [config["config_name"] for config in header["configs"]] == ["default", *sorted(SPACED)]


def test_keyword_lists_without_repeats_are_removed_too(run, prose, rows):
    lists = [" | ".join(dict.fromkeys(prose[language].replace(".", "").split())) + "." for language in SPAM]
    assert {row["reason"] for row in rows(run(lists), "removed")} == {"gopher_below_alpha_threshold"}


def test_chinese_is_judged_by_its_words(run, prose, rows, settings_folder, settings_yaml):
    pytest.importorskip("rjieba")
    (settings_folder / "cmn_Hani.yml").write_text(settings_yaml("cmn_Hani"), encoding="utf-8")
    out = run([page(prose["cmn_Hani"]), page("最好的在线娱乐平台注册就送彩金。" * 30)], language__languages="zh")
    assert [row["text"] for row in rows(out, "data/cmn_Hani")] == [prose["cmn_Hani"]]
    assert [row["step"] for row in rows(out, "removed")] == ["gopher_repetition"]


@pytest.mark.parametrize(
    ("codes", "kept"), [("RU", SPACED[:1]), ("rus_cyrl, he", SPACED[:2]), ("ara", SPACED[2:3]), ("All", SPACED)]
)
def test_choosing_languages(run, prose, rows, codes, kept):
    out = run([prose[language] for language in SPACED], language__languages=codes)
    assert sorted(row["language"] for row in rows(out)) == sorted(kept)
    assert [row["reason"] for row in rows(out, "removed")] == ["other_language"] * (len(SPACED) - len(kept))


def test_each_language_has_its_own_limits_unless_one_is_set_for_all(run, prose, rows, settings_folder, settings_yaml):
    (settings_folder / "rus_Cyrl.yml").write_text(settings_yaml(min_avg_word_length=9), encoding="utf-8")
    texts = [prose["rus_Cyrl"], prose["deu_Latn"]]
    [removed] = rows(run(texts), "removed")
    assert (removed["language"], removed["reason"], removed["limit"]) == ("rus_Cyrl", "gopher_below_avg_threshold", 9)
    assert len(rows(run(texts, "loose", gopher_quality__gopher_below_avg_threshold=2))) == 2
    with pytest.raises(UsageError, match="other models, lists or code"):
        (settings_folder / "rus_Cyrl.yml").write_text(settings_yaml(), encoding="utf-8")
        run(settings_folder.parent / "in" / "out.jsonl")


def test_copies_meet_across_dumps_but_not_across_languages(run, prose, rows):
    named = [("a", "rus_Cyrl"), ("b", "rus_Cyrl"), ("c", "rus_Cyrl"), ("a", "ukr_Cyrl")]
    documents = [{"text": prose["rus_Cyrl"], "dump": dump, "language": language} for dump, language in named]
    skip = "language,gopher_repetition,fineweb_quality,gopher_quality,token_count"
    out = run(documents, skip=skip)
    assert [(row["language"], row["minhash_cluster_size"]) for row in rows(out)] == [("rus_Cyrl", 3), ("ukr_Cyrl", 1)]
    later = [documents[0] | {"dump": "d"}, documents[0] | {"dump": "d", "language": "bel_Cyrl"}]
    assert [row["language"] for row in rows(run(later, "later", skip, minhash__against=str(out)))] == ["bel_Cyrl"]


def test_the_text_is_mended_and_masked(run, prose, rows):
    [row] = rows(run([prose["deu_Latn"] + "\n| |\nSchÃ¶ne GrÃ¼ÃŸe an anna@beispiel.de sendet der Verein."]))
    assert row["text"] == prose["deu_Latn"] + "\n\n\nSchöne Grüße an email@example.com sendet der Verein."


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"language__languages": "ru", "language__settings": None}, r"calibrate INPUT --language ru(.|\n)*=published"),
        ({"language__languages": "pl"}, r"no file for 'pl'(.|\n)*language.settings=settings,"),
        ({"language__languages": "Russian"}, "Did you mean 'rus_Cyrl'"),
        ({"crawl_tags__enabled": True}, "choose some"),
        ({"gopher_quality__gopher_short_doc": "own"}, "no limit of their own for 'real_words < own'"),
        ({"gopher_quality__gopher_short_dog": "real_words < 9"}, "Did you mean 'gopher_short_doc'"),
    ],
)
def test_errors_say_what_to_do(run, settings, message):
    with pytest.raises(UsageError, match=message):
        run(["Text"], **settings)


def test_a_script_with_no_spaces_and_no_segmenter_is_not_judged(settings_folder, settings_yaml):
    (settings_folder / "khm_Khmr.yml").write_text(settings_yaml(), encoding="utf-8")
    options = {"settings": settings_folder, "short": "real_words < 1"}
    table = pa.table({"text": ["ភាសាខ្មែរ", "да", "?"], "language": ["km", "ru", None]})
    _, removed = decant.step("language_rules", **options).split(table)
    assert removed["reason"].to_pylist() == ["no_word_segmenter", "no_language_settings"]
    with pytest.raises(UsageError, match="no segmenter"):
        decant.step("language_rules", languages="km", **options)
    with pytest.raises(UsageError, match="no column 'language'"):
        decant.step("language_rules", **options)(table.select(["text"]))
    assert decant.step("language_rules", languages="ru", **options)({"text": ["да", "?"]}) == {"text": ["да"]}
    with pytest.raises(UsageError, match="needs use: language_rules"):
        decant.step("gopher_quality", gopher_below_avg_threshold="own")


def test_a_step_reads_the_settings_again_when_it_is_prepared_again(settings_folder, settings_yaml):
    step = build_step("language_rules", {"settings": settings_folder, "short": "mean_word_length < own"})
    table, limits = pa.table({"text": ["я"], "language": ["ru"]}), []
    for limit in (3, 4):
        (settings_folder / "rus_Cyrl.yml").write_text(settings_yaml(min_avg_word_length=limit), encoding="utf-8")
        step.prepare()
        limits += step.apply(table).limit.tolist()
    assert limits == [3, 4]
    assert len(step.apply(table[:0]).reason) == 0


def test_own_score_limits_hold_for_a_model_like_glotlid_only(prose, settings_folder, settings_yaml, tmp_path):
    fasttext, chance = pytest.importorskip("fasttext"), random.Random(0)
    lines = [f"__label__{name} {' '.join(chance.sample(prose[name].split(), 6))}\n" for name in SPACED * 60]
    (tmp_path / "lines").write_text("".join(lines), encoding="utf-8")
    options = {"dim": 8, "minn": 2, "maxn": 4, "bucket": 2000, "epoch": 20, "lr": 0.8, "thread": 1, "verbose": 0}
    fasttext.train_supervised(str(tmp_path / "lines"), **options).save_model(str(tmp_path / "model.bin"))
    (settings_folder / "rus_Cyrl.yml").write_text(settings_yaml(language_score=1), encoding="utf-8")
    (settings_folder / "heb_Hebr.yml").unlink()
    table = pa.table({"text": [prose[name] for name in SPACED[:3]]})

    def judged(model, **options):
        step = build_step("any_language", {"model": model, "settings": settings_folder, **options})
        step.prepare()
        outcome = step.apply(table)
        assert outcome.batch["language"].to_pylist() == SPACED[:3]
        return outcome.limit.tolist(), outcome.reason[0].as_py()

    assert judged(tmp_path / "model.bin") == ([1, 0.65, 0.8], "low_language_score")
    assert judged(tmp_path / "model.bin", min_score=0.3) == ([0.3] * 3, None)
    assert judged("py3langid") == ([0.65] * 3, None)


def test_the_printed_recipe_gives_the_same_and_still_follows_the_language_step():
    printed = load_recipe("fineweb-2", settings={"language.languages": "ru", "gopher_repetition.empty": "off"})
    assert load_recipe(printed.as_document()).written == printed.written
    again = load_recipe(printed.as_document(), settings={"language.languages": "he"}, embedded=True).written
    assert {again[name].languages for name in ("crawl_tags", "language", "gopher_quality")} == {("he",)}
    assert (again["language"].model, again["gopher_quality"].settings) == ("py3langid", ())


def test_explain_what_if_and_the_report(run, prose):
    short = " ".join(prose["heb_Hebr"].split()[:40]) + "."
    texts = {"kept": prose["rus_Cyrl"], "short": short, "english": ENGLISH, "bare": prose["deu_Latn"].replace(".", "")}
    out = run([{"id": name, "text": text} for name, text in texts.items()])
    [kept], [removed], [english], [bare] = (decant.explain(out, name) for name in texts)
    assert "alphabetic_words < 0.75" in [verdict.rule for verdict in kept.verdicts]
    assert [verdict.reason for verdict in removed.verdicts if verdict.result == "removes"] == ["gopher_short_doc"]
    assert bare.removal.rule == "punctuated_lines < 0.1"
    assert english.removal.reason == "no_language_settings"
    assert kept.notes == removed.notes == english.notes == []
    looser = decant.what_if(out, {"gopher_quality.gopher_short_doc": 30})
    assert (looser.would_keep, [change.id for change in looser.gained], looser.notes) == (2, ["short"], [])
    assert decant.what_if(out, {"gopher_quality.gopher_below_alpha_threshold": 0.99}).would_keep == 0
    assert decant.what_if(out, {"language.min_score": 0.1}).would_keep == 1
    assert "rus_Cyrl" in (out / "report.html").read_text(encoding="utf-8")


def record(kind, number, block, **headers):
    fields = {"Type": kind, "Record-ID": f"<urn:{kind}:{number}>", "Target-URI": f"https://example.org/{number}"}
    head = "".join(f"WARC-{name.replace('_', '-')}: {value}\r\n" for name, value in (fields | headers).items())
    return f"WARC/1.0\r\n{head}Content-Length: {len(block.encode())}\r\n\r\n{block}\r\n\r\n"


@pytest.mark.parametrize("kind", ["warc", "wet"])
def test_common_crawls_tags_skip_pages_before_extraction(run, prose, rows, tmp_path, kind):
    tagged = [("arb_Arab", "eng,ara"), ("deu_Latn", "deu"), ("rus_Cyrl", ""), ("heb_Hebr", "")]
    records = []
    for number, (language, tags) in enumerate(tagged):
        if kind == "wet":
            records.append(record("conversion", number, prose[language], Identified_Content_Language=tags))
            continue
        found = json.dumps({"languages": [{"code-iso-639-3": tag} for tag in tags.split(",") if tag]})
        response = f"HTTP/1.1 200 OK\r\nContent-Type: text/html; charset=utf-8\r\n\r\n{page(prose[language])['html']}"
        records.append(record("response", number, response))
        records.append(record("metadata", number, f"languages-cld2: {found}", Concurrent_To=f"<urn:response:{number}>"))
    (source := tmp_path / f"crawl.{kind}").write_bytes("".join(records).encode())
    for enabled, first in ((True, "crawl_tags"), (False, "language")):
        out = run(source, first, language__languages="ar,ru", crawl_tags__enabled=enabled)
        assert [row["language"] for row in rows(out)] == ["arb_Arab", "rus_Cyrl"]
        assert [row["step"] for row in rows(out, "removed")] == [first, "language"]
