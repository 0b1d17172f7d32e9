"""Finding the input's files, and cutting each into pieces that can be read on their own."""

import glob
import json
import os
import re
import stat
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from decant.errors import DecantError, UsageError

END = sys.maxsize  # where a piece stops that runs to the end of its file

_ADDRESS = re.compile(r"[a-z][a-z0-9+]+://", re.IGNORECASE)
_WILDCARD = re.compile(r"[*?[]")
# What is known to lie beside data. Any other file is read or refused, so that no data is passed over in silence.
_NOT_DATA = re.compile(
    r"""(readme|licen[cs]e|notice|changelog|citation|(md5|sha\d+)sums?|checksums?)(\.txt)?
    | (run|state|dataset_infos?|dataset_dict|datapackage(-digest)?)\.json
    | _success | _(common_)?metadata | _(started|committed)_\d+ | thumbs\.db | desktop\.ini
    | .*\.(paths|cdxj?|idx)(\.gz)? | cdx-\d+\.gz
    | .*\.(md|rst|cff|crc|md5|sha\d+|log|lock|py|sh|ipynb|ya?ml|toml|png|jpe?g|svg)""",
    re.IGNORECASE | re.VERBOSE,
)


@dataclass(frozen=True)
class InputFile:
    path: str  # absolute, or an address without its credentials
    name: str  # with forward slashes, relative to the input's root
    size: int
    modified: int = 0  # nanoseconds, of a local file
    size_known: bool = True  # if not, `size` is a typical one, for planning and progress only

    def public(self) -> dict[str, str | int]:
        """What run.json records and a resumed run compares."""
        return {"path": self.path, "name": self.name, "size": self.size, "modified": self.modified}

    def check_unchanged(self) -> None:
        now = Path(self.path).stat()
        if (now.st_size, now.st_mtime_ns) != (self.size, self.modified):
            raise DecantError(f"{self.path} changed during the run. Once it is complete, run again with --overwrite.")

    def open(self) -> BinaryIO:
        """The one place where input is opened."""
        try:
            return Path(self.path).open("rb")
        except OSError as error:
            raise UsageError(f"Cannot read {self.path}: {error.strerror}.") from error


@dataclass(frozen=True)
class Piece:
    """Rows of a Parquet file, or stored bytes of any other, from `start` to before `stop`."""

    file: InputFile
    start: int
    stop: int
    size: int  # stored bytes, roughly


def find_inputs(inputs: Sequence[str | Path], *, cc_base: str | None = None) -> list[InputFile]:
    """The files that these files, folders and globs stand for, each once, sorted by name."""
    if not inputs:
        raise UsageError("No input was given. Name a file, a folder or a glob.")
    try:
        found = [_expand(os.fspath(argument)) for argument in inputs]
        root = os.path.commonpath([folder for folder, _ in found])
        named = {path.relative_to(root).as_posix(): path for _, paths in found for path in paths}
        files: dict[Path, InputFile] = {}
        for name, path in sorted(named.items()):
            files.setdefault(path.resolve(), _describe(path, name))
    except OSError as error:
        raise UsageError(f"Cannot read {error.filename}: {error.strerror}.") from error
    return list(files.values())


def split(file: InputFile, target_bytes: int) -> list[Piece]:
    """Pieces of about `target_bytes` that hold each record once. They depend on the file alone."""
    if file.size <= target_bytes or not file.size_known:
        return [Piece(file, 0, END, file.size)]
    from decant.formats.reading import reader_of

    return reader_of(file).split(file, target_bytes)


def byte_pieces(file: InputFile, cuts: Sequence[int]) -> list[Piece]:
    return [Piece(file, start, stop, stop - start) for start, stop in zip([0, *cuts], [*cuts, file.size], strict=True)]


def _expand(argument: str) -> tuple[Path, list[Path]]:
    """The folder that an argument starts from, and its files."""
    if _ADDRESS.match(argument):
        raise UsageError(f"Cannot read {argument}: input must be local. Download the files and name their folder.")
    path = Path(os.path.abspath(Path(argument).expanduser()))  # noqa: PTH100 (resolving links would rename files)
    if argument and path.is_dir():
        folder, paths = path, list(_walk(path))
    elif argument and path.exists():
        folder, paths = path.parent, [path]
    elif _WILDCARD.search(argument):
        folder = next(parent for parent in path.parents if parent.is_dir() or not _WILDCARD.search(str(parent)))
        matches = glob.glob(str(path.relative_to(folder)), root_dir=folder, recursive=True)  # noqa: PTH207
        paths = [file for match in matches for file in _walk(folder / match)]
    else:
        raise UsageError(f"The input '{argument}' does not exist.")
    if not paths:
        raise UsageError(f"Found no data files in '{argument}'. Decant reads WARC, WET, Parquet and JSONL.")
    return folder, paths


def _walk(path: Path, ancestors: frozenset[Path] = frozenset()) -> Iterator[Path]:
    if not path.is_dir():
        if not _NOT_DATA.fullmatch(path.name):
            yield path
    elif (real := path.resolve()) not in ancestors:
        for child in path.glob("data") if _is_output(path) else path.iterdir():
            if not child.name.startswith(".") and child.name not in ("__MACOSX", "__pycache__"):
                yield from _walk(child, ancestors | {real})


def _is_output(folder: Path) -> bool:
    try:
        run = json.loads((folder / "run.json").read_bytes())
    except (OSError, ValueError):
        return False
    if not isinstance(run, dict) or "format_version" not in run:
        return False
    if not run.get("complete"):
        raise UsageError(f"{folder} holds a run that has not finished. Repeat its command to finish it.")
    return True


def _describe(path: Path, name: str) -> InputFile:
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise UsageError(f"{path} is not a regular file. Input is read more than once, so save it to a file first.")
    return InputFile(str(path), name, status.st_size, status.st_mtime_ns)
