"""Texts to tokens, each with its end token."""

import json
import threading
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa

from decant.errors import DecantError, UsageError
from decant.formats.downloads import fetch, sha256
from decant.formats.token_files import TokenFormat
from decant.formats.tokenizer import Tokenizer, open_tokenizer, tokenizer_source
from decant.formats.tokenizer_json import token_ids

USUAL_END_TOKENS = ("<|endoftext|>", "<|end_of_text|>", "<｜end▁of▁sentence｜>", "</s>", "<eos>", "[EOS]", "[SEP]")
_TOKENS_SHOWN = 8


@dataclass(frozen=True, kw_only=True)
class Encoding:
    """It is pickled to reach the workers, each of which opens the tokenizer for itself."""

    name: str  # as the user gave it
    sha256: str
    vocabulary_size: int
    end_token: int
    end_first: bool
    dtype: np.dtype

    @classmethod
    def prepare(cls, name: str, end_token: str | int | None, layout: TokenFormat) -> Self:
        path = _fetch(name)
        tokenizer = open_tokenizer(path)
        return cls(
            name=name,
            sha256=sha256(path),
            vocabulary_size=tokenizer.vocabulary_size,
            end_token=_usual_end(name, tokenizer.special) if end_token is None else _named_end(name, path, end_token),
            end_first=layout.end_first,
            dtype=layout.dtype(tokenizer.vocabulary_size),
        )

    def encode(self, texts: pa.ChunkedArray) -> pa.Array:
        """Each text's tokens as bytes, which Arrow moves faster than lists. It takes one text or more, and no null."""
        groups, counts = zip(*_opened(self, threading.get_ident()).encode(texts), strict=True)
        offsets = np.concatenate([[0], *counts]).cumsum()
        ids = np.concatenate(groups, dtype=self.dtype, casting="unsafe")
        ids = np.insert(ids, offsets[:-1] if self.end_first else offsets[1:], self.end_token)
        offsets = (offsets + np.arange(len(offsets))) * self.dtype.itemsize
        return pa.Array.from_buffers(pa.large_binary(), len(texts), [None, pa.py_buffer(offsets), pa.py_buffer(ids)])


@lru_cache(maxsize=2)
def _opened(encoding: Encoding, _thread: int) -> Tokenizer:
    """A node with a cache of its own must end up with the very tokenizer that the driver has."""
    path = _fetch(encoding.name)
    if sha256(path) != encoding.sha256:
        raise DecantError(f"The tokenizer {encoding.name} has changed, or differs on a node. Share one DECANT_CACHE.")
    is_special = encoding.end_token in open_tokenizer(path).special.values()
    return Tokenizer(path, None if is_special else encoding.end_token)


def _fetch(name: str) -> Path:
    return fetch(tokenizer_source(name), "--tokenizer")


def _usual_end(name: str, special: dict[str, int]) -> int:
    usual = [token for token in USUAL_END_TOKENS if token in special]
    if len(usual) == 1:
        return special[usual[0]]
    shown = ", ".join((usual or list(special))[:_TOKENS_SHOWN])
    hint = f"Its special tokens include {shown}." if shown else "It has no special tokens."
    raise UsageError(f"It is not clear which token of {name} ends a document. Name one with --end-token. {hint}")


def _named_end(name: str, path: Path, end_token: str | int) -> int:
    ids = token_ids(json.loads(path.read_bytes()))
    number = int(end_token) if str(end_token).isdecimal() else ids.get(str(end_token))
    if number is None or number not in ids.values():
        raise UsageError(f"--end-token: {name} has no token {end_token!r}. Give a token's spelling or its id.")
    return number
