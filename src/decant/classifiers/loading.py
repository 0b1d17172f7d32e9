"""Opens a classifier of any kind, and imports only what that kind needs."""

import threading
from functools import lru_cache
from pathlib import Path

from decant.classifiers.fasttext_quality import FastTextScorer
from decant.classifiers.saved import FASTTEXT_FILE, read_manifest
from decant.classifiers.scorer import Precision, Scorer
from decant.classifiers.sources import kind_of
from decant.formats.downloads import file_identity


def open_scorer(path: Path, label: str | None = None, precision: Precision = "auto") -> Scorer:
    """Each thread keeps its own, until a file of the model changes."""
    files = sorted(file for file in path.iterdir() if file.is_file()) if path.is_dir() else [path]
    return _open(path, label, precision, threading.get_ident(), *map(file_identity, files))


@lru_cache(maxsize=4)
def _open(path: Path, label: str | None, precision: Precision, *_: object) -> Scorer:
    kind_of(path)
    if path.is_file():
        return FastTextScorer(path, label)
    manifest = read_manifest(path)
    return FastTextScorer(path / FASTTEXT_FILE, label, manifest.cut or 0.5, manifest.threshold)
