"""Which files a folder or a glob stands for, by the same rules on any storage."""

import json
import re
from collections.abc import Callable, Collection, Iterator
from itertools import takewhile
from typing import NamedTuple

from decant.errors import UsageError
from decant.formats.files import InputFile

WILDCARD = re.compile(r"[*?[]")
# What is known to lie beside data. Any other file is read or refused, so that no data is passed over in silence.
_NOT_DATA = re.compile(
    r"""(readme|licen[cs]e|notice|changelog|citation|(md5|sha\d+)sums?|checksums?)(\.txt)?
    | (run|state|dataset_infos?|dataset_dict|datapackage(-digest)?)\.json
    | .*_\$folder\$ | _success | _(common_)?metadata | _(started|committed)_\d+ | thumbs\.db | desktop\.ini
    | .*\.(paths|cdxj?|idx)(\.gz)? | cdx-\d+\.gz
    | .*\.(md|rst|cff|crc|md5|sha\d+|log|lock|py|sh|ipynb|ya?ml|toml|png|jpe?g|svg)""",
    re.IGNORECASE | re.VERBOSE,
)


class Listing(NamedTuple):
    """What one argument stands for."""

    site: str | None  # a host or a bucket; empty for this machine, and None where the names are final
    folder: str  # on that site, from its root
    files: list[InputFile]  # named relative to the folder


def is_data(name: str) -> bool:
    return not _NOT_DATA.fullmatch(name)


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name in ("__MACOSX", "__pycache__")


def is_output(run_json: bytes, folder: object) -> bool:
    """Whether a run wrote this run.json. If so, it must have finished."""
    try:
        run = json.loads(run_json)
    except ValueError:
        return False
    if not isinstance(run, dict) or "format_version" not in run:
        return False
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
    runs = [name.removesuffix("run.json") for name in matched if name.rpartition("/")[2] == "run.json"]
    for run in runs:
        if is_output(read(f"{run}run.json"), f"{folder}/{run}".rstrip("/")):
            matched = [name for name in matched if not name.startswith(run) or name.startswith(f"{run}data/")]
    return [name for name in matched if is_data(name.rpartition("/")[2])]


def _parents(name: str) -> Iterator[str]:
    while name := name.rpartition("/")[0]:
        yield name
