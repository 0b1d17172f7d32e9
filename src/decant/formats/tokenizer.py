"""A tokenizer.json, run by gigatoken on the calling thread."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np

from decant.errors import UsageError
from decant.formats.compiled import Arrays, compiled_arrays, once_per_file
from decant.formats.downloads import HUB, is_remote

FILE_NAME = "tokenizer.json"
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
# gigatoken remembers every distinct word that it has met, so it is started afresh this often.
_TOKENS_PER_ENCODER = 8_000_000


class Tokenizer:
    """Adds no special token, and reads one that is spelt out in a text as ordinary text."""

    def __init__(self, definition: np.ndarray) -> None:
        self._definition = definition
        self._encoder: Any = None
        self._tokens_left = 0

    def encode(self, text: bytes) -> np.ndarray:
        if self._tokens_left <= 0:
            self._encoder = None  # freed before the next one is built
            self._encoder, self._tokens_left = _encoder(self._definition.tobytes()), _TOKENS_PER_ENCODER
        tokens = self._encoder.encode(text)
        self._tokens_left -= len(tokens)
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
    return str(path / FILE_NAME)


@once_per_file
def open_tokenizer(path: Path) -> Tokenizer:
    return Tokenizer(compiled_arrays("tokenizer-1", [path], lambda: _without_special_tokens(path))["definition"])


def _without_special_tokens(path: Path) -> Arrays:
    try:
        settings = json.loads(path.read_bytes())
        settings["added_tokens"] = [token for token in settings.get("added_tokens") or [] if not token.get("special")]
        definition = json.dumps(settings, ensure_ascii=False).encode()
        _encoder(definition)
    except (OSError, ValueError, RuntimeError, AttributeError) as error:
        raise UsageError(f"{path} is not the {FILE_NAME} of a byte-level or byte-fallback BPE: {error}") from None
    return {"definition": np.frombuffer(definition, np.uint8)}


def _encoder(definition: bytes) -> Any:
    import gigatoken

    return gigatoken.Tokenizer.from_json(definition).backend
