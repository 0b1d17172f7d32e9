import json
import os

import pytest

from decant.errors import UsageError
from decant.formats.inputs import find_inputs


def create(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("{}")


def names(*inputs):
    return [file.name for file in find_inputs(inputs)]


def test_a_folder_gives_all_but_what_is_known_not_to_be_data(tmp_path):
    data = ["a/b/c.warc.gz", "license.jsonl", "part-0", "readme.parquet"]
    others = [
        "notes.txt",
        "README.md",
        "a/warc.paths.gz",
        "a/index.cdxj",
        "_SUCCESS",
        "run.json",
        ".hidden",
        ".git/config",
    ]
    create(tmp_path, *data, *others)
    assert names(tmp_path) == data
    assert names(tmp_path / "README.md") == ["README.md"]


def test_notes_are_documents_only_among_other_texts(tmp_path):
    documents = ["site/a/index.html", "site/index.html", "texts/1.txt", "texts/notes.txt", "works/1/about.txt"]
    create(tmp_path, *documents, "Notes.txt", "site/robots.txt", "site/a/main.css", "texts/LICENSE.txt")
    assert names(tmp_path) == documents
    assert names(tmp_path / "Notes.txt") == ["Notes.txt"]


def test_each_file_comes_once_whatever_the_order(tmp_path, monkeypatch):
    create(tmp_path, "a/1.jsonl", "a/2.jsonl", "b[1]/3.jsonl")
    (tmp_path / "a" / "loop").symlink_to(tmp_path / "a")
    (tmp_path / "b[1]" / "link.jsonl").symlink_to(tmp_path / "a" / "1.jsonl")
    monkeypatch.chdir(tmp_path)
    arguments = ["b[1]", "a/*.jsonl", tmp_path / "a", "./a/../a/2.jsonl"]
    assert names(*arguments) == ["a/1.jsonl", "a/2.jsonl", "b[1]/3.jsonl"]
    assert find_inputs(arguments) == find_inputs(arguments[::-1])
    assert names("b[1]/3*") == ["3.jsonl"]


def test_a_glob_starts_from_its_last_plain_folder(tmp_path):
    create(tmp_path, "x/a/1.warc", "x/b/c/2.warc", "x/b/3.wet")
    assert names(tmp_path / "x/**/*.warc") == ["a/1.warc", "b/c/2.warc"]


def test_an_output_folder_means_its_kept_documents(tmp_path):
    create(tmp_path, "out/data/default/0.parquet", "out/removed/0.parquet", "out/report.html")
    (tmp_path / "out/run.json").write_text(json.dumps({"format_version": 1, "complete": True}))
    assert names(tmp_path / "out") == ["data/default/0.parquet"]
    assert names(tmp_path) == names(tmp_path / "*") == ["out/data/default/0.parquet"]
    (tmp_path / "out/run.json").write_text(json.dumps({"format_version": 1, "complete": False}))
    with pytest.raises(UsageError, match="has not finished"):
        names(tmp_path / "out")


@pytest.mark.parametrize(("manifest", "cause"), [("tokens.json", "token files"), ("ablation.json", "an ablation")])
def test_other_outputs_are_not_text(tmp_path, manifest, cause):
    create(tmp_path, manifest)
    assert names(tmp_path) == [manifest]
    (tmp_path / manifest).write_text(json.dumps({"format_version": 1, "complete": True}))
    with pytest.raises(UsageError, match=f"holds {cause}, not text"):
        names(tmp_path)


@pytest.mark.parametrize(
    ("argument", "cause"),
    [
        ("missing.warc", "does not exist"),
        ("", "does not exist"),
        ("*.warc", "no data files"),
        ("empty", "no data files"),
        ("pipe", "not a regular file"),
        ("dangling", "Cannot read .*link.warc"),
    ],
)
def test_wrong_inputs_name_the_cause(tmp_path, monkeypatch, argument, cause):
    monkeypatch.chdir(tmp_path)
    create(tmp_path, "empty/README.md", "dangling/a.warc")
    (tmp_path / "dangling/link.warc").symlink_to("nowhere")
    os.mkfifo("pipe")
    with pytest.raises(UsageError, match=cause):
        names(argument)


def test_what_browsers_and_systems_leave_is_no_data(tmp_path):
    data = ["Page.html", "Page_files/rows.csv", "Seite.htm", "other_files/a.html"]
    create(tmp_path, *data, "Page_files/css2", "Page_files/frame.html", "Seite-Dateien/f.txt", "style.css?ver=5")
    create(tmp_path, "Page.html:Zone.Identifier", "~$book.xlsx", "Icon\r", "__MACOSX/Page.html", "._Page.html")
    assert names(tmp_path) == data


def test_markdown_is_a_document_only_among_texts(tmp_path):
    create(tmp_path, "a.md", "b/c.txt", "README.md", "notes.txt")
    assert names(tmp_path / "*.md") == ["a.md"]
    assert names(tmp_path) == ["a.md", "b/c.txt", "notes.txt"]
    create(tmp_path, "d.parquet")
    assert names(tmp_path) == ["b/c.txt", "d.parquet"]


def test_a_tilde_before_no_user_is_part_of_the_name(tmp_path, monkeypatch):
    create(tmp_path, "~old.jsonl")
    monkeypatch.chdir(tmp_path)
    assert names("~old.jsonl") == ["~old.jsonl"]
