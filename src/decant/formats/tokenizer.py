"""Encoding with a tokenizer.json on one thread: by gigatoken where it reads the file, else by `tokenizers`."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from decant.errors import UsageError
from decant.formats.compiled import Arrays, compiled_arrays, once_per_file
from decant.formats.downloads import HUB, HUB_NAME, is_remote, sha256
from decant.formats.storage import expanded
from decant.formats.tokenizer_json import respell, token_ids, without_digits_step
from decant.text.column import Column

GPT2 = "openai-community/gpt2"
FILE_NAME = "tokenizer.json"
# gigatoken remembers every distinct word that it has met, so it is started afresh this often.
_TOKENS_PER_ENCODER = 8_000_000
_TEXTS_AT_ONCE = 512
_PADDED_BYTES = 400  # texts up to this size are quicker as rows of one matrix than as an array each
# gigatoken passes over a few rare settings in silence. These texts show them.
_PROBES = (
    *(b"Hello", b"'thing 'the\n", b"In  2024   5 x1\n\n7. <a>, [b]?!", b"!\0!\x04!", "  ²½\u00a0\u200b".encode()),
    " It's 12345,67 O'CLOCK!\n\n\n\tx  =  a_b(c);\r\n      e\u0301 ﬁ Ａ река 河水 😀 ".encode(),
)


class Encoded(NamedTuple):
    ids: np.ndarray  # uint32, one text's after another's
    counts: np.ndarray  # for each text

    @classmethod
    def of(cls, texts: Iterable[np.ndarray]) -> "Encoded":
        texts = list(texts)
        return cls(np.concatenate(texts), np.fromiter(map(len, texts), np.int64))

    def split(self) -> list[np.ndarray]:
        return np.split(self.ids, self.counts.cumsum()[:-1])


Encoder = Callable[[Sequence[bytes]], Encoded]


class Tokenizer:
    """Adds no special token, and reads one that is spelt out in a text as ordinary text.

    An added token with the id `end_token` counts as special, even if the file does not mark it so.
    """

    def __init__(self, path: Path, end_token: int | None = None) -> None:
        self._arrays = compiled_arrays(f"tokenizer-5-{end_token}", [path], lambda: _convert(path, end_token))
        self.by_gigatoken = "gigatoken" in self._arrays
        self.vocabulary_size = int(self._arrays["size"][0])  # the greatest id, plus one
        self.special: dict[str, int] = json.loads(self._arrays["special"].tobytes())
        self._gigatoken: Encoder | None = None
        self._encoded = 0

    def encode(self, texts: Column) -> Iterator[Encoded]:
        """A group of texts at a time. A null has no ids."""
        texts = texts.cast(pa.large_binary()).fill_null(b"")
        groups = (texts[start : start + _TEXTS_AT_ONCE].to_pylist() for start in range(0, len(texts), _TEXTS_AT_ONCE))
        return map(self._encode_group, groups)

    def _encode_group(self, texts: list[bytes]) -> Encoded:
        if not self.by_gigatoken:
            return self._library(texts)
        if self._gigatoken is None:
            self._gigatoken, self._encoded = _gigatoken_encoder(self._arrays["gigatoken"]), 0
        found = self._gigatoken(texts)
        self._encoded += len(found.ids)
        if self._encoded >= _TOKENS_PER_ENCODER:
            self._gigatoken = None
        if not self._has_gaps or found.ids.max(initial=0) < self.vocabulary_size:
            return found
        return Encoded.of(
            ids if ids.max(initial=0) < self.vocabulary_size else self._library([text]).ids
            for text, ids in zip(texts, found.split(), strict=True)
        )

    @cached_property
    def _library(self) -> Encoder:
        return _library_encoder(self._arrays["library"])

    @cached_property
    def _has_gaps(self) -> bool:
        """Whether gigatoken was given a rewritten file, and marks what that does not cover."""
        return not np.array_equal(self._arrays["gigatoken"], self._arrays["library"])


def tokenizer_source(name: str) -> str:
    """The path or address of the tokenizer.json that a hub name, a folder or a file stands for."""
    path = expanded(name)
    if name == "gpt2" and not path.exists():
        name = GPT2
    if is_remote(name) or path.is_file() or name.endswith(".json"):
        return name
    if HUB_NAME.fullmatch(name) and not (path / FILE_NAME).exists():
        return f"{HUB}{name}/{FILE_NAME}"
    if not path.exists():
        raise UsageError(f"The tokenizer '{name}' is neither a path nor a hub name of the form owner/repo.")
    return str(path / FILE_NAME)


@once_per_file
def open_tokenizer(path: Path) -> Tokenizer:
    return Tokenizer(path)


def _convert(path: Path, end_token: int | None) -> Arrays:
    try:
        settings = json.loads(path.read_bytes())
        size = max(token_ids(settings).values()) + 1
        added = settings.get("added_tokens") or []
        special = {token["content"]: token["id"] for token in added if token["special"] or token["id"] == end_token}
        respell(settings, {token: f"{sha256(path)}x{number}x" for token, number in special.items() if len(token) > 1})
        settings |= {"truncation": None, "padding": None, "post_processor": None}
        expected = _library_encoder(_as_array(settings))(_PROBES).split()
    except Exception as error:  # before 1.0, `tokenizers` raises no narrower class
        raise UsageError(f"{path} is not a {FILE_NAME}: {error}") from None
    arrays = {"library": _as_array(settings), "size": np.array([size]), "special": _as_array(special)}
    with suppress(ValueError, RuntimeError):
        definition = _as_array(without_digits_step(settings, size))
        found = zip(_gigatoken_encoder(definition)(_PROBES).split(), expected, strict=True)
        if all(ids.max(initial=0) >= size or np.array_equal(ids, right) for ids, right in found):
            arrays["gigatoken"] = definition
    return arrays


def _as_array(value: object) -> np.ndarray:
    return np.frombuffer(json.dumps(value, ensure_ascii=False).encode(), np.uint8)


def _gigatoken_encoder(definition: np.ndarray) -> Encoder:
    import gigatoken

    tokenizer = gigatoken.Tokenizer.from_json(definition.tobytes())

    def encode(texts: Sequence[bytes]) -> Encoded:
        if max(map(len, texts)) > _PADDED_BYTES:
            return Encoded.of(map(tokenizer.backend.encode, texts))
        rows, counts = tokenizer.encode_batch_padded(list(texts), 0, parallel=False)
        return Encoded(rows[np.arange(rows.shape[1]) < counts[:, None]], counts)

    return encode


def _library_encoder(definition: np.ndarray) -> Encoder:
    import tokenizers

    tokenizer: Any = tokenizers.Tokenizer.from_str(definition.tobytes().decode())
    # transformers still needs a release before 1.0, so both interfaces are served.
    if hasattr(tokenizer, "compile"):
        tokenizers.set_max_threads(1)
        tokenizer = tokenizer.compile()
    return lambda texts: Encoded.of(np.array(tokenizer.encode(text.decode()).ids, np.uint32) for text in texts)
