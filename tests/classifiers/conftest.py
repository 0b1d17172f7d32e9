import random

import pytest

SENTENCES = {
    "eng_Latn": "the river runs past the old mill and the children walk to school with their friends every morning",
    "deu_Latn": "der Fluss fließt an der alten Mühle vorbei und die Kinder gehen jeden Morgen mit Freunden zur Schule",
    "rus_Cyrl": "река течёт мимо старой мельницы и дети каждое утро идут в школу со своими друзьями",
    "cmn_Hani": "河水 流过 古老的 磨坊 孩子们 每天 早上 和 朋友 一起 去 上学",
    "cmn_Latn": "héshuǐ liúguò gǔlǎo de mòfáng háizimen měitiān zǎoshang hé péngyǒu yīqǐ qù shàngxué",
}


@pytest.fixture(scope="session")
def sentences():
    return SENTENCES


@pytest.fixture(scope="session")
def train(tmp_path_factory):
    """Train a tiny model with the fastText library; returns it and its file."""
    import fasttext

    chance = random.Random(0)
    lines = [
        f"__label__{label} {' '.join(chance.choices(sentence.split(), k=8))}\n"
        for rank, (label, sentence) in enumerate(SENTENCES.items())
        for _ in range(100 + 50 * (rank // 2))
    ]
    chance.shuffle(lines)

    def trained(quantise=None, spare_labels=0, **settings):
        folder = tmp_path_factory.mktemp("model")
        spare = [f"__label__x{number} spare{number}\n" for number in range(spare_labels)]
        (folder / "lines").write_text("".join(lines + spare), encoding="utf-8")
        defaults = {"dim": 9, "minn": 2, "maxn": 4, "bucket": 2000, "epoch": 10, "lr": 0.5, "thread": 1, "verbose": 0}
        model = fasttext.train_supervised(str(folder / "lines"), **defaults | settings)
        if quantise is not None:
            model.quantize(**quantise)
        model.save_model(str(folder / "model"))
        return model, folder / "model"

    return trained
