import pyarrow as pa
import pytest
import tokenizers
from hypothesis import given
from hypothesis import strategies as st

import decant
from decant.formats.downloads import fetch
from decant.formats.tokenizer import GPT2, open_tokenizer, tokenizer_source

SMOL, T5, BERT = "HuggingFaceTB/SmolLM2-135M-Instruct", "google-t5/t5-small", "google-bert/bert-base-uncased"
BITS = [
    "  ",
    "\n\n",
    "'s",
    "7",
    "2024",
    "²",
    "٣",
    "\x04",
    "!",
    "\0",
    "e\u0301",
    "河水",
    "👩‍👩‍👧",
    "\ufeff",
    "İ",
    " the",
]
# Libraries of different Unicode versions disagree on the newest letters.
TEXTS = st.lists(st.text(st.characters(exclude_categories=["Cn", "Cs"])) | st.sampled_from(BITS)).map("".join)


def hub_file(name):
    try:
        return fetch(tokenizer_source(name), "--tokenizer")
    except decant.DecantError:
        pytest.skip(f"needs {name} from the hub")


@pytest.mark.parametrize(("name", "fast"), [(GPT2, True), (SMOL, True), (T5, False), (BERT, False)])
def test_any_text_has_the_ids_of_the_tokenizers_library(name, fast):
    library, ours = tokenizers.Tokenizer.from_file(str(hub_file(name))), open_tokenizer(hub_file(name))
    library = library.compile() if hasattr(library, "compile") else library
    assert ours.by_gigatoken == fast

    @given(st.lists(TEXTS | st.just("a long text " * 50), min_size=1, max_size=3))
    def check(texts):
        [group] = ours.encode(pa.array(texts))
        expected = [list(library.encode(text, add_special_tokens=False).ids) for text in texts]
        assert [ids.tolist() for ids in group.split()] == expected

    check()


@pytest.mark.parametrize(
    ("name", "marker", "end"),
    [(GPT2, "<|endoftext|>", 50256), (SMOL, "<|endoftext|>", 0), (T5, "</s>", 1), (BERT, "[SEP]", 102)],
)
def test_a_literal_marker_is_ordinary_text(name, marker, end, jsonl, tmp_path, documents_in):
    written = decant.tokenize(jsonl([f"a {marker} b{marker}", marker]), tmp_path / "out", tokenizer=hub_file(name))
    assert written.end_token == end
    assert [len(document) > 2 for document in documents_in(written)] == [True, True]


def test_gpt2_decodes_to_the_input(jsonl, tmp_path, documents_in):
    texts = [*BITS, "a <|endoftext|> b", "\r\n tail "]
    written = decant.tokenize(jsonl([*texts, "", {"text": None}]), tmp_path / "out")
    library = tokenizers.Tokenizer.from_file(str(hub_file(GPT2)))
    library = library.compile() if hasattr(library, "compile") else library
    assert sorted(library.decode(list(ids)) for ids in documents_in(written)) == sorted(texts)
    assert written.manifest["counts"]["without_text"] == 2


def test_added_tokens_after_the_special_ones_keep_their_ids(words, jsonl, tmp_path, documents_in):
    tokenizer = words(10, ordinary=["<think>"])
    written = decant.tokenize(jsonl(["w1 <think> <|endoftext|>"]), tmp_path / "out", tokenizer=tokenizer)
    assert (documents_in(written), written.end_token, written.vocabulary_size) == ([(1, 11, 0)], 10, 12)


@pytest.mark.parametrize("end_token", ["<eod>", "11", 11])
def test_any_added_token_can_end_a_document(words, jsonl, tmp_path, documents_in, end_token):
    options = {"tokenizer": words(10, ordinary=["<eod>"]), "end_token": end_token}
    written = decant.tokenize(jsonl(["w1 <eod> w2"]), tmp_path / "out", **options)
    assert (documents_in(written), written.end_token) == ([(1, 0, 2)], 11)


@pytest.mark.parametrize(
    ("special", "end_token", "message"),
    [
        (["<stop>"], None, "--end-token. Its special tokens include <stop>"),
        (["</s>", "<pad>", "<eos>"], None, "include </s>, <eos>"),
        ([], None, "no special tokens"),
        (["</s>"], "<eos>", "has no token '<eos>'"),
        (["</s>"], 11, "has no token 11"),
    ],
)
def test_an_end_token_is_never_guessed(words, jsonl, tmp_path, special, end_token, message):
    with pytest.raises(decant.UsageError, match=message):
        decant.tokenize(jsonl(["w1"]), tmp_path / "out", tokenizer=words(10, special), end_token=end_token)
