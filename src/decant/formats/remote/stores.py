"""Files, folders and globs on S3 and on any other fsspec storage."""

import io
import posixpath
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import partial
from typing import Any

from decant.errors import UsageError
from decant.formats.files import END, InputFile
from decant.formats.listing import WILDCARD, Listing, select, split_glob
from decant.formats.remote.addresses import public_address, site_of, split_query
from decant.formats.remote.answers import Answer
from decant.formats.retries import patiently
from decant.formats.storage import location, protocol

_VERSION_KEYS = ("ETag", "etag", "generation", "mtime", "last_modified", "modify", "created")


def is_s3(address: str) -> bool:
    return protocol(address) in ("s3", "s3a")


def list_files(address: str) -> Listing:
    site, (path, query) = site_of(address), split_query(address)
    if is_s3(address) and public_address(address) != address:
        raise UsageError(
            f"Cannot read {public_address(address)}: an S3 address takes no credentials and no query. "
            "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE."
        )
    folder, found = patiently(f"list {public_address(address)}", partial(_find, path.rstrip("/"), query))
    shown = public_address(folder)
    files = [
        InputFile(f"{shown}/{name}", name, info["size"], version=_version(info), address=f"{folder}/{name}{query}")
        for name, info in found.items()
    ]
    return Listing(site, posixpath.normpath("/" + shown.partition("://")[2]), files)


def has_changed(file: InputFile) -> bool:
    def look() -> bool:
        storage, path = _open(file.address)
        storage.invalidate_cache()
        info = storage.info(path)
        return info["size"] != file.size or _version(info) not in (file.version, "")

    return patiently(f"read {file.path}", look, planning=False)


@contextmanager
def request(address: str, start: int, stop: int) -> Iterator[Answer]:
    if is_s3(address):
        yield from _request_s3(address, start, stop)
        return
    with location(address).open("rb") as file:
        file.seek(0, io.SEEK_END)
        size = file.tell()
        file.seek(min(start, size))
        yield Answer(file.read, size)


def _request_s3(address: str, start: int, stop: int) -> Iterator[Answer]:
    """One GET, read as it comes. The files of s3fs make a request for each block."""
    from fsspec.asyn import sync

    storage = _without_retries(_open(address)[0])
    bucket, _, key = address.partition("://")[2].partition("/")
    try:
        span = f"bytes={start}-{'' if stop == END else stop - 1}"
        answer = storage.call_s3("get_object", Bucket=bucket, Key=key, Range=span, **storage.req_kw)
    except OSError as error:
        if getattr(error.__cause__, "response", {}).get("Error", {}).get("Code") != "InvalidRange":
            raise
        yield Answer(lambda _: b"", start)
        return
    body, span = answer["Body"], answer.get("ContentRange")
    size = int(span.rpartition("/")[2]) if span else answer.get("ContentLength")
    try:
        yield Answer(partial(sync, storage.loop, body.read), size, _version(answer), ranged=bool(span))
    finally:
        storage.loop.call_soon_threadsafe(body.close)


def _without_retries(storage: Any) -> Any:
    """s3fs and botocore would each retry, several times a second. fsspec keeps the instance."""
    options = storage.storage_options
    single = type(storage)(
        **options | {"config_kwargs": storage.config_kwargs | {"retries": {"total_max_attempts": 1}}}
    )
    single.retries = 1
    return single


def _open(address: str) -> tuple[Any, str]:
    path: Any = location(address)
    return path.fs, path.path.rstrip("/")


def _find(address: str, query: str) -> tuple[str, dict[str, dict[str, Any]]]:
    """The folder that an argument starts from, and the files by name."""
    storage, path = _open(address + query)
    storage.invalidate_cache()
    info = None
    with suppress(FileNotFoundError):
        info = storage.info(path)
    if info and info["type"] != "directory":
        folder, _, name = address.rpartition("/")
        return folder, {name: info}
    folder, pattern = (address, "") if info else split_glob(address)
    if not info and not WILDCARD.search(pattern):
        raise UsageError(f"The input '{public_address(address)}' does not exist.")
    if "://" not in folder:
        raise UsageError(f"Cannot list {public_address(address)}: a wildcard must come after the bucket or host.")
    root = _open(folder + query)[1]
    # S3 can leave out what does not start like the pattern.
    narrowed = {"prefix": WILDCARD.split(pattern)[0]} if is_s3(address) else {}
    listed = storage.find(root, detail=True, **narrowed)
    found = {name.removeprefix(f"{root}/"): info for name, info in listed.items()}
    names = select(found, pattern, public_address(folder), lambda name: storage.cat_file(f"{root}/{name}"))
    return folder, {name: found[name] for name in names}


def _version(info: dict[str, Any]) -> str:
    value = next((info[key] for key in _VERSION_KEYS if info.get(key)), "")
    return str(value.timestamp() if isinstance(value, datetime) else value).strip('"')
