"""Counting with a tokenizer.json on one thread: by gigatoken where it reads the file, else by `tokenizers`."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from decant.errors import UsageError
from decant.formats.compiled import Arrays, compiled_arrays, once_per_file
from decant.formats.downloads import HUB, is_remote

FILE_NAME = "tokenizer.json"
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
# gigatoken remembers every distinct word that it has met, so it is started afresh this often.
_TOKENS_PER_COUNTER = 8_000_000
# gigatoken passes over a few rare settings in silence. These texts show them.
_PROBES = ("Hello", " It's 12345,67 O'CLOCK!\n\n\n\tx  =  a_b(c);\r\n      e\u0301 ﬁ Ａ река 河水 😀 ", "'thing 'the\n")

Counter = Callable[[bytes], int]


class Tokenizer:
    """Adds no special token, and reads one that is spelt out in a text as ordinary text."""

    def __init__(self, path: Path) -> None:
        self._arrays = compiled_arrays("tokenizer-2", [path], lambda: _convert(path))
        self.by_gigatoken = bool(self._arrays["by_gigatoken"][0])
        self._count: Counter | None = None
        self._counted = 0

    def count(self, text: bytes) -> int:
        if self._count is None:
            build = _gigatoken_counter if self.by_gigatoken else _library_counter
            self._count, self._counted = build(self._arrays["definition"].tobytes()), 0
        tokens = self._count(text)
        self._counted += tokens
        if self.by_gigatoken and self._counted >= _TOKENS_PER_COUNTER:
            self._count = None
        return tokens


def tokenizer_source(name: str) -> str:
    """The path or address of the tokenizer.json that a hub name, a folder or a file stands for."""
    path = Path(name).expanduser()
    if name == "gpt2" and not path.exists():
        name = "openai-community/gpt2"
    if is_remote(name) or path.is_file() or name.endswith(".json"):
        return name
    if _HUB_NAME.fullmatch(name) and not (path / FILE_NAME).exists():
        return f"{HUB}{name}/{FILE_NAME}"
    if not path.exists():
        raise UsageError(f"The tokenizer '{name}' is neither a path nor a hub name of the form owner/repo.")
    return str(path / FILE_NAME)


@once_per_file
def open_tokenizer(path: Path) -> Tokenizer:
    return Tokenizer(path)


def _convert(path: Path) -> Arrays:
    try:
        settings = json.loads(path.read_bytes())
        ordinary = [token for token in settings.get("added_tokens") or [] if not token.get("special")]
        settings |= {"added_tokens": ordinary, "truncation": None, "padding": None, "post_processor": None}
        definition = json.dumps(settings, ensure_ascii=False).encode()
        expected = _probed(_library_counter(definition))
    except Exception as error:  # before 1.0, `tokenizers` raises no narrower class
        raise UsageError(f"{path} is not a {FILE_NAME}: {error}") from None
    try:
        by_gigatoken = _probed(_gigatoken_counter(definition)) == expected
    except (ValueError, RuntimeError):
        by_gigatoken = False
    return {"definition": np.frombuffer(definition, np.uint8), "by_gigatoken": np.array([by_gigatoken])}


def _probed(count: Counter) -> list[int]:
    return [count(probe.encode()) for probe in _PROBES]


def _gigatoken_counter(definition: bytes) -> Counter:
    import gigatoken

    encode = gigatoken.Tokenizer.from_json(definition).backend.encode
    return lambda text: len(encode(text))


def _library_counter(definition: bytes) -> Counter:
    import tokenizers

    tokenizer: Any = tokenizers.Tokenizer.from_str(definition.decode())
    # transformers still needs a release before 1.0, so both interfaces are served.
    if hasattr(tokenizer, "compile"):
        tokenizers.set_max_threads(1)
        tokenizer = tokenizer.compile()
    return lambda text: len(tokenizer.encode(text.decode()))
