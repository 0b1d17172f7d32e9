"""Data sets on the Hugging Face hub: hf://datasets/OWNER/NAME[@REVISION][/CONFIGURATION[/SPLIT] or /PATH]."""

import posixpath
import re
from contextlib import AbstractContextManager
from functools import partial
from typing import Any
from urllib.parse import unquote

from decant.errors import UsageError, unknown_name
from decant.formats.files import END, InputFile
from decant.formats.listing import WILDCARD, Listing, glob_test, is_data, is_hidden, select, split_glob
from decant.formats.remote import web
from decant.formats.remote.addresses import public_address
from decant.formats.remote.answers import Answer
from decant.formats.retries import RefusedError, patiently

_ADDRESS = re.compile(
    r"""hf://datasets/ (?P<repo>[\w.-]+/[\w.-]+)
    (?:@(?P<revision>refs/convert/\w+ | refs/pr/\d+ | [^/]+))?
    (?:/(?P<rest>.*))?""",
    re.VERBOSE | re.DOTALL,
)


def list_files(address: str) -> Listing:
    if not (parts := _ADDRESS.fullmatch(address)) or public_address(address) != address:
        raise UsageError(
            "A data set on the hub is named hf://datasets/OWNER/NAME, then perhaps @REVISION, and then perhaps "
            "/CONFIGURATION or /PATH. A token goes in HF_TOKEN."
        )
    dataset = _Dataset(parts["repo"], unquote(parts["revision"] or "main"))
    files = [
        InputFile(f"{dataset.root}/{name}", name, size) for name, size in dataset.find(parts["rest"] or "").items()
    ]
    return Listing("hf", dataset.root.removeprefix("hf:/"), files)


def request(address: str, start: int, stop: int) -> AbstractContextManager[Answer]:
    """Each worker finds the token for itself, so no task carries it."""
    from huggingface_hub import hf_hub_url
    from huggingface_hub.utils import build_hf_headers

    repo, _, pinned = address.removeprefix("hf://datasets/").partition("@")
    commit, _, name = pinned.partition("/")
    return web.request(hf_hub_url(repo, name, repo_type="dataset", revision=commit), start, stop, build_hf_headers())


class _Dataset:
    """One commit of a data set. Files come as their sizes by name."""

    def __init__(self, repo: str, revision: str) -> None:
        from huggingface_hub import HfApi

        self._api, self._repo = HfApi(), repo
        ask = partial(self._api.dataset_info, repo, revision=revision, expand=["sha", "cardData"], timeout=60)
        try:
            info = patiently(f"read hf://datasets/{repo}@{revision}", ask)
        except RefusedError as error:
            raise UsageError(f"{error} Check the name and revision. A private or gated set needs HF_TOKEN.") from None
        self._commit = info.sha
        self._configs = {
            str(config.get("config_name", "default")): config
            for config in _as_list(getattr(info.card_data, "configs", None))
            if isinstance(config, dict)
        }
        self._trees: dict[tuple[str, bool], dict[str, int]] = {}
        self.root = f"hf://datasets/{repo}@{info.sha}"

    def find(self, rest: str) -> dict[str, int]:
        if not rest and self._configs:
            return self._in_config(self._default_config())
        if rest in self._configs:
            return self._in_config(rest)
        config, _, split = rest.rpartition("/")
        if config in self._configs and split in _splits(self._configs[config]):
            return self._in_config(config, split)
        if not (files := self._at_path(rest.strip("/"))) and self._configs and not WILDCARD.search(rest):
            raise unknown_name("configuration or path", rest, self._configs)
        return files

    def _default_config(self) -> str:
        marked = [name for name, config in self._configs.items() if config.get("default")]
        if names := marked or [name for name in self._configs if name == "default" or len(self._configs) == 1]:
            return names[0]
        raise UsageError(
            f"{self._repo} has several configurations. Name one, as in hf://datasets/{self._repo}/"
            f"{next(iter(self._configs))}. Known: {', '.join(self._configs)}."
        )

    def _in_config(self, name: str, split: str | None = None) -> dict[str, int]:
        splits, base = _splits(self._configs[name]), self._configs[name].get("data_dir") or ""
        if not splits:
            return self._at_path(posixpath.normpath(f"/{base}").strip("/"))
        files = {}
        for pattern in splits[split] if split else [pattern for patterns in splits.values() for pattern in patterns]:
            if "://" in pattern:
                raise UsageError(f"The configuration {name} of {self._repo} has files outside the data set.")
            folder, rest = split_glob(posixpath.normpath(posixpath.join("/", base, pattern)).strip("/"))
            matches = glob_test(rest)
            for file, size in self._tree(folder, deep="/" in rest or "**" in rest).items():
                parts = file.split("/")
                if matches(file) and (file == rest or (is_data(parts[-1]) and not any(map(is_hidden, parts)))):
                    files[posixpath.join(folder, file)] = size
        return files

    def _at_path(self, path: str) -> dict[str, int]:
        folder, pattern = split_glob(path)
        if not WILDCARD.search(pattern):
            if pattern in (siblings := self._tree(folder, deep=False)):
                return {path: siblings[pattern]}
            folder, pattern = path, ""
        tree, address = self._tree(folder, deep=True), posixpath.join(self.root, folder).rstrip("/")
        names = select(tree, pattern, address, lambda name: _read(f"{address}/{name}"))
        return {posixpath.join(folder, name): tree[name] for name in names}

    def _tree(self, folder: str, *, deep: bool) -> dict[str, int]:
        """Named relative to the folder."""
        from huggingface_hub.errors import EntryNotFoundError

        def listed() -> dict[str, int]:
            entries = self._api.list_repo_tree(
                self._repo, folder, recursive=deep, revision=self._commit, repo_type="dataset"
            )
            try:
                return {
                    entry.path.removeprefix(f"{folder}/"): entry.size for entry in entries if hasattr(entry, "size")
                }
            except EntryNotFoundError:
                return {}

        if (folder, deep) not in self._trees:
            self._trees[folder, deep] = patiently(f"list {self.root}/{folder}", listed)
        return self._trees[folder, deep]


def _read(address: str) -> bytes:
    def attempt() -> bytes:
        with request(address, 0, END) as answer:
            return b"".join(answer.blocks())

    return patiently(f"read {address}", attempt)


def _splits(config: dict[str, Any]) -> dict[str, list[str]]:
    """The patterns of each split, from any of the forms that `data_files` takes."""
    given = config.get("data_files")
    entries = [{"split": k, "path": v} for k, v in given.items()] if isinstance(given, dict) else _as_list(given)
    splits: dict[str, list[str]] = {}
    for entry in entries:
        split, paths = (entry.get("split", "train"), entry.get("path")) if isinstance(entry, dict) else ("train", entry)
        splits.setdefault(str(split), []).extend(map(str, _as_list(paths)))
    return splits


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []
