import hashlib
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest
from pydantic import ValidationError

from decant.errors import UsageError
from decant.steps.language import Language


@pytest.fixture(scope="module")
def model(train):
    return train()[1]


def applied(step, texts):
    step.prepare()
    return step.apply(pa.table({"text": pa.array(texts, pa.string())}))


def test_english_is_kept_by_default(sentences):
    outcome = applied(Language().embedded(), [sentences["eng_Latn"], sentences["deu_Latn"], "", None])
    assert outcome.batch["language"].to_pylist()[:2] == ["en", "de"]
    assert outcome.reason.to_pylist() == [None] + ["other_language"] * 3
    np.testing.assert_equal(outcome.value, outcome.batch["language_score"].to_numpy())
    np.testing.assert_equal(outcome.limit[:2], [0.65, np.nan])


def test_the_score_must_be_above_the_limit():
    (score,) = applied(Language().embedded(), ["with the"]).value
    assert applied(Language(min_score=score - 1e-9).embedded(), ["with the"]).reason.to_pylist() == [None]
    assert applied(Language(min_score=score).embedded(), ["with the"]).reason.to_pylist() == ["low_language_score"]


@pytest.mark.parametrize(
    ("languages", "kept"),
    [
        ("rus_Cyrl", ["rus_Cyrl"]),
        ("ENG_latn, deu", ["eng_Latn", "deu_Latn"]),
        (["cmn"], ["cmn_Hani", "cmn_Latn"]),
        (None, ["eng_Latn", "deu_Latn", "rus_Cyrl", "cmn_Hani", "cmn_Latn"]),
    ],
)
def test_labels_with_scripts(model, sentences, languages, kept):
    outcome = applied(Language(model=model, languages=languages), list(sentences.values()))
    assert outcome.batch.filter(outcome.reason.is_null())["language"].to_pylist() == kept


def test_norwegian_survives_yaml():
    assert Language(languages=False).languages == ("no",)
    assert Language(languages=["da", False]).languages == ("da", "no")


@pytest.mark.parametrize("options", [{"languages": 3}, {"min_score": 65}])
def test_senseless_options_are_refused(options):
    with pytest.raises(ValidationError):
        Language(**options)


@pytest.mark.parametrize("code", ["eng", "English", "en-US", "eng_Latn"])
def test_an_unknown_code_gets_a_suggestion(code):
    with pytest.raises(UsageError, match=f"no language '{code}'. Did you mean 'en'"):
        Language(languages=code).embedded().prepare()


def test_the_default_code_is_checked_against_the_users_model(model):
    with pytest.raises(UsageError, match="Did you mean 'eng_Latn'"):
        Language(model=model).embedded().prepare()


def test_provenance(model):
    digest = hashlib.sha256(model.read_bytes()).hexdigest()
    assert Language(model=model, languages=None).prepare() == {"model": {"source": str(model), "sha256": digest}}


def test_an_empty_batch_gets_the_columns(model):
    for step in (Language().embedded(), Language(model=model, languages=None)):
        assert applied(step, []).batch.schema.types == [pa.string(), pa.string(), pa.float64()]


def test_a_warm_prepare_imports_nothing_heavy(model):
    Language(model=model, languages=None).prepare()
    Language().embedded().prepare()
    script = (
        "import sys; from decant.steps.language import Language; Language().embedded().prepare();"
        "Language(model=sys.argv[1], languages=None).prepare(); print(*sys.modules)"
    )
    modules = subprocess.run([sys.executable, "-c", script, model], capture_output=True, text=True, check=True).stdout
    assert not {"numba", "py3langid", "fasttext"} & set(modules.split())
