"""The output folder: who may write there, what a rerun resumes, and how a run becomes visible."""

import json
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from xxhash import xxh3_64_hexdigest

from decant.errors import UsageError
from decant.formats.atomic import committed
from decant.formats.output import PART_NAME

Manifest = dict[str, Any]

FORMAT_VERSION = 1
# What must be equal for a run to continue another, and how to say that it is not.
_IDENTITY = {
    "recipe": "another recipe or other settings",
    "keep_removed": "another --keep-removed",
    "resources": "other models, lists or code",
    "inputs": "other inputs, or inputs that have changed since",
}
_WORK_NAME = re.compile(r"\.?decant-work(-[0-9a-f]{16})?")
_LOCK = ".decant-lock"
_TABLES = ("data", "removed")


class OutputFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.staging = path / ".decant-staging"
        self._manifest_file = path / "run.json"

    def work_folder(self, work_dir: Path | None) -> Path:
        """Runs that share a --work-dir each get a folder of their own in it."""
        if work_dir is None:
            return self.path / ".decant-work"
        return work_dir / f"decant-work-{xxh3_64_hexdigest(bytes(self.path))}"

    @contextmanager
    def locked(self) -> Iterator[None]:
        if self.path.exists() and not self.path.is_dir():
            raise UsageError(f"{self.path} is a file. The output is a folder.")
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.path / _LOCK).acquire(blocking=False)
        except Timeout:
            raise UsageError(f"Another run is writing to {self.path}.") from None
        with lock:
            try:
                yield
            finally:
                with suppress(OSError):
                    (self.path / _LOCK).unlink()

    def claim(self, wanted: Manifest, work: Path, overwrite: bool) -> Manifest:
        """Start the wanted run here, or return the manifest of the same run to continue it."""
        found = self._read_manifest()
        if found and overwrite:
            self._delete_run(found)
        elif found:
            self._check_same_run(found, wanted)
            if "counts" in found:
                return found
            if found["work"] != str(work):
                self._delete_unfinished(found)
        if not found or overwrite:
            self._delete_unfinished({"work": str(work)})
        manifest = wanted | {"work": str(work)}
        self.save(manifest)
        work.mkdir(mode=0o700, parents=True, exist_ok=True)
        return manifest

    def save(self, manifest: Manifest) -> None:
        with committed(self._manifest_file) as partial:
            partial.write_text(json.dumps(manifest, indent=1) + "\n")

    def publish(self, manifest: Manifest, card: str) -> Manifest:
        """Move the finished files into view. It can be cut short and repeated."""
        if self.staging.exists():
            for leftover in self.staging.rglob(".*.partial"):
                leftover.unlink()
            # The kept documents come last: where data/ is, all else is too.
            for staged in sorted(self.staging.iterdir(), key=lambda path: path.name == "data"):
                staged.rename(self.path / staged.name)
        with committed(self.path / "README.md") as partial:
            partial.write_text(card, encoding="utf-8")
        self._delete_unfinished(manifest)
        manifest = {key: value for key, value in manifest.items() if key != "work"} | {"complete": True}
        self.save(manifest)
        return manifest

    def _read_manifest(self) -> Manifest | None:
        with suppress(OSError, ValueError):
            found = json.loads(self._manifest_file.read_bytes())
            if isinstance(found, dict) and {"format_version", "decant_version"} <= found.keys():
                if found["format_version"] > FORMAT_VERSION:
                    raise UsageError(f"{self.path} was written by a newer Decant, {found['decant_version']}.")
                return found
        if strangers := sorted(path.name for path in self.path.iterdir() if not _is_litter(path)):
            raise UsageError(
                f"{self.path} holds files that are not from a Decant run, such as '{strangers[0]}'. "
                "Choose an empty or a new folder."
            )
        return None

    def _check_same_run(self, found: Manifest, wanted: Manifest) -> None:
        differences = [text for key, text in _IDENTITY.items() if _canonical(found[key]) != _canonical(wanted[key])]
        if "counts" not in found and found["decant_version"] != wanted["decant_version"]:
            differences.append(f"Decant {found['decant_version']}")
        if found["complete"] and not all((self.path / name).is_dir() for name in _TABLES):
            differences.append("files that have been deleted since")
        if differences:
            raise UsageError(
                f"{self.path} holds a run made with {differences[0]}. Choose another folder, or add --overwrite."
            )

    def _delete_run(self, found: Manifest) -> None:
        written = [self.path / name for name in found.get("artifacts", ()) if ".." not in Path(name).parts]
        written = [path for path in written if path.is_relative_to(self.path)]
        folders = {self.path / name for name in _TABLES}
        folders |= {self.path / path.relative_to(self.path).parts[0] for path in written}
        ours = set(written)
        for path in (path for folder in folders for path in folder.rglob("*") if not path.is_dir()):
            if not (path in ours or PART_NAME.fullmatch(path.name) or _is_litter(path)):
                raise UsageError(f"--overwrite deletes only what a run wrote, and {path} is not that. Move it first.")
        # If this is cut short, what is left must be neither read as whole nor resumed.
        self.save(found | {"complete": False, "recipe": None})
        for folder in folders:
            _delete_tree(folder)
        (self.path / "README.md").unlink(missing_ok=True)
        self._delete_unfinished(found)

    def _delete_unfinished(self, manifest: Manifest) -> None:
        _delete_tree(self.staging)
        work = Path(manifest.get("work", ""))
        for folder in (work, self.work_folder(None)):
            if _WORK_NAME.fullmatch(folder.name):
                _delete_tree(folder)
        for leftover in self.path.glob(".*.partial"):
            leftover.unlink()


def _canonical(value: Any) -> str:
    """The order of steps and rules matters, so equal dictionaries are not enough."""
    return json.dumps(value)


def _is_litter(path: Path) -> bool:
    """Left by a file browser, a file system or a run that was killed at its very start."""
    return path.name in (".DS_Store", "Thumbs.db", "lost+found", _LOCK) or path.match(".run.json.*.partial")


def _delete_tree(folder: Path) -> None:
    if folder.exists():
        shutil.rmtree(folder)
