import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import decant

LESSON = "cells energy fractions gravity lesson molecule orbit photosynthesis theorem volcano".split()  # noqa: SIM905
ADVERT = "bargain buy casino cheap coupon deal discount offer sale shipping".split()  # noqa: SIM905
FILLER = "a and for in is it of on the to with you".split()  # noqa: SIM905


@pytest.fixture(scope="session")
def graded():
    """Texts with more of a lesson's words the higher their label. High labels are rare, and the signal is noisy."""

    def make(count, seed=0):
        chance = random.Random(seed)
        labels = chance.choices(range(6), weights=(20, 40, 20, 10, 6, 4), k=count)

        def word(label):
            return chance.choice(
                FILLER if chance.random() < 0.3 else LESSON if chance.random() < label / 14 else ADVERT
            )

        texts = [" ".join(word(label) for _ in range(chance.randrange(30, 90))) for label in labels]
        return pa.table({"text": texts, "label": labels})

    return make


@pytest.fixture(scope="session")
def labels_file(graded, tmp_path_factory):
    path = tmp_path_factory.mktemp("labels") / "labels.parquet"
    pq.write_table(graded(600), path)
    return path


@pytest.fixture(scope="session")
def unseen_file(graded, tmp_path_factory):
    path = tmp_path_factory.mktemp("unseen") / "unseen.parquet"
    pq.write_table(graded(500, seed=1), path)
    return path


@pytest.fixture(scope="session")
def ngram_model(labels_file, tmp_path_factory):
    return decant.train_classifier(labels_file, out=tmp_path_factory.mktemp("ngram"), kind="ngram").folder


@pytest.fixture(scope="session")
def fasttext_model(labels_file, tmp_path_factory):
    return decant.train_classifier(labels_file, out=tmp_path_factory.mktemp("fasttext"), kind="fasttext").folder


@pytest.fixture(scope="session")
def tiny_transformer(tmp_path_factory):
    """Saves a small model with random weights, and a WordPiece tokenizer for the texts above."""
    reason = "needs the 'neural' extra"
    torch, transformers = (
        pytest.importorskip("torch", reason=reason),
        pytest.importorskip("transformers", reason=reason),
    )
    letters = [prefix + letter for letter in "abcdefghijklmnopqrstuvwxyz" for prefix in ("", "##")]
    tokens = dict.fromkeys(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *LESSON, *ADVERT, *FILLER, *letters, "河"])

    def save(model_type="bert", head=True, **changes):
        folder = tmp_path_factory.mktemp(model_type)
        settings = {"hidden_size": 48, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 64}
        settings |= {"max_position_embeddings": 72, "initializer_range": 0.15, "num_labels": 1, "pad_token_id": 0}
        config = transformers.AutoConfig.for_model(model_type, vocab_size=len(tokens), **settings | changes)
        torch.manual_seed(0)
        model = (transformers.AutoModelForSequenceClassification if head else transformers.AutoModel).from_config(
            config
        )
        for name, parameter in model.named_parameters():
            if name.endswith("bias"):
                torch.nn.init.normal_(parameter, std=0.1)
        model.save_pretrained(folder)
        vocabulary = {token: index for index, token in enumerate(tokens)}
        transformers.BertTokenizer(vocab=vocabulary, model_max_length=70).save_pretrained(folder)
        return folder

    return save
