"""Each language's limits and stop words, in the files of FineWeb-2: `rus_Cyrl.yml` and so on."""

import hashlib
import tarfile
import zlib
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Annotated

import numpy as np
import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from decant.errors import UsageError
from decant.formats.compiled import Arrays, compiled_arrays, once_per_file
from decant.formats.downloads import fetch, is_remote, locate
from decant.formats.storage import without_secrets
from decant.text.language_names import full_name

FINEWEB_2 = "https://github.com/huggingface/fineweb-2/archive/d0defb24f193bb9a5a11b8b14524a03c4858e1b6.tar.gz"
PUBLISHED = "published"  # the same, in a word
USUAL_MIN_SCORE = 0.65
MAX_FILE_BYTES = 64 << 10

_OPTION = "language.settings"
_SUFFIXES = (".yml", ".yaml")
_NOTHING = ("~", "null", "none", "off", ".nan", ".inf")

_Limit = Annotated[float | None, BeforeValidator(lambda value: None if str(value).lower() in _NOTHING else value)]
_File = Path | bytes

# Which metric and comparison each key of a file is the limit of.
LimitOf = tuple[str, str]
SINGLE_LIMITS: dict[str, LimitOf] = {
    "dup_line_frac": ("repeated_lines", ">"),
    "line_punct_thr": ("punctuated_lines", "<"),
    "new_line_ratio": ("newlines_per_word", ">"),
    "min_avg_word_length": ("mean_word_length", "<"),
    "max_avg_word_length": ("mean_word_length", ">"),
    "max_non_alpha_words_ratio": ("alphabetic_words", "<"),
}
NGRAM_LIMITS: dict[str, dict[int, LimitOf]] = {
    "top_n_grams": {n: (f"top_{n}gram_chars", ">") for n in range(2, 5)},
    "dup_n_grams": {n: (f"repeated_{n}gram_chars", ">") for n in range(5, 11)},
}
ALL_LIMITS = (*SINGLE_LIMITS.values(), *(rule for rules in NGRAM_LIMITS.values() for rule in rules.values()))


class LanguageSettings(BaseModel):
    """A limit of None switches its rule off."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    language_score: float = Field(USUAL_MIN_SCORE, ge=0, le=1)
    dup_line_frac: _Limit
    top_n_grams: list[tuple[Annotated[int, Field(ge=2, le=4)], _Limit]]
    dup_n_grams: list[tuple[Annotated[int, Field(ge=5, le=10)], _Limit]]
    line_punct_thr: _Limit
    new_line_ratio: _Limit
    min_avg_word_length: _Limit
    max_avg_word_length: _Limit
    max_non_alpha_words_ratio: _Limit  # despite its name, the least share of words with a letter
    stopwords: tuple[str, ...] = Field(min_length=2)

    def limits(self) -> dict[LimitOf, float | None]:
        """By metric and comparison. As in datatrove, a 0 switches two of them off."""
        limits = {rule: getattr(self, key) for key, rule in SINGLE_LIMITS.items()}
        limits |= {rule: limits[rule] or None for rule in (("repeated_lines", ">"), ("mean_word_length", ">"))}
        return limits | {rules[n]: limit for key, rules in NGRAM_LIMITS.items() for n, limit in getattr(self, key)}


class SettingsFiles:
    """The files of some folders, archives and single files. The first that has a language wins."""

    def __init__(self, sources: Sequence[str], *, download: bool = False) -> None:
        self._sources = [FINEWEB_2 if source == PUBLISHED else source for source in sources]
        self._files: dict[str, _File] = {}
        for source in reversed(self._sources):
            path = fetch(source, _OPTION) if download else locate(source, _OPTION)
            self._files |= _files_in(path / "configs" if (path / "configs").is_dir() else path, is_remote(source))
        self.languages = self._files.keys()

    def get(self, language: str) -> LanguageSettings | None:
        if language not in self._files:
            return None
        file = self._files[language]
        return _parsed(self._content(language), str(file) if isinstance(file, Path) else f"{language}.yml")

    def provenance(self, languages: Iterable[str]) -> dict[str, str]:
        """Checks these languages' files. The digest is of what they say, so other languages may be added."""
        said = [(name, settings.model_dump_json()) for name in sorted(languages) if (settings := self.get(name))]
        digest = hashlib.sha256(repr(said).encode()).hexdigest()
        return {"source": ", ".join(map(without_secrets, self._sources)), "sha256": digest}

    def _content(self, language: str) -> bytes:
        if isinstance(file := self._files[language], bytes):
            return file
        with file.open("rb") as opened:
            return opened.read(MAX_FILE_BYTES + 1)


def _files_in(path: Path, downloaded: bool) -> Mapping[str, _File]:
    if path.is_dir():
        files = _in_folder(path)
    elif path.suffix.lower() in _SUFFIXES:
        # A download's name starts with a hash.
        files = _by_language({path.name.partition("-")[2] if downloaded else path.name: path})
    else:
        files = _in_archive(path)
    if not files:
        raise UsageError(f"{_OPTION}: {path} holds no file that is named for a language, such as rus_Cyrl.yml.")
    return files


@once_per_file
def _in_folder(folder: Path) -> Mapping[str, _File]:
    return _by_language({path.name: path for path in sorted(folder.iterdir())})


@once_per_file
def _in_archive(path: Path) -> Mapping[str, _File]:
    arrays = compiled_arrays("language-settings-1", [path], lambda: _unpacked(path))
    return _by_language(dict(zip(arrays["files"].tolist(), arrays["contents"].tolist(), strict=True)))


def _unpacked(path: Path) -> Arrays:
    files = {}
    try:
        with tarfile.open(path) as archive:
            for member in archive:
                name = PurePosixPath(member.name)
                wanted = member.isfile() and (name.parent.name == "configs" or len(name.parts) <= 2)
                if wanted and name.suffix.lower() in _SUFFIXES and (file := archive.extractfile(member)):
                    files[name.name] = file.read(MAX_FILE_BYTES + 1)
    except (tarfile.TarError, zlib.error, EOFError, OSError):
        raise UsageError(f"{_OPTION}: {path} is neither a folder, a .yml file nor a whole tar archive.") from None
    return {"files": np.array(list(files), str), "contents": np.array(list(files.values()), bytes)}


def _by_language(files: Mapping[str, _File]) -> dict[str, _File]:
    found: dict[str, _File] = {}
    for name, file in files.items():
        path = PurePosixPath(name)
        if path.suffix.lower() in _SUFFIXES and (language := full_name(path.stem)):
            if language in found:
                raise UsageError(f"{_OPTION}: {name} is the second file for {language} in one place. Remove one.")
            found[language] = file
    return found


@lru_cache(maxsize=1 << 12)
def _parsed(content: bytes, name: str) -> LanguageSettings:
    if len(content) > MAX_FILE_BYTES:
        raise UsageError(f"{name} is over {MAX_FILE_BYTES >> 10} KiB, so it is no file of a language's settings.")
    try:
        # Every value is read as text, so that the stop words `no` and `on` stay words.
        settings = LanguageSettings.model_validate(written := yaml.load(content, yaml.BaseLoader))
    except (yaml.YAMLError, RecursionError) as error:
        raise UsageError(f"{name} is not valid YAML: {error}") from None
    except ValidationError as error:
        first = error.errors()[0]
        if not first["loc"]:
            raise UsageError(f"{name} must have lines of 'key: value', as `decant calibrate` writes them.") from None
        raise UsageError(f"{name}, {first['loc'][0]}: {first['msg']}.") from None
    # The one key that may be left out, so that nothing else would notice it misspelt.
    if "language_score" not in written and (near := get_close_matches("language_score", list(written), 1, 0.8)):
        raise UsageError(f"{name} has the unknown key '{near[0]}'. Did you mean 'language_score'?")
    return settings
