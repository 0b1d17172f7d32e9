"""Which files a folder or a glob stands for, by the same rules on any storage."""

import json
import re
from collections.abc import Callable, Collection, Iterator
from itertools import takewhile
from typing import NamedTuple

from decant.errors import UsageError
from decant.formats.files import InputFile


def named(extensions: str) -> re.Pattern[str]:
    """Matches the names with one of these extensions, compressed or not."""
    return re.compile(rf"(?is).*\.({extensions})(\.(gz|zstd?|lz4|bz2|xz))?\Z")


FORMATS = "WARC, WET, ARC, Parquet, Arrow, JSONL, JSON, CSV, TSV, .html or .txt"
PAGE_NAME, TEXT_NAME = named("x?html?"), named("txt|text|md")
# What marks the folders that Decant writes, and what those hold that are no input.
MANIFESTS = {"run.json": None, "tokens.json": "token files", "ablation.json": "an ablation"}
WILDCARD = re.compile(r"[*?[]")
# What is known to lie beside data. Any other file is read or refused, so that no data is passed over in silence.
_NOT_DATA = re.compile(
    r"""(readme|licen[cs]e|notice|changelog|citation|(md5|sha\d+)sums?|checksums?)(\.txt)? | readme\.html
    | (read_?me.*|licen[cs]e.*|notice|changelog|citation|contributing|code_of_conduct|datasheet)\.md
    | licen[cs]e-[\w-]+ | makefile | dockerfile | croissant\.json
    | ~\$.* | .*[:\uf03a]zone\.identifier | icon\r  # what Office, Windows and macOS leave
    | (run|state|dataset_infos?|dataset_dict|datapackage(-digest)?)\.json
    | .*_\$folder\$ | _success | _(common_)?metadata | _(started|committed)_\d+ | thumbs\.db | desktop\.ini
    | .*\.(paths|cdxj?|idx)(\.gz)? | cdx-\d+\.gz
    | .*\.(rst|cff|bib|crc|md5|sha\d+|log|lock|py|sh|ipynb|ya?ml|toml)
    | .*\.(css|m?js|png|jpe?g|svg|gif|webp|avif|ico|woff2?|ttf|otf|eot)(\?.*)?  # wget keeps the query
    | cache-[0-9a-f]{16}.*\.arrow  # what `datasets` derives from a saved set, and leaves beside it
    """,
    re.IGNORECASE | re.VERBOSE,
)
_NOTES = re.compile(
    r"""((read_?me|licen[cs]e|notes?)([-_.\ ].*)? | .*[-_\ ](readme|notes)
    | copying|todo|info|about|description|authors|credits|sources|terms|manifest|requirements|robots|urls)\.txt""",
    re.IGNORECASE | re.VERBOSE,
)
_PAGE_PARTS = re.compile(r"[_.-](files|Dateien|fichiers|archivos|arquivos|bestanden|pliki|file|filer)/")
_TABLE_NAME = named("w?arc|wet|jsonl|parquet|arrow|[ct]sv")


class Listing(NamedTuple):
    """What one argument stands for."""

    site: str | None  # a host or a bucket; empty for this machine, and None where the names are final
    folder: str  # on that site, from its root
    files: list[InputFile]  # named relative to the folder


def is_data(name: str) -> bool:
    return not _NOT_DATA.fullmatch(name)


def is_loose(name: str) -> bool:
    """Whether the file is named as one page or one text is."""
    return bool(PAGE_NAME.match(name) or TEXT_NAME.match(name))


def documents_among(files: list[InputFile]) -> list[InputFile]:
    """Without those that only accompany the others."""
    return _without_notes(_without_markdown(_without_page_parts(files)))


def _without_page_parts(files: list[InputFile]) -> list[InputFile]:
    """A browser saves the scripts, frames and adverts of PAGE.html in PAGE_files, or that word in its own language."""
    pages = {file.name.rpartition(".")[0] for file in files if PAGE_NAME.match(file.name)}

    def is_part(name: str) -> bool:
        return any(name[: end.start()] in pages for end in _PAGE_PARTS.finditer(name)) and not _TABLE_NAME.match(name)

    return [file for file in files if not is_part(file.name)] if pages else files


def _without_markdown(files: list[InputFile]) -> list[InputFile]:
    """Where all files are texts, it is one too. Beside other data, it is about that data."""
    if all(TEXT_NAME.match(file.name) for file in files):
        return files
    return [file for file in files if not file.name.lower().endswith(".md")]


def _without_notes(files: list[InputFile]) -> list[InputFile]:
    """Among other texts, a notes.txt is a document. Beside any other data, or above it, it is about that data."""
    places = [file.name.rpartition("/")[::2] for file in files]
    others = [(folder, name) for folder, name in places if not _NOTES.fullmatch(name)]
    if not 0 < len(others) < len(files):
        return files
    described = {"", *(folder for folder, _ in others)} - {folder for folder, name in others if TEXT_NAME.match(name)}
    is_note = [folder in described and bool(_NOTES.fullmatch(name)) for folder, name in places]
    return [file for file, left_out in zip(files, is_note, strict=True) if not left_out]


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name in ("__MACOSX", "__pycache__")


def is_output(manifest: str, content: bytes, folder: object) -> bool:
    """Whether Decant wrote this one of `MANIFESTS`. If so, the folder must be that of a finished run."""
    try:
        run = json.loads(content)
    except (ValueError, RecursionError):
        return False
    if not isinstance(run, dict) or "format_version" not in run:
        return False
    if holding := MANIFESTS[manifest]:
        raise UsageError(f"{folder} holds {holding}, not text. Give the documents that it was made from.")
    if not run.get("complete"):
        raise UsageError(f"{folder} holds a run that has not finished. Repeat its command to finish it.")
    return True


def split_glob(path: str) -> tuple[str, str]:
    """The folder before the first wildcard, and the rest."""
    *parents, _ = parts = path.split("/")
    plain = list(takewhile(lambda part: not WILDCARD.search(part), parents))
    return "/".join(plain), "/".join(parts[len(plain) :])


def glob_test(pattern: str) -> Callable[[str], object]:
    from fsspec.utils import glob_translate

    # As in Python's glob, two stars within a name are one.
    parts = (part if part == "**" else re.sub(r"\*+", "*", part) for part in pattern.split("/"))
    return re.compile(glob_translate("/".join(parts))).match


def select(names: Collection[str], pattern: str, folder: str, read: Callable[[str], bytes]) -> list[str]:
    """Of the names of all files below a remote folder, the data in what matches the pattern, if there is one."""
    matches = glob_test(pattern or "**")
    visible = [name for name in names if not any(not part or is_hidden(part) for part in name.split("/"))]
    matched = [name for name in visible if any(map(matches, (name, *_parents(name))))]
    manifests = [name for name in matched if name.rpartition("/")[2] in MANIFESTS]
    for path in sorted(manifests, key=lambda name: name.count("/")):
        manifest = path.rpartition("/")[2]
        run = path.removesuffix(manifest)
        if path in matched and is_output(manifest, read(path), f"{folder}/{run}".rstrip("/")):
            matched = [name for name in matched if not name.startswith(run) or name.startswith(f"{run}data/")]
    return [name for name in matched if is_data(name.rpartition("/")[2])]


def _parents(name: str) -> Iterator[str]:
    while name := name.rpartition("/")[0]:
        yield name
