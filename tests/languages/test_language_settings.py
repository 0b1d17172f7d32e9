import io
import random
import tarfile

import pytest

import decant
from decant.errors import UsageError
from decant.formats.language_settings import SettingsFiles


def test_files_as_people_save_them(tmp_path, settings_yaml):
    text = settings_yaml(stopwords=["x", "y"], line_punct_thr=-1).replace("- x", "- no").replace("- y", "- 1")
    (tmp_path / "RU.YAML").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n\r\n").encode())
    (tmp_path / "README.md").write_text("Notes")
    found = SettingsFiles([str(tmp_path)]).get("rus_Cyrl")
    assert found.stopwords == ("no", "1")
    assert (found.limits()["punctuated_lines", "<"], found.limits()["top_3gram_chars", ">"]) == (-1, 0.18)


def test_nothing_switches_a_rule_off(tmp_path, settings_yaml):
    (tmp_path / "rus_Cyrl.yml").write_text(settings_yaml(dup_line_frac=0, new_line_ratio=None), encoding="utf-8")
    limits = SettingsFiles([str(tmp_path / "rus_Cyrl.yml")]).get("rus_Cyrl").limits()
    assert limits["repeated_lines", ">"] is limits["newlines_per_word", ">"] is None


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"dup_line_frac": "0,3"}, "dup_line_frac: Input should be a valid number"),
        ({"stopwords": ["и"]}, "stopwords: .* at least 2"),
        ({"top_n_grams": [[7, 0.1]]}, "top_n_grams: .* less than or equal to 4"),
        ("a: [", "not valid YAML"),
        ("", "must have lines of"),
        ("stopwords: [a, b]", "dup_line_frac: Field required"),
        ("#" * 70_000, "over 64 KiB"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_faults_name_the_file_and_the_key(tmp_path, settings_yaml, changes, message):
    text = changes if isinstance(changes, str) else settings_yaml(**changes)
    (tmp_path / "rus_Cyrl.yml").write_text(text, encoding="utf-8")
    with pytest.raises(UsageError, match=rf"rus_Cyrl\.yml.*{message}"):
        SettingsFiles([str(tmp_path)]).get("rus_Cyrl")


def test_places_that_hold_no_settings(tmp_path):
    (tmp_path / "notes.txt").write_text("Notes")
    for source, message in ((tmp_path, "holds no file"), (tmp_path / "notes.txt", "neither a folder")):
        with pytest.raises(UsageError, match=message):
            SettingsFiles([str(source)])


def test_the_published_archive_is_fetched_once_and_a_folder_can_come_first(
    crawl_server, settings_yaml, settings_folder, monkeypatch, tmp_path
):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name in ("configs/rus_Cyrl.yml", "configs/pol_Latn.yml", "misc/deep/ces_Latn.yml"):
            content = settings_yaml(new_line_ratio=0.5).encode()
            member = tarfile.TarInfo(f"fineweb-2-d0de/{name}")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    monkeypatch.setenv("DECANT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("decant.formats.language_settings.FINEWEB_2", crawl_server.put("a.tar.gz", packed.getvalue()))
    for _ in range(2):
        files = SettingsFiles([str(settings_folder), "published"], download=True)
    assert (files.get("rus_Cyrl").new_line_ratio, files.get("pol_Latn").new_line_ratio) == (0.2, 0.5)
    assert files.get("ces_Latn") is None
    assert len(crawl_server.requests) == 1


def test_every_published_example_is_read(shared):
    files = SettingsFiles([str(shared / "fineweb-2-configs")])
    assert all(len(files.get(language).limits()) == 15 for language in files.languages)
    assert files.get("deu_Latn").stopwords[-1] == "für"


def shuffled_prose(text, count):
    chance = random.Random(0)
    words = text.replace(".", "").split()
    lines = (" ".join(chance.sample(words, 16)) + "." for _ in range(6 * count))
    return ["\n".join(next(lines) for _ in range(6)) for _ in range(count)]


def test_calibration_gives_settings_that_keep_prose_and_remove_spam(prose, jsonl, tmp_path, rows, decant_command):
    spam = "купить окна недорого в москве и области. " * 30
    reference = jsonl([*shuffled_prose(prose["rus_Cyrl"], 30), *shuffled_prose(prose["deu_Latn"], 40), *[spam] * 5])
    done = decant_command("calibrate", reference, "--language", "RU", "-o", tmp_path / "own", "--workers", 0)
    assert "from 35 documents" in done.stdout
    found = SettingsFiles([str(tmp_path / "own")]).get("rus_Cyrl")
    assert "и" in found.stopwords
    assert not {"die", "купить", "."} & set(found.stopwords)

    settings = {"language.languages": "ru", "language.settings": tmp_path / "own"}
    corpus = jsonl([prose["rus_Cyrl"], spam], "other.jsonl")
    decant.run("fineweb-2", corpus, tmp_path / "out", embedded=True, settings=settings, skip="token_count")
    assert [row["text"] for row in rows(tmp_path / "out")] == [prose["rus_Cyrl"]]
    with pytest.raises(UsageError, match="Add --overwrite"):
        decant.calibrate(reference, "ru", tmp_path / "own")


def test_calibration_of_a_language_that_the_model_lacks(prose, jsonl, tmp_path):
    reference = jsonl(shuffled_prose(prose["deu_Latn"], 12))
    with pytest.raises(UsageError, match="--model none"):
        decant.calibrate(reference, "pdc", tmp_path / "own")
    with pytest.raises(UsageError, match="has 0 documents"):
        decant.calibrate(reference, "fr", tmp_path / "own")
    with pytest.raises(UsageError, match="not the code of one language"):
        decant.calibrate(reference, "German", tmp_path / "own")
    found = decant.calibrate(reference, "pdc", tmp_path / "own", model=None)
    assert (found.path.name, found.documents, max(found.rules.values())) == ("pdc_Latn.yml", 12, 0)


def test_a_misspelt_language_score_is_refused(tmp_path, settings_yaml):
    text = settings_yaml(language_score=0.9).replace("language_score", "language-score")
    (tmp_path / "rus_Cyrl.yml").write_text(text, encoding="utf-8")
    with pytest.raises(UsageError, match="Did you mean 'language_score'"):
        SettingsFiles([str(tmp_path)]).get("rus_Cyrl")
