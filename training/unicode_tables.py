"""Rebuild src/decant/text/unicode.npz: `python training/unicode_tables.py` (needs unicodedata2 and regex)."""

import numpy as np
import regex
import unicodedata2

from decant.text.unicode import CATEGORIES, TABLES_FILE, UNICODE_VERSION, Flag

UNSPACED_SCRIPTS = ("Han", "Hiragana", "Katakana", "Thai", "Lao", "Khmer", "Myanmar", "Tibetan")
# datatrove's punctuation beyond ASCII and the control characters.
WIDE_PUNCTUATION = "«»´–—’“”„…∶━►、。〈〉《》「」【】！％（），．１：；？～"
PROPERTIES = {
    Flag.SPACE: r"[\p{White_Space}\x1c-\x1f]",
    Flag.LINE_BREAK: r"[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]",
    Flag.LETTER: r"\p{L}",
    Flag.UPPER: r"\p{Uppercase}",
    Flag.LOWER: r"\p{Lowercase}",
    Flag.DIGIT: r"\p{Nd}",
    Flag.MARK: r"\p{M}",
    Flag.PUNCTUATION: rf"[!-/:-@\[-`{{-~\x00-\x08\x0b-\x1f\x7f-\x9f{WIDE_PUNCTUATION}]",
    Flag.SENTENCE_END: r"[\p{Sentence_Terminal}\u17d6\u17d9\u17da]",
    Flag.UNSPACED: "[ー" + "".join(rf"\p{{Script={name}}}" for name in UNSPACED_SCRIPTS) + "]",
}


def main() -> None:
    if unicodedata2.unidata_version != UNICODE_VERSION:
        raise SystemExit(f"Install unicodedata2=={UNICODE_VERSION}")
    everything = "".join(map(chr, range(0x110000)))
    categories = np.array([CATEGORIES.index(unicodedata2.category(char)) for char in everything], np.uint8)
    flags = np.zeros(len(everything), np.uint16)
    for flag, pattern in PROPERTIES.items():
        flags[[match.start() for match in regex.finditer(pattern, everything)]] |= flag.value
    # The regex package may know a later Unicode version.
    flags[categories == CATEGORIES.index("Cn")] = 0

    lower_of = {char: lower(char) for char in regex.findall(r"\p{Changes_When_Lowercased}", everything)}
    lowered = {ord(char): ord(small) for char, small in lower_of.items() if small != char and flags[ord(char)]}
    decomposed = {ord(char): parts for char in everything if (parts := unicodedata2.normalize("NFD", char)) != char}
    np.savez_compressed(
        TABLES_FILE,
        categories=categories,
        flags=flags,
        lowered=np.array(list(lowered.items()), np.int32),
        decomposed=np.array([[code, *map(ord, parts.ljust(4, "\0"))] for code, parts in decomposed.items()], np.int32),
    )


def lower(char: str) -> str:
    """The simple lower-case mapping, found by name where the interpreter's Unicode is too old to know it."""
    if char.lower() != char:
        return char.lower()[0]
    try:
        return unicodedata2.lookup(unicodedata2.name(char).replace("CAPITAL", "SMALL"))
    except (KeyError, ValueError):
        return char


if __name__ == "__main__":
    main()
