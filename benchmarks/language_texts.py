"""Texts for `languages.py --texts`, from the translations in Debian's packages.

    apt-get download debian-handbook libreoffice-help-hi libreoffice-l10n-{hi,he,th}
    for package in *.deb; do dpkg -x "$package" unpacked; done
    python benchmarks/language_texts.py unpacked texts

Lines that were left untranslated go. The others, each once, are joined into documents of 0.5 to 8 kB.
"""

import gettext
import random
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

import decant

HANDBOOK = "usr/share/doc/debian-handbook/html/{}/*.html"
MESSAGES = "usr/lib/libreoffice/program/resource/{}/LC_MESSAGES/*.mo"
SOURCES = {
    "fra_Latn": [HANDBOOK.format("fr-FR")],
    "spa_Latn": [HANDBOOK.format("es-ES")],
    "pol_Latn": [HANDBOOK.format("pl-PL")],
    "rus_Cyrl": [HANDBOOK.format("ru-RU")],
    "arb_Arab": [HANDBOOK.format("ar-MA")],
    "heb_Hebr": [MESSAGES.format("he")],
    "hin_Deva": ["usr/share/libreoffice/help/hi/**/*.html", MESSAGES.format("hi")],
    "cmn_Hani": [HANDBOOK.format("zh-CN")],
    "jpn_Jpan": [HANDBOOK.format("ja-JP")],
    "tha_Thai": [MESSAGES.format("th")],
}
SHORTEST_LINE = 30  # characters: shorter ones are labels of buttons and menus


def lines_of(path: Path) -> list[str]:
    if path.suffix == ".html":
        return decant.extract(path.read_bytes()).splitlines()
    with path.open("rb") as file:
        return [line for message in gettext.GNUTranslations(file)._catalog.values() for line in message.splitlines()]


def documents(lines: Iterable[str]) -> Iterator[str]:
    sizes, text, size = random.Random(0), "", 0
    for line in lines:
        size = size if text else sizes.randint(500, 8000)
        if len((text := f"{text}\n{line}".lstrip()).encode()) >= size:
            yield text
            text = ""


def main(unpacked: Path, out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    for language, patterns in SOURCES.items():
        paths = [path for pattern in patterns for path in sorted(unpacked.glob(pattern))]
        lines = dict.fromkeys(line for path in paths for line in lines_of(path) if len(line) >= SHORTEST_LINE)
        translated = decant.step("any_language", embedded=True, languages=language)(pa.table({"text": list(lines)}))
        texts = list(documents(translated["text"].to_pylist()))
        pq.write_table(pa.table({"text": texts}), out / f"{language}.parquet")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
