"""Where punctuation parts from a word: at its front, at its end and inside it.

Each rule looks at `data[start:stop]`, a stretch without white space, and answers in bytes.
"""

from decant.kernels import helper, inline
from decant.text.column import Bytes
from decant.text.english import Trait, Traits
from decant.text.spans import key_of
from decant.text.spelling import Habit
from decant.text.utf8 import char_before, read_char
from decant.text.vectors import bytes_between, lowest_bit
from decant.text.vocabulary import Vocabulary, index_of

_DOT, _COMMA, _HYPHEN, _PLUS, _STAR, _CARET, _TILDE, _APOSTROPHE, _DOLLAR = b".,-+*^~'$"
_COLON, _SLASH, _LESS, _GREATER, _EQUALS, _AT, _UNDERSCORE, _QUESTION, _HASH = b":/<>=@_?#"
_SMALL_S, _CAPITAL_S, _CAPITAL_U, _CAPITAL_A, _CAPITAL_C, _ZERO, _NINE = b"sSUAC09"
_ELLIPSIS, _EN_DASH, _EM_DASH, _CURLY_APOSTROPHE = map(ord, "…–—’")

_LONGEST_UNIT = 5
_ALPHABETIC = Trait.SMALL | Trait.CAPITAL


@helper
def _traits_at(data: Bytes, at: int, stop: int, traits: Traits) -> int:
    return traits[read_char(data, at)[0]] if at < stop else 0


@helper
def _traits_before(data: Bytes, start: int, at: int, traits: Traits) -> int:
    return traits[read_char(data, char_before(data, at))[0]] if at > start else 0


@inline
def _run_length(data: Bytes, at: int, stop: int) -> int:
    """How many times the byte at `at` stands there in a row."""
    end = at + 1
    while end < stop and data[end] == data[at]:
        end += 1
    return end - at


@helper
def prefix_size(data: Bytes, start: int, stop: int, traits: Traits) -> int:
    code, size = read_char(data, start)
    if traits[code] & Trait.LEADING:
        return size
    if code == _DOT:
        dots = _run_length(data, start, stop)
        return dots if dots > 1 else 0
    if code == _PLUS:
        return 0 if _traits_at(data, start + 1, stop, traits) & Trait.DIGIT else 1
    country = 2 if code == _CAPITAL_U and data[start + 1] == _CAPITAL_S else int(code in (_CAPITAL_A, _CAPITAL_C))
    return country + 1 if country and start + country < stop and data[start + country] == _DOLLAR else 0


@helper
def suffix_size(data: Bytes, start: int, stop: int, traits: Traits, units: Vocabulary, habits: int) -> int:
    last = char_before(data, stop)
    code = read_char(data, last)[0]
    if traits[code] & Trait.TRAILING:
        return stop - last
    if last == start:
        return 0
    previous = char_before(data, last)
    before = read_char(data, previous)[0]
    if code == _DOT:
        while last > start and data[last - 1] == _DOT:
            last -= 1
        if before == _DOT or traits[before] & Trait.BEFORE_STOP:
            return stop - last
        # It stays on an initial, and comes off `USA.` and `20°C.`
        earlier = _traits_before(data, start, previous, traits)
        return 1 if traits[before] & Trait.CAPITAL and earlier & (Trait.CAPITAL | Trait.ICON) else 0
    if (
        code in (_SMALL_S, _CAPITAL_S)
        and before in (_APOSTROPHE, _CURLY_APOSTROPHE)
        and not habits & Habit.NO_POSSESSIVE
    ):
        return stop - previous
    if traits[before] & Trait.DIGIT and (code == _PLUS or traits[code] & Trait.CURRENCY):
        return stop - last
    first = max(start, stop - _LONGEST_UNIT - 1)
    digits = bytes_between(data, first, _ZERO, _NINE, 0) & ((1 << stop - 1 - first) - 1)
    while digits:
        at = first + lowest_bit(digits) + 1
        if index_of(units, key_of(data, at, stop)) >= 0:
            return stop - at
        digits &= digits - 1
    return 0


@helper
def infix_size(data: Bytes, start: int, at: int, stop: int, traits: Traits, habits: int) -> int:
    """The size of the mark at `at`, if it splits the stretch."""
    code, size = read_char(data, at)
    if code == _ELLIPSIS or traits[code] & Trait.ICON:
        return size
    before, after = _traits_before(data, start, at, traits), _traits_at(data, at + size, stop, traits)
    own = _own_infix_size(code, size, before, after, traits, habits) if habits else -1
    if own >= 0:
        return own
    if code == _DOT:
        dots = _run_length(data, at, stop)
        ends_sentence = before & (Trait.SMALL | Trait.QUOTE) and after & (Trait.CAPITAL | Trait.QUOTE)
        return dots if dots > 1 or ends_sentence else 0
    if code == _COMMA:
        return 1 if before & _ALPHABETIC and after & _ALPHABETIC else 0
    arithmetic = before & Trait.DIGIT and code in (_PLUS, _HYPHEN, _STAR, _CARET)
    if arithmetic and (after & Trait.DIGIT or (at + 1 < stop and data[at + 1] == _HYPHEN)):
        return 1
    if not before & (_ALPHABETIC | Trait.DIGIT):
        return 0
    if code == _HYPHEN:
        size = _run_length(data, at, min(at + 3, stop))
    elif code == _EM_DASH and at + size < stop and read_char(data, at + size)[0] == _EM_DASH:
        size *= 2
    elif code not in (_EN_DASH, _EM_DASH, _TILDE, _COLON, _SLASH, _LESS, _GREATER, _EQUALS):
        return 0
    return size if _traits_at(data, at + size, stop, traits) & _ALPHABETIC else 0


@helper
def _own_infix_size(code: int, size: int, before: int, after: int, traits: Traits, habits: int) -> int:
    """What a language's habits say of a mark between characters with these traits; -1 if nothing."""
    if code in (_HYPHEN, _EN_DASH, _EM_DASH):
        after_number = Habit.WHOLE_RANGES.value if after & Trait.DIGIT else Habit.NUMBER_COMPOUNDS.value
        return 0 if habits & (after_number if before & Trait.DIGIT else Habit.COMPOUNDS.value) else -1
    if code == _SLASH and habits & Habit.SLASHED_NUMBERS:
        return size if before & (_ALPHABETIC | Trait.DIGIT) and after & (_ALPHABETIC | Trait.DIGIT) else 0
    if code == _DOT and habits & Habit.SPLIT_NUMBERS and before & (_ALPHABETIC | Trait.DIGIT) and after & Trait.DIGIT:
        return size
    elides = habits & Habit.ELISION != 0 and code in (_APOSTROPHE, _CURLY_APOSTROPHE)
    encloses = habits & Habit.INNER_MARKS != 0 and traits[code] & Trait.ENCLOSING != 0
    return size if (elides or encloses) and before & _ALPHABETIC and after & _ALPHABETIC else -1


@inline
def leans_back(code: int) -> bool:
    """Whether an infix stays on the word before it, as in `l'ami`."""
    return code in (_APOSTROPHE, _CURLY_APOSTROPHE)


@inline
def is_inside_number(data: Bytes, start: int, at: int, stop: int, traits: Traits) -> bool:
    if data[at] not in (_DOT, _COMMA, _COLON, _SLASH):
        return False
    return _traits_before(data, start, at, traits) & _traits_at(data, at + 1, stop, traits) & Trait.DIGIT != 0


@helper
def is_address(data: Bytes, start: int, stop: int, traits: Traits) -> bool:
    """Whether this is a web or mail address, which stays whole."""
    may_be_scheme = True
    for at in range(start, stop):
        byte = data[at]
        after_scheme = may_be_scheme and at >= start + 2 and byte == _COLON and data[at + 1] == data[at + 2] == _SLASH
        host = at + 3 if after_scheme else at + 1 if byte == _AT and at > start else at
        if (at == start or host > at) and _starts_with_host(data, host, stop, traits):
            return True
        may_be_scheme &= traits[byte] & (_ALPHABETIC | Trait.DIGIT) != 0 or byte in (_PLUS, _HYPHEN, _DOT, _UNDERSCORE)
    return False


@helper
def _starts_with_host(data: Bytes, at: int, stop: int, traits: Traits) -> bool:
    """Labels joined by dots, the last of small letters, or four numbers; then nothing but a port or a path."""
    dots = label_chars = 0
    small = numeric = True
    while at < stop:
        code, size = read_char(data, at)
        if code == _DOT:
            if not label_chars or data[at - 1] in (_HYPHEN, _UNDERSCORE):
                return False
            dots, label_chars, small = dots + 1, 0, True
        elif (
            code > 0xA0
            or traits[code] & (_ALPHABETIC | Trait.DIGIT)
            or (label_chars and code in (_HYPHEN, _UNDERSCORE))
        ):
            label_chars += 1
            small &= traits[code] & Trait.SMALL != 0
            numeric &= traits[code] & Trait.DIGIT != 0
        else:
            break
        at += size
    if at + 2 < stop and data[at] == _COLON and traits[data[at + 1]] & traits[data[at + 2]] & Trait.DIGIT:
        at += 1
        while at < stop and traits[data[at]] & Trait.DIGIT:
            at += 1
    named = (dots > 0 and small and label_chars > 1) or (dots == 3 and numeric and label_chars > 0)
    return named and (at == stop or data[at] in (_SLASH, _QUESTION, _HASH))
