"""Opens a classifier of any kind, and imports only what that kind needs."""

import threading
from functools import lru_cache
from pathlib import Path

from decant.classifiers.fasttext_quality import FastTextScorer
from decant.classifiers.ngram import NgramScorer
from decant.classifiers.saved import FASTTEXT_FILE, read_manifest
from decant.classifiers.scorer import Device, Precision, Scorer
from decant.classifiers.sources import kind_of, require_neural
from decant.formats.downloads import file_identity


def open_scorer(path: Path, label: str | None = None, device: Device = "auto", precision: Precision = "auto") -> Scorer:
    """Each thread keeps its own, until a file of the model changes."""
    files = sorted(file for file in path.iterdir() if file.is_file()) if path.is_dir() else [path]
    return _open(path, label, device, precision, threading.get_ident(), *map(file_identity, files))


def gpus_for(path: Path, device: Device) -> int:
    """With `gpu`, at least one: a cluster's driver often has none of its own."""
    if device == "cpu" or kind_of(path) != "encoder":
        return 0
    require_neural()
    from decant.classifiers.encoder import gpu_count

    return max(gpu_count(), int(device == "gpu"))


@lru_cache(maxsize=8)
def _open(path: Path, label: str | None, device: Device, precision: Precision, *_: object) -> Scorer:
    if (kind := kind_of(path)) == "encoder":
        require_neural()
        from decant.classifiers.encoder import EncoderScorer

        return EncoderScorer(path, label, device, precision)
    if kind == "ngram":
        return NgramScorer(path)
    if path.is_file():
        return FastTextScorer(path, label)
    manifest = read_manifest(path)
    return FastTextScorer(path / FASTTEXT_FILE, label, manifest.cut or 0.5, manifest.threshold)
