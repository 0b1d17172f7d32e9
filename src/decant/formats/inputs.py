"""Finding the input's files, and cutting each into pieces that can be read on their own."""

import glob
import os
import posixpath
import stat
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from operator import attrgetter
from pathlib import Path

from decant.errors import UsageError
from decant.formats.fetching import fetched_from
from decant.formats.files import END, InputFile, Piece, whole
from decant.formats.listing import FORMATS, MANIFESTS, WILDCARD, Listing, documents_among, is_data, is_hidden, is_output
from decant.formats.remote.addresses import public_address
from decant.formats.storage import expanded, location, protocol, real_paths

__all__ = ["END", "InputFile", "Piece", "find_inputs", "split"]


def find_inputs(inputs: Sequence[str | Path], *, cc_base: str | None = None) -> list[InputFile]:
    """The files that these files, folders, globs and addresses stand for, each once, sorted by name."""
    if not inputs:
        raise UsageError("No input was given. Name a file, a folder, a glob or an address.")
    listings = []
    for argument in dict.fromkeys(map(str, inputs)):
        listing = _list(argument, cc_base)
        if not listing.files:
            raise UsageError(f"Found no data files in '{public_address(argument)}'. Input is {FORMATS}.")
        listings.append(listing._replace(files=documents_among(listing.files)))
    return _each_once(sorted(_named(listings), key=attrgetter("name", "path")))


def split(file: InputFile, target_bytes: int) -> list[Piece]:
    """Pieces of about `target_bytes` that hold each record once. They depend on the file alone."""
    if file.size <= target_bytes or not file.size_known or not file.ranges:
        return [whole(file)]
    from decant.formats.readers import reader_of

    with file.open() as source:
        return reader_of(source).split(source, target_bytes)


def _list(argument: str, cc_base: str | None) -> Listing:
    if (scheme := protocol(argument)) in (None, "file"):
        try:
            return _list_local(str(location(argument)) if scheme else argument)
        except OSError as error:
            raise UsageError(f"Cannot read {error.filename}: {error.strerror}.") from error
    from decant.formats.remote import crawls, hub, stores, web

    address = f"{scheme}{argument[len(scheme or '') :]}"
    if scheme == "cc":
        return crawls.list_files(address, cc_base)
    return {"http": web, "https": web, "hf": hub}.get(scheme or "", stores).list_files(address)


def _named(listings: Sequence[Listing]) -> Iterator[InputFile]:
    """Names start at the common folder of a site's arguments, and with the site if there are several."""
    folders = defaultdict(list)
    for site, folder, _ in listings:
        if site is not None:
            folders[site].append(folder)
    roots = {site: posixpath.commonpath(on_site) for site, on_site in folders.items()}
    for site, folder, files in listings:
        start = "" if site is None else folder.removeprefix(roots[site]).strip("/")
        start = posixpath.join(site, start) if site and len(roots) > 1 else start
        yield from (replace(file, name=posixpath.join(start, file.name)) for file in files) if start else files


def _each_once(files: Sequence[InputFile]) -> list[InputFile]:
    distinct: dict[str, InputFile] = {}
    names: dict[str, InputFile] = {}
    real_path = real_paths()
    for file in files:
        identity = real_path(file.path) if file.size_known and not file.remote else file.path
        first = distinct.setdefault(identity, file)
        if first.address != file.address and not (file.version.startswith('"') and file.version == first.version):
            raise UsageError(
                f"Two addresses of {file.path} differ only in their query or credentials, which a run does not "
                "record. Name the file once or, if these are two files, download them under two names."
            )
        if first is file and (other := names.setdefault(file.name, file)) is not file:
            raise UsageError(f"{other.path} and {file.path} would both be named {file.name}. Give only one of them.")
    return list(distinct.values())


def _list_local(argument: str) -> Listing:
    path = Path(os.path.abspath(expanded(argument)))  # noqa: PTH100 (resolving links would rename files)
    if argument and path.is_dir():
        folder, files = path, list(_walk(path, "", {}))
    elif argument and path.exists():
        folder, files = path.parent, [_describe(path, path.name, {})]
    elif WILDCARD.search(argument):
        folder = next(parent for parent in path.parents if parent.is_dir() or not WILDCARD.search(str(parent)))
        matches = glob.glob(str(path.relative_to(folder)), root_dir=folder, recursive=True)  # noqa: PTH207
        origins = fetched_from(folder)
        files = [file for match in matches for file in _walk(folder / match, Path(match).as_posix(), origins)]
    else:
        raise UsageError(f"The input '{public_address(argument)}' does not exist.")
    return Listing("", folder.as_posix(), files)


def _walk(
    entry: Path | os.DirEntry[str], name: str, origins: Mapping[Path, str], ancestors: frozenset[Path] = frozenset()
) -> Iterator[InputFile]:
    """Directory entries take a fraction of the time of paths, which shows in a folder of many small files."""
    if not entry.is_dir():
        if is_data(entry.name):
            yield _describe(entry, name, origins)
    elif (real := (folder := Path(entry)).resolve()) not in ancestors:
        origins, ancestors = fetched_from(folder) or origins, ancestors | {real}
        children = {child.name: child for child in os.scandir(folder) if not is_hidden(child.name)}
        manifests = [folder / manifest for manifest in MANIFESTS if manifest in children]
        if any(path.is_file() and is_output(path.name, path.read_bytes(), folder) for path in manifests):
            children = {key: child for key, child in children.items() if key == "data"}
        for key, child in children.items():
            yield from _walk(child, f"{name}/{key}" if name else key, origins, ancestors)


def _describe(entry: Path | os.DirEntry[str], name: str, origins: Mapping[Path, str]) -> InputFile:
    path, status = os.fspath(entry), entry.stat()
    if not stat.S_ISREG(status.st_mode):
        raise UsageError(f"{path} is not a regular file. Input is read more than once, so save it to a file first.")
    origin = origins.get(Path(path), "") if origins else ""
    return InputFile(path, name, status.st_size, status.st_mtime_ns, origin=origin)
