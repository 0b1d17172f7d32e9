import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from decant.dedup.digests import digests, fingerprints
from decant.dedup.lsh import match_chance
from decant.dedup.signatures import band_keys
from decant.dedup.sketches import SKETCH_SIZE, similarity, sketches
from decant.text.normalise import folding_table

BITS = 2**64 - 1
BASE = 0xD6E8FEB86659FD93
FINEWEB = frozenset({"case", "numbers", "punctuation", "accents"})
GOLDEN_TEXT = "Ünïcode, 3.14 and 中文 too: the quick brown fox jumps over the lazy dog."


def mix(value):
    value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9 & BITS
    value = (value ^ value >> 27) * 0x94D049BB133111EB & BITS
    return value ^ value >> 31


def scramble(value):
    value = (value ^ value >> 32) * BASE & BITS
    return value ^ value >> 32


def plain_shingles(text, size):
    units = [scramble((ord(character) + 1) * 0x9E3779B97F4A7C15 & BITS) for character in text]
    windows = (units[at : at + size] for at in range(len(units) - size + 1))
    return {scramble(sum(u * pow(BASE, n, 2**64) for n, u in enumerate(window[::-1])) & BITS) for window in windows}


def plain_keys(text, size, bands, rows):
    shingles, keys = plain_shingles(text, size), []
    for band in range(bands):
        key = band + 1
        for index in range(band * rows, (band + 1) * rows):
            multiplier = mix((index + 1) * BASE & BITS) | 1
            key = scramble(key) + min((multiplier * shingle + (shingle >> 32)) % 2**32 for shingle in shingles) & BITS
        keys.append(mix(key))
    return keys


def characters():
    return folding_table(frozenset(), True)


def measured(one, other):
    lists = sketches(pa.array([one, other]), folding_table(frozenset()), 5)
    start, middle, end = lists.offsets.to_pylist()
    return similarity.py_func(np.asarray(lists.values), start, middle, middle, end)


@given(st.lists(st.text(min_size=4, max_size=30), max_size=4), st.integers(1, 4), st.integers(1, 5), st.integers(1, 5))
def test_keys_follow_the_plain_rule(texts, size, bands, rows):
    keys = band_keys(pa.array(texts, pa.string()), characters(), size, bands, rows)
    assert keys.tolist() == [plain_keys(text, size, bands, rows) for text in texts]


@given(st.lists(st.text("abé中", max_size=40), max_size=4), st.integers(1, 3))
def test_sketches_follow_the_plain_rule(texts, size):
    texts = [*texts, "".join(map(chr, range(300, 1300))), "ab" * 600]
    expected = [sorted({shingle >> 32 for shingle in plain_shingles(text, size)})[:SKETCH_SIZE] for text in texts]
    assert sketches(pa.array(texts), characters(), size).to_pylist() == expected


def test_the_values_in_saved_indexes_never_change():
    texts = pa.array([GOLDEN_TEXT, "Too short"])
    assert band_keys(texts, folding_table(FINEWEB), 5, 14, 8)[:, [0, 13]].tolist() == [
        [15797742496427481751, 14214561795154233528],
        [13453638679394966336, 5932450338445150657],
    ]
    assert band_keys(texts, characters(), 25, 8, 16)[0, [0, 7]].tolist() == [17844539929698195572, 6632969118585742352]
    assert sketches(texts, folding_table(frozenset({"case", "accents"})), 5)[0].as_py()[:3] == [
        171938966,
        944718463,
        1074893564,
    ]
    assert digests(pa.array([""])).tolist() == [[0x99AA06D3014798D8, 0x6001C324468D497F]]
    assert fingerprints(pa.table({"id": ["1"], "text": [GOLDEN_TEXT]})).tolist() == [16599370142856886860]


@pytest.mark.parametrize(("bands", "rows"), [(14, 8), (8, 16)])
@pytest.mark.parametrize("wanted", [0.5, 0.7, 0.8, 0.9])
def test_pairs_match_as_often_as_theory_says(bands, rows, wanted):
    pairs, size = 3000, 76
    shared = round(2 * size * wanted / (1 + wanted))
    codes = np.random.default_rng(0).integers(0x4E00, 0x9000, (pairs, 2, size + 4), dtype=np.uint32)
    codes[:, 1, : shared + 4] = codes[:, 0, : shared + 4]
    texts = pa.array([row.tobytes().decode("utf-32-le") for row in codes.reshape(-1, size + 4)])
    keys = band_keys(texts, folding_table(FINEWEB), 5, bands, rows)
    found = (keys[::2] == keys[1::2]).any(axis=1).mean()
    assert found == pytest.approx(match_chance(shared / (2 * size - shared), bands, rows), abs=0.03)


def test_similarity_is_exact_for_short_texts_and_close_for_long_ones(prose):
    short, long = prose.text(400), prose.text(20_000)
    for other in (short, prose.edited(short, 9), short[:800], prose.text()):
        assert measured(short, other) == prose.jaccard(short, other)
    for other in (long, prose.edited(long, 400), long[:80_000], long[:800], prose.text(20_000)):
        assert measured(long, other) == pytest.approx(prose.jaccard(long, other), abs=0.05)
        assert measured(other, long) == measured(long, other)
