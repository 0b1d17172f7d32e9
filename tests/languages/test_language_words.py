import tracemalloc
from importlib.metadata import PackageNotFoundError

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from decant.errors import UsageError
from decant.text import letters, segmenters
from decant.text.language_names import broad_code, full_name, label_name, names_meant
from decant.text.metrics import measure
from decant.text.words import word_lists

SPACED = ["eng_Latn", "deu_Latn", "fra_Latn", "pol_Latn", "rus_Cyrl", "arb_Arab", "hin_Deva"]
PIECES = [*"aAéЖжבبक\u093f\u0301好𝒜1.,'’-/(!।،»😀 \n", "non", "-il", "z.B.", "слово" * 5, "long" * 9]
texts = st.lists(st.sampled_from(PIECES), max_size=20).map("".join)
NEEDS = {"cmn_Hani": "rjieba", "jpn_Jpan": "sudachipy", "tha_Thai": "nlpo3", "kor_Hang": "kiwipiepy"}


def split(language, *documents):
    return list(word_lists(pa.array(documents, pa.string()), language))


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        (
            "deu_Latn",
            "Am 3. Mai z.B. E-Mail geht's Leser(in) 12/13 Ende.",
            "Am|3.|Mai|z.B.|E-Mail|geht's|Leser|(|in|)|12|/|13|Ende|.",
        ),
        (
            "fra_Latn",
            "l'ami qu’il aujourd'hui sous-titre dit-il coffre-fort.",
            "l'|ami|qu’|il|aujourd'hui|sous-titre|dit-il|coffre|-|fort|.",
        ),
        ("spa_Latn", "¿Sr. físico-químico 12% 12-13?", "¿|Sr.|físico-químico|12%|12-13|?"),
        ("pol_Latn", "r. biało-czerwony 1.5", "r|.|biało|-|czerwony|1|.|5"),
        ("rus_Cyrl", "т.е. кто-то 12-летний А. Пушкин, «да».", "т.е.|кто|-|то|12-летний|А.|Пушкин|,|«|да|»|."),
        ("heb_Hebr", "שָׁלוֹם, עוֹלָם.", "שָׁלוֹם|,|עוֹלָם|."),
        ("arb_Arab", "مَرْحَبًا، كيف حالك؟ نعم.", "مَرْحَبًا|،|كيف|حالك|؟|نعم|."),
        ("hin_Deva", "हिन्दी भाषा-शैली 12.5 है।", "हिन्दी|भाषा|-|शैली|12.5|है|।"),
        ("ces_Latn", "cafe\u0301. konec", "cafe\u0301|.|konec"),
    ],
)
def test_words_follow_the_language(language, text, expected):
    assert split(language, text) == [expected.split("|")]


def test_long_words_of_any_length_stay_whole():
    long = ["a" * count + "砬" * 10 for count in range(70)]
    assert split("rus_Cyrl", " ".join(long) + " ") == [long]


def test_indic_words_run_across_a_bare_newline_as_the_published_limits_expect():
    assert split("hin_Deva", "एक\nदो\n\nतीन।\nचार \nपाँच\n", "छह") == [["एक\nदो\n\nतीन", "।", "चार", "पाँच"], ["छह"]]
    assert split("hin_Deva", "\nन\n12\n(क)\n“ख”", "\nग") == [["न\n12", "(", "क", ")", "“ख”"], ["ग"]]


@pytest.mark.parametrize(
    ("language", "expected"),
    [
        ("cmn_Hani", "我们|今天|去|北京|，|看|one|-|liner|。"),
        ("jpn_Jpan", "私|は|東京|で|2021|年|に|働き|まし|た|。"),
        ("tha_Thai", "ฉัน|ชอบ|อ่าน|ภาษาไทย|(ABC)"),
        ("kor_Hang", "학생|이|학교|에서|책|을"),
    ],
)
def test_segmented_languages(language, expected):
    pytest.importorskip(NEEDS[language])
    text, found = expected.replace("|", ""), expected.split("|")
    assert split(language, "", text, " \n", text) == [[], found, [], found]
    assert measure(pa.array([text]), ["words"], language=language)["words"].tolist() == [len(found)]


@pytest.mark.parametrize("language", ["cmn_Hani", "jpn_Jpan", "tha_Thai"])
def test_segmenters_take_any_text_and_lose_nothing(language):
    pytest.importorskip(NEEDS[language])
    odd = ["あ漢ก" * 7000, "ﷺ" * 3000, "㍿\0ｶﾞ😀\u0e48\u0e48 a\r\u2028ไ" * 50]
    assert ["".join(found) for found in split(language, *odd)] == ["".join(text.split()) for text in odd]


def test_a_missing_segmenter_names_its_extra(monkeypatch):
    def absent(name):
        raise PackageNotFoundError(name)

    monkeypatch.setattr(segmenters, "version", absent)
    assert segmenters.segmenter_versions(["rus_Cyrl"]) == ""
    with pytest.raises(UsageError, match="cmn_Hani needs the 'segmentation' extra"):
        segmenters.segmenter_versions(["rus_Cyrl", "cmn_Hani"])


@given(st.sampled_from(SPACED), st.lists(texts, min_size=1, max_size=4))
def test_the_shortcut_for_plain_words_changes_nothing_and_neighbours_do_not_matter(language, documents):
    names = ["words", "real_words", "alphabetic_words", "mean_word_length", "sentences", "top_2gram_chars"]
    together = split(language, *documents), measure(pa.array(documents), names, language=language)
    assert ["".join(found).replace("\n", "") for found in together[0]] == ["".join(text.split()) for text in documents]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(letters, "_find", lambda *_: None)
        for row, text in enumerate(documents):
            assert split(language, text) == [together[0][row]]
            alone = measure(pa.array([text]), names, language=language)
            assert {name: alone[name][0] for name in names} == {name: together[1][name][row] for name in names}


@pytest.mark.parametrize(
    ("codes", "name"),
    [
        ("ru RU rus rus_Cyrl RUS_CYRL rus-cyrl ru-RU", "rus_Cyrl"),
        ("zh zho cmn zh-TW zh-Hant", "cmn_Hani"),
        ("ar ara arb", "arb_Arab"),
        ("he iw heb", "heb_Hebr"),
        ("no nb nob", "nob_Latn"),
        ("fa fas", "fas_Arab"),
        ("ko", "kor_Hang"),
        ("sr_Latn", "srp_Latn"),
        ("russian xx ../ru ru_", None),
    ],
)
def test_names(codes, name):
    assert {full_name(code) for code in codes.split()} == {name}


def test_codes_stand_for_every_script_unless_they_name_one():
    names = ["srp_Cyrl", "srp_Latn", "als_Latn", "gsw_Latn", "arb_Arab", "arz_Arab"]
    assert names_meant("SR", names) == names[:2]
    assert names_meant("sr-latn", names) == ["srp_Latn"]
    assert names_meant("ar", names) == ["arb_Arab"]
    assert names_meant("srp_Grek", names) == names_meant("de", names) == []
    assert (label_name("als"), label_name("sq"), label_name("spam")) == ("gsw_Latn", "als_Latn", "spam")
    assert {broad_code(code) for code in ("ar", "ara", "arz_Arab")} == {"ar"}


def test_a_text_of_very_many_lines_takes_little_memory():
    names, texts = ["repeated_lines", "repeated_text_line_chars", "punctuated_lines"], pa.array(["a\n" * 200_000])
    measure(pa.array(["a\na"]), names)
    tracemalloc.start()
    found = measure(texts, names)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert found["repeated_text_line_chars"][0] == 199_999 / 200_000
    assert peak < 40 * texts.nbytes
