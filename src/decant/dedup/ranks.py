"""Orders in which copies are preferred, as uint64 ranks. The least rank survives."""

import re
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from decant.errors import UsageError
from decant.text.column import Column

_SIGN = np.uint64(1 << 63)
_DATE = (
    r"^\s*(?P<year>\d{4})(?:[-/.:_ 年년]*(?P<month>1[0-2]|0?\d)(?:[-/.:_ 月월]*(?P<day>\d\d?)"
    r"(?:[Tt.,_ 日일]*(?P<hour>\d\d?)(?:[-:.]?(?P<minute>\d\d)(?:[-:.]?(?P<second>\d\d)\d*)?)?)?)?)?"
    r"(?:[.,]\d+)?[.年月日년월일]?(?:\s*(?:[Zz]|UTC|[A-Z]{2,3}T|[-+][\d:]+|\[.*\]))*\s*$"
)


def highest_first(values: Column) -> np.ndarray:
    """Null and NaN come last."""
    if pa.types.is_temporal(values.type):
        values = values.cast(pa.int32() if values.type.bit_width == 32 else pa.int64())
    numbers = np.asarray(values.cast(pa.float64(), safe=False)) + 0.0
    bits = numbers.view(np.uint64)
    return np.where(np.isnan(numbers), ~np.uint64(0), np.where(bits & _SIGN, bits, ~(bits | _SIGN)))


def newest_first(dates: Column) -> np.ndarray:
    """By the time as it is written, whatever its zone. A date with no digit but 0 is missing, and the oldest."""
    dates = dates.cast(pa.string())
    parts = pc.extract_regex(dates, _DATE)
    unread = dates.filter(parts.is_null())
    if len(unclear := unread.filter(pc.match_substring_regex(unread, "[1-9]"))):
        raise UsageError(
            f"The newest copy is to survive, but the date {unclear[0].as_py()[:40]!r} is not in the order 2024-11-30. "
            "Write the dates so, or choose another `keep`."
        )
    fields = [pc.utf8_lpad(pc.struct_field(parts, number), 2, "0") for number in range(parts.type.num_fields)]
    return ~np.asarray(pc.binary_join_element_wise(*fields, "").cast(pa.uint64()).fill_null(0))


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
