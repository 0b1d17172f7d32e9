"""Models and lists: a local path, or an `http(s)://` or `hf://owner/repo/file` address fetched once into the cache.

`option` is always the setting that holds the source, such as "language.model" or "--tokenizer", for errors to name.
"""

import re
import shutil
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import Path, PurePath, PurePosixPath
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import BeforeValidator
from xxhash import xxh3_64_hexdigest

from decant.cache import cache_folder
from decant.errors import DecantError, UsageError
from decant.formats.atomic import committed
from decant.formats.retries import FEW_TRIES, Fault, is_web_page, patiently
from decant.formats.storage import expanded, file_hash, without_secrets

# The type of an option that holds a source, for which Python callers may pass a Path.
Source = Annotated[str, BeforeValidator(lambda value: str(value) if isinstance(value, PurePath) else value)]

HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
HUB = "hf://"
_TIMEOUT_SECONDS = (10, 60)  # to connect, and between two reads


def is_remote(source: str) -> bool:
    return source.lower().startswith(("http://", "https://", HUB))


def locate(source: str, option: str) -> Path:
    """Where the file or folder is on this machine. Never downloads, so workers use this one."""
    path = _cached_path(source) if is_remote(source) else expanded(source)
    if source and path.exists():
        return path
    if is_remote(source):
        raise DecantError(f"{without_secrets(source)} has not been downloaded to this machine. {_ways_out(option)}")
    raise UsageError(f"{option}: '{source}' does not exist.")


def fetch(
    source: str, option: str, *, digest: str | None = None, check: Callable[[Path], object] | None = None
) -> Path:
    """Like `locate`, but an address that is not in the cache yet is downloaded.

    A download is kept only if it is no web page, matches `digest` ("sha256:..." or "md5:...") and
    `check` raises no DecantError on it.
    """
    if is_remote(source) and not (path := _cached_path(source)).exists():
        from filelock import FileLock

        with FileLock(path.with_name(f".{path.name}.lock")):
            if not path.exists():
                _download_patiently(source, path, option, digest, check)
    return locate(source, option)


def provenance(source: str, *files: Path) -> dict[str, str]:
    """The record of a model or list in run.json, with a digest for each of its files."""
    return {"source": without_secrets(source), "sha256": " ".join(map(sha256, files))}


def file_identity(path: Path) -> str:
    """Differs once the file has been written to or replaced."""
    status = path.stat()
    return repr((path.absolute(), status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


def sha256(path: Path) -> str:
    """A file's digest, remembered until the file changes."""
    memo = cache_folder("digests") / xxh3_64_hexdigest(file_identity(path).encode())
    if memo.exists() and len(remembered := memo.read_text()) == 64:
        return remembered
    digest = file_hash(path, "sha256")
    # A file written a moment ago could change again within the same tick of the file system's clock.
    if time.time() - path.stat().st_ctime > 2:
        with suppress(OSError):  # a read-only cache only costs time
            memo.write_text(digest)
    return digest


def _cached_path(source: str) -> Path:
    name = PurePosixPath(urlsplit(source).path).name[-100:]
    return cache_folder("downloads") / f"{xxh3_64_hexdigest(source.encode())}-{name}"


def _download_patiently(
    source: str, path: Path, option: str, digest: str | None, check: Callable[[Path], object] | None
) -> None:
    shown, attempts = without_secrets(source), count()
    print(f"Downloading {shown}. This happens once.", file=sys.stderr)

    def attempt() -> None:
        with committed(path) as partial:
            _download(source, partial, afresh=next(attempts) > 0)
            _verify(partial, digest, check)

    try:
        patiently(f"download {shown}", attempt, tries=FEW_TRIES)
    except DecantError as error:
        raise DecantError(f"{error}\n{_ways_out(option)}") from None


def _download(source: str, target: Path, *, afresh: bool) -> None:
    if source.startswith(HUB):
        from huggingface_hub import hf_hub_download

        kind = "dataset" if source.startswith(f"{HUB}datasets/") else "model"
        if len(parts := source.removeprefix(HUB).removeprefix("datasets/").split("/", 2)) < 3:
            raise ValueError(f"a hub address has the form {HUB}owner/repo/file")
        shutil.copyfile(hf_hub_download("/".join(parts[:2]), parts[2], repo_type=kind, force_download=afresh), target)
    else:
        from pooch import HTTPDownloader

        HTTPDownloader(chunk_size=1 << 20, timeout=_TIMEOUT_SECONDS)(source, str(target), None)


def _verify(path: Path, digest: str | None, check: Callable[[Path], object] | None) -> None:
    with path.open("rb") as file:
        head = file.read(1024).strip()
    if not head or is_web_page(head):
        raise Fault(f"the server sent {'a web page' if head else 'nothing'} in place of the file")
    if digest:
        algorithm, expected = digest.split(":")
        if (found := file_hash(path, algorithm)) != expected:
            raise Fault(f"its {algorithm} is {found}, not {expected}")
    if check:
        try:
            check(path)
        except DecantError as error:
            raise Fault(str(error).replace(str(path), "what the server sent").rstrip(".")) from error


def _ways_out(option: str) -> str:
    if option.startswith("--"):
        return f"Check the name, or give a local copy with {option} PATH."
    return (
        f"Give a local copy with --set {option}=PATH, or run `decant fetch` on a connected machine and bring its cache "
        f"({cache_folder()}) here. --embedded needs no download but the tokenizer."
    )
