"""Orders in which copies are preferred, as uint64 ranks. The least rank survives."""

import re
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from decant.text.column import Column

_SIGN = np.uint64(1 << 63)
_DATE_DIGITS = len("YYYYMMDDhhmmss")


def highest_first(values: Column) -> np.ndarray:
    """Null and NaN come last."""
    if pa.types.is_temporal(values.type):
        values = values.cast(pa.int32() if values.type.bit_width == 32 else pa.int64())
    numbers = np.asarray(values.cast(pa.float64(), safe=False)) + 0.0
    bits = numbers.view(np.uint64)
    return np.where(np.isnan(numbers), ~np.uint64(0), np.where(bits & _SIGN, bits, ~(bits | _SIGN)))


def newest_first(dates: Column) -> np.ndarray:
    """By the digits of an ISO 8601 date as they are written. A missing date is the oldest."""
    digits = pc.replace_substring_regex(dates.cast(pa.string()).fill_null(""), "[^0-9]", "")
    padded = pc.utf8_rpad(pc.utf8_slice_codeunits(digits, 0, _DATE_DIGITS), _DATE_DIGITS, "0")
    return ~np.asarray(padded.cast(pa.uint64()))


def shuffled(places: Column, seed: int) -> np.ndarray:
    """A random order that depends only on the seed and each document's place."""
    bits = np.asarray(places) + np.uint64((seed + 1) * 0x9E3779B97F4A7C15 % 2**64)
    for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        bits = (bits ^ bits >> np.uint64(31)) * np.uint64(multiplier)
    return bits ^ bits >> np.uint64(31)


def dumps_newest_first(dumps: Iterable[str]) -> list[str]:
    """By name, with numbers compared as numbers: `2024-10` is newer than `2024-9`. A name with no number is oldest."""

    def age(name: str) -> tuple[object, ...]:
        parts = re.split("([0-9]+)", name)
        return len(parts) > 1, [int(part) if index % 2 else part for index, part in enumerate(parts)], name

    return sorted(dumps, key=age, reverse=True)
