import numba
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from decant.text.hashing import hash_bytes

MASK = 2**64 - 1


@numba.njit
def _hash_span(data, start, stop):
    return hash_bytes(data, start, stop)


def hashed(content, before=b"", after=b""):
    return _hash_span(np.frombuffer(before + content + after, np.uint8), len(before), len(before) + len(content))


def plain_mix(bits):
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 & MASK
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB & MASK
    return bits ^ bits >> 31


def plain_hash(content):
    state = (len(content) + 1) * 0x9E3779B97F4A7C15 & MASK
    whole = len(content) // 8 * 8
    for at in range(0, whole, 8):
        state = plain_mix(state ^ int.from_bytes(content[at : at + 8], "little"))
    return plain_mix(state + int.from_bytes(content[whole:], "little") & MASK)


@given(st.binary(max_size=40), st.binary(max_size=9), st.binary(max_size=9))
def test_hash_is_the_stated_function_of_the_span_alone(content, before, after):
    assert hashed(content, before, after) == plain_hash(content)


def test_empty_input_gives_the_first_number_of_splitmix64():
    assert hashed(b"") == 0xE220A8397B1DCDAF


def test_similar_inputs_do_not_collide():
    inputs = [b"\0" * size for size in range(50)] + [b"line number %d" % number for number in range(20_000)]
    assert len({hashed(content) for content in inputs}) == len(inputs)
