import pyarrow as pa
import pytest

from decant.errors import UsageError
from decant.steps.bad_words import MOST_ENTRIES, BadWords


def step_with(tmp_path, content):
    (tmp_path / "words.txt").write_bytes(content.encode())
    step = BadWords(words=tmp_path / "words.txt")
    assert len(step.prepare()["words"]["sha256"]) == 64
    return step


def removed(step, texts):
    reasons = step.apply(pa.table({"text": pa.array(texts, pa.string())})).reason.to_pylist()
    return [text for text, why in zip(texts, reasons, strict=True) if why == "bad_words"]


def test_whole_words_and_phrases_match_in_any_case(tmp_path):
    step = step_with(
        tmp_path, "\ufeffDarn\r\n\r\n# mild ones\r\ngosh golly \r\nd.a+m\r\nБлин\r\n笨蛋\r\n🙈\r\nİyi\nΧΑΟΣ"
    )
    bad = ["darn", "Oh, DARN!", "a\n(darn-it)", "Gosh Golly.", "d.a+m", "ну БЛИН", "你是笨蛋吗", "so 🙈", "İyi"]
    bad += ["ΧΑΟΣ", "χαος"]
    fine = ["darned", "undarn", "darné", "darn_it", "darn2", "gosh", "golly gosh", "dxaam", "блины", "mild", "", None]
    assert removed(step, bad + fine) == bad
    assert removed(step, []) == []


def test_every_entry_of_a_long_list_matches(tmp_path):
    entries = [f"word{number}x" for number in range(3000)]
    assert removed(step_with(tmp_path, "\n".join(entries)), [*entries, "word3000x"]) == entries


def test_embedded_uses_the_built_in_list_but_leaves_the_users_own(tmp_path):
    step = BadWords().embedded()
    assert step.prepare()["words"]["source"] == "built-in"
    assert removed(step, ["Free PORN here", "Scunthorpe and Sussex"]) == ["Free PORN here"]
    assert BadWords(words=tmp_path).embedded().words == str(tmp_path)


@pytest.mark.parametrize(
    ("content", "message"),
    [("# nothing\n", "0 entries"), ("x" * 201, "one entry on a line"), ("x\n" * (MOST_ENTRIES + 1), "20,001 entries")],
    ids=["empty", "long line", "long list"],
)
def test_an_unusable_list_is_refused(tmp_path, content, message):
    with pytest.raises(UsageError, match=message):
        step_with(tmp_path, content)


def test_a_missing_list_is_refused(tmp_path):
    with pytest.raises(UsageError, match="does not exist"):
        BadWords(words=tmp_path / "absent.txt").prepare()
