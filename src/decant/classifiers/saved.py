"""A trained classifier on disk: a folder with `classifier.json` beside the files of its kind. Nothing is pickled."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from decant.errors import UsageError
from decant.formats.storage import children, refuse_file_as_folder

FORMAT_VERSIONS = {"encoder": 1, "ngram": 2, "fasttext": 1}  # what is written; each older one is read too
MANIFEST_FILE = "classifier.json"
FASTTEXT_FILE = "model.bin"
NGRAM_FILE = "ngram.npz"
VALIDATION_FILE = "validation.npy"  # float32 rows of a label and its held-out grade
_ENCODER_FILES = ("config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json")

Kind = Literal["encoder", "ngram", "fasttext"]


class Manifest(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    format_version: int = 1
    kind: Kind
    cut: Annotated[float, Field(gt=0, lt=1)] | None = None  # fastText's probability at which a grade reaches...
    threshold: Annotated[int, Field(ge=1, le=5)] = 3  # ...this, the `int_score` that the model was calibrated for
    training: dict[str, Any] = {}  # for people to read; scoring does not depend on it


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST_FILE
    try:
        manifest = Manifest.model_validate_json(path.read_text("utf-8-sig", errors="replace"))
    except ValidationError as error:
        first = error.errors()[0]
        cause = " ".join([*map(str, first["loc"]), first["msg"]])
        raise UsageError(f"{path} is damaged, or from a newer Decant: {cause}.") from None
    if not 1 <= manifest.format_version <= (newest := FORMAT_VERSIONS[manifest.kind]):
        raise UsageError(
            f"{folder} has format version {manifest.format_version}, and this Decant reads up to {newest}. "
            "Upgrade Decant, or train the classifier again."
        )
    return manifest


def write_manifest(folder: Path, manifest: Manifest) -> None:
    (folder / MANIFEST_FILE).write_text(manifest.model_dump_json(indent=2, exclude_none=True) + "\n", "utf-8")


def read_validation(folder: Path) -> tuple[np.ndarray, np.ndarray]:
    try:
        labels, grades = np.load(folder / VALIDATION_FILE).T
    except (OSError, ValueError, EOFError, TypeError) as error:
        raise UsageError(f"{folder / VALIDATION_FILE} is damaged or missing: {error}") from None
    return labels, grades


def write_validation(folder: Path, labels: np.ndarray, grades: np.ndarray) -> None:
    np.save(folder / VALIDATION_FILE, np.column_stack([labels, grades]).astype("<f4"))


@contextmanager
def new_classifier(folder: Path, overwrite: bool) -> Iterator[Path]:
    """An empty folder whose files move to `folder` if the block succeeds. Only a classifier's files are replaced."""
    refuse_file_as_folder(folder)
    if (folder / MANIFEST_FILE).is_file():
        if not overwrite:
            raise UsageError(f"{folder} already holds a classifier. Add --overwrite to replace it.")
    elif children(folder):
        raise UsageError(f"{folder} exists and is not a classifier. Choose a new or empty folder.")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder.parent, prefix=f".{folder.name}.") as partial:
        yield Path(partial)
        folder.mkdir(exist_ok=True)
        for name in (FASTTEXT_FILE, NGRAM_FILE, *_ENCODER_FILES):
            (folder / name).unlink(missing_ok=True)
        for path in sorted(Path(partial).iterdir(), key=lambda path: path.name == MANIFEST_FILE):
            shutil.move(path, folder / path.name)
