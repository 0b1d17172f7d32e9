import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from decant.text.english import Trait, special_words
from decant.text.metrics import measure
from decant.text.spans import document_blocks
from decant.text.words import split_words

PIECES = [*"aAsé好1.,'’-/:@(){}$%+…—°😀 \n\t\xa0", "Dr", "n't", "US", "km", "com", "http://", "gonna", "word" * 20]
texts = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)


def words_of(*documents):
    (block,) = document_blocks(pa.array(documents))
    words, data = split_words(block), block.data.tobytes()
    found = [data[start:].decode()[:chars] for start, chars in zip(words.starts, words.chars, strict=True)]
    return [found[first:stop] for first, stop in zip(words.bounds[:-1], words.bounds[1:], strict=True)]


# The right sides are what spaCy's blank English model gives.
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Hello, world. It works!", "Hello , world . It works !"),
        ("isn't can’t We'll I'd've cannot gonna dont", "is n't ca n’t We 'll I 'd 've can not gon na do nt"),
        ("its well were shell o'clock", "its well were shell o'clock"),
        ("Anna's dogs' JO’S", "Anna 's dogs ' JO ’S"),
        ("well-known 3-4 COVID-19 a--b x—y -dash", "well - known 3 - 4 COVID-19 a -- b x — y -dash"),
        ("Dr. Who, e.g., Inc. etc. U.S. USA. J. b.", "Dr. Who , e.g. , Inc. etc . U.S. USA . J. b."),
        ("end.Next file.txt one,two 1,000.50", "end . Next file.txt one , two 1,000.50"),
        ('("quoted!") «so» [1]', '( " quoted ! " ) « so » [ 1 ]'),
        ("wait...what… ..and", "wait ... what … .. and"),
        ("$5 US$7 9€ 10% 5km 3km/h 8pm 18+ +44 70°F.", "$ 5 US$ 7 9 € 10 % 5 km 3 km/h 8 pm 18 + +44 70 ° F ."),
        ("his/her and/or a=b 12:30 2*3", "his / her and/or a = b 12:30 2 * 3"),
        ("(https://a-b.example.org/c-d?e=f).", "( https://a-b.example.org/c-d?e=f ) ."),
        ("jo-ann@my-mail.org my-site.com:8080/a-b An-ex.Com", "jo-ann@my-mail.org my-site.com:8080/a-b An - ex . Com"),
        ("fun:) :-( (note): I❤you", "fun :) :-( ( note ): I ❤ you"),
        ("Привет, мир. 你好，世界。", "Привет , мир . 你好，世界 。"),
        ("a\xa0b\u3000c\r\nd", "a b c d"),
    ],
)
def test_words_are_spacys(text, expected):
    assert words_of(text) == [expected.split()]


def test_special_words_split_as_listed():
    specials = special_words()
    assert words_of(*("".join(parts) + " " for parts in specials)) == list(map(list, specials))


@given(texts | st.text())
def test_words_hold_every_character_but_white_space_once(text):
    (words,) = words_of(text)
    assert all(words)
    assert "".join(words) == "".join(text.split())


@given(st.lists(texts, min_size=1, max_size=4))
def test_words_depend_only_on_their_own_stretch_of_text(documents):
    alone = [[word for stretch in text.split() for word in words_of(stretch)[0]] for text in documents]
    assert words_of(*documents) == alone


@given(texts)
def test_keys_and_traits_describe_the_words(text):
    (found,) = words_of(text)
    words = split_words(next(document_blocks(pa.array([text]))))
    assert len(set(found)) == len(set(words.keys)) == len(set(zip(found, words.keys, strict=True)))
    assert list(words.traits & Trait.LETTER != 0) == [any(map(str.isalpha, word)) for word in found]


@pytest.mark.parametrize(("unit", "words"), [("(", 1), (")", 1), ("a-b,", 4), ("a@", 0), (".", 0), ("x", 0), ("😀", 1)])
def test_a_very_long_stretch_is_split(unit, words):
    assert measure(pa.array([unit * 300_000]), ["words"])["words"][0] == max(1, words * 300_000)


def test_sentences():
    expected = {
        "": 0,
        " \n": 0,
        "no end mark": 1,
        "One. Two! Three? Four": 4,
        'He said "Stop!" Then he left.\n': 2,
        "Really?! Yes... no.": 2,
        "Dr. Lee paid 3.50 at 5 p.m. in the U.S. today.": 1,
        "Two lines\nare one sentence.": 1,
        "Done.  (": 2,
        "好。 好。": 2,
    }
    np.testing.assert_array_equal(measure(pa.array(list(expected)), ["sentences"])["sentences"], [*expected.values()])
