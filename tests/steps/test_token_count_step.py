import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import tokenizers
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from decant.errors import UsageError
from decant.formats import tokenizer
from decant.formats.downloads import fetch
from decant.formats.tokenizer import tokenizer_source
from decant.steps.token_count import TokenCount

ODD = [
    *("", " ", "Hello world", "it's  IT'S \n\n x", "def f():\n" + " " * 30 + "return 1\t\r\n", "e\u0301 \u212b \0"),
    *("河水流过 😀👩‍👩‍👧 река", "12345678901234", "a" * 5000, "a <|endoftext|> b<|endoftext|>"),
]


@pytest.fixture(scope="module")
def gpt2():
    return fetch(tokenizer_source("openai-community/gpt2"), "token_count.tokenizer")


def counts(step, texts):
    step.prepare()
    return step.apply(pa.table({"text": pa.array(texts, pa.string())})).batch[step.column].to_pylist()


def reference(path):
    settings = json.loads(path.read_bytes())
    settings["added_tokens"] = [token for token in settings["added_tokens"] if not token["special"]]
    library = tokenizers.Tokenizer.from_str(json.dumps(settings))
    library = library.compile() if hasattr(library, "compile") else library
    return lambda texts: [len(library.encode(text, add_special_tokens=False).ids) for text in texts]


def test_known_counts(gpt2):
    assert counts(TokenCount(), ["Hello world", "<|endoftext|>", "", None]) == [2, 7, 0, 0]
    assert tokenizer.open_tokenizer(gpt2).by_gigatoken
    assert counts(TokenCount(tokenizer="gpt2", column="gpt2_tokens"), []) == []


def test_any_text_counts_as_in_the_tokenizers_library(gpt2):
    expected = reference(gpt2)

    @given(st.lists(st.text() | st.sampled_from(ODD[:8]), max_size=5).map("".join))
    def check(text):
        assert counts(TokenCount(), [text]) == expected([text])

    check()
    assert counts(TokenCount(), ODD) == expected(ODD)


def test_web_texts_count_as_in_the_tokenizers_library(gpt2, shared):
    texts = pq.read_table(shared / "text" / "web.parquet")["text"][:500].to_pylist()
    assert counts(TokenCount(), texts) == reference(gpt2)(texts)


def test_gpt_neox_style_from_a_folder(gpt2, tmp_path):
    """NFC, and runs of spaces as added tokens."""
    settings = json.loads(gpt2.read_bytes())
    settings["normalizer"] = {"type": "NFC"}
    plain = {"single_word": False, "lstrip": False, "rstrip": False, "normalized": True, "special": False}
    settings["added_tokens"] += [{"id": 50257 + n, "content": " " * (24 - n), **plain} for n in range(23)]
    (tmp_path / "tokenizer.json").write_text(json.dumps(settings))
    neox = counts(TokenCount(tokenizer=tmp_path), ODD)
    assert neox == reference(tmp_path / "tokenizer.json")(ODD)
    assert neox != counts(TokenCount(), ODD)
    assert tokenizer.open_tokenizer(tmp_path / "tokenizer.json").by_gigatoken


def test_gigatoken_is_replaced_before_it_grows_large(gpt2, monkeypatch):
    encode = tokenizer.Tokenizer(gpt2).encode
    built, build = [], tokenizer._gigatoken_encoder
    monkeypatch.setattr(tokenizer, "_TOKENS_PER_ENCODER", 4)
    monkeypatch.setattr(tokenizer, "_gigatoken_encoder", lambda definition: built.append(1) or build(definition))
    monkeypatch.setattr(tokenizer, "_TEXTS_AT_ONCE", 2)
    groups = encode(pa.array(["Hello world", "Hello world", None, "Hello"]))
    assert [group.counts.tolist() for group in groups] == [[2, 2], [0, 1]]
    assert len(built) == 2


@pytest.mark.parametrize(
    "change",
    [
        {"normalizer": {"type": "Lowercase"}},
        {"pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": False}},
    ],
)
def test_what_gigatoken_refuses_or_misreads_is_still_exact(gpt2, tmp_path, change):
    path = tmp_path / "changed.json"
    path.write_text(json.dumps(json.loads(gpt2.read_bytes()) | change))
    assert counts(TokenCount(tokenizer=path), ODD) == reference(path)(ODD)
    assert not tokenizer.open_tokenizer(path).by_gigatoken


def test_counts_are_not_truncated(gpt2, tmp_path):
    truncation = {"direction": "Right", "max_length": 2, "strategy": "LongestFirst", "stride": 0}
    change = {"normalizer": {"type": "Lowercase"}, "truncation": truncation}
    (tmp_path / "tokenizer.json").write_text(json.dumps(json.loads(gpt2.read_bytes()) | change))
    assert counts(TokenCount(tokenizer=tmp_path), ["one two three four"]) == [4]


@pytest.mark.parametrize("content", [b"<html>", b"[]", b"{}", b"\xff\0"])
def test_what_is_no_tokenizer_is_refused(tmp_path, content):
    (tmp_path / "tokenizer.json").write_bytes(content)
    with pytest.raises(UsageError, match=r"is not a tokenizer\.json"):
        TokenCount(tokenizer=tmp_path / "tokenizer.json").prepare()


def test_a_missing_file_is_not_taken_for_a_hub_name():
    with pytest.raises(UsageError, match="does not exist"):
        TokenCount(tokenizer="models/tokenizer.json").prepare()


def test_the_text_cannot_be_overwritten():
    with pytest.raises(ValidationError, match="another use"):
        TokenCount(column="text")
