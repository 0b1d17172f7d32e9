"""The output folder: who may write there, what a rerun resumes, and how a run becomes visible."""

import json
import re
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any, ClassVar, Self

from xxhash import xxh3_64_hexdigest

from decant.engine.lock import LOCK_NAME
from decant.engine.row_index import FOLDER as INSPECT_FOLDER
from decant.errors import UsageError
from decant.formats.atomic import write_text
from decant.formats.output import PART_NAME
from decant.formats.storage import (
    children,
    delete_tree,
    files_under,
    is_local,
    location,
    refuse_file_as_folder,
    without_secrets,
)

Manifest = dict[str, Any]

FORMAT_VERSION = 1
TABLES = ("data", "removed")
REPORT = "report.html"
_WORK_NAME = re.compile(r"\.decant-work-[0-9a-f]{16}")
_UNFINISHED = "UNFINISHED.parquet"


class Folder:
    """Where a command writes: its manifest says which run is there, and whether that has finished."""

    manifest_name: ClassVar[str]
    version: ClassVar[int]
    kind: ClassVar[str]  # of run, for messages
    # What must be equal for a run to continue another, and how to say that it is not.
    identity: ClassVar[dict[str, str]]

    def __init__(self, path: Path, work_dir: Path | None) -> None:
        self.path = path
        self.staging = path / ".decant-staging" if is_local(path) else path
        self.name = without_secrets(str(path))
        self._own_work = path / ".decant-work"
        # Runs that share a --work-dir each get a folder of their own in it, hidden so that it is never read as input.
        own_name = f".decant-work-{xxh3_64_hexdigest(ascii(self.name).encode())}"
        self.work = work_dir / own_name if work_dir else self._own_work
        refuse_file_as_folder(path)
        refuse_file_as_folder(self.work)
        if any(self.work.is_relative_to(path / table) for table in TABLES if is_local(path) and is_local(self.work)):
            raise UsageError("--work-dir cannot lie in the output's data/ or removed/.")
        # fsspec takes them for a pattern when it deletes, which would reach the files of other folders.
        if any(not is_local(folder) and set("*?[") & set(str(folder)) for folder in (path, self.work)):
            raise UsageError("An output or work folder on remote storage cannot have *, ? or [ in its name.")

    @classmethod
    def named(cls, out: str | Path, work_dir: str | Path | None) -> Self:
        if not str(out):
            raise UsageError("The output folder has no name.")
        return cls(location(out), location(work_dir) if work_dir else None)

    def claim(self, wanted: Manifest, overwrite: bool) -> Manifest:
        """Start the wanted run here, or return the manifest of the same run to continue it."""
        found = self._read_manifest()
        manifest = wanted | {"work": without_secrets(str(self.work))}
        if found and overwrite:
            self._delete_run(found)
        elif found:
            self._check_same_run(found, wanted)
            if "counts" in found:
                return found
            manifest = found | manifest
        if not found or overwrite or found["work"] != manifest["work"]:
            self._delete_unfinished(found or {})
        self.save(manifest)
        if is_local(self.work):
            self.work.mkdir(mode=0o700, parents=True, exist_ok=True)
        return manifest

    def save(self, manifest: Manifest) -> None:
        write_text(self.path / self.manifest_name, json.dumps(manifest, indent=1) + "\n")

    def relative(self, path: Path, root: Path | None = None) -> str:
        return str(PurePosixPath(*path.parts[len((root or self.path).parts) :]))

    def _finish(self, manifest: Manifest) -> Manifest:
        self._delete_unfinished(manifest)
        manifest = {key: value for key, value in manifest.items() if key != "work"} | {"complete": True}
        self.save(manifest)
        return manifest

    def _read_manifest(self) -> Manifest | None:
        with suppress(FileNotFoundError, IsADirectoryError, ValueError):
            found = json.loads((self.path / self.manifest_name).read_bytes())
            if isinstance(found, dict) and {"format_version", "decant_version"} <= found.keys():
                if found["format_version"] > self.version:
                    raise UsageError(f"{self.name} was written by a newer Decant, {found['decant_version']}.")
                return found
        if strangers := [path.name for path in children(self.path) if not _is_litter(path)]:
            raise UsageError(
                f"{self.name} holds files that are not from a Decant {self.kind}, such as '{strangers[0]}'. "
                "Choose an empty or a new folder."
            )
        return None

    def _check_same_run(self, found: Manifest, wanted: Manifest) -> None:
        # As JSON, because the order of steps and rules matters.
        differences = [why for key, why in self.identity.items() if json.dumps(found[key]) != json.dumps(wanted[key])]
        if "counts" not in found and found["decant_version"] != wanted["decant_version"]:
            differences.append(f"Decant {found['decant_version']}")
        if found["complete"] and not self._is_whole(found):
            differences.append("files that have been deleted since")
        if differences:
            raise UsageError(
                f"{self.name} holds a run made with {differences[0]}. Choose another folder, or add --overwrite."
            )

    def _delete_unfinished(self, manifest: Manifest) -> None:
        folders = {self._own_work, self.work, self.path / ".decant-staging"}
        earlier = manifest.get("work", "")
        if _WORK_NAME.fullmatch(PurePosixPath(earlier).name) and earlier != without_secrets(str(self.work)):
            folders.add(location(earlier))
        for folder in folders:
            delete_tree(folder)
        for leftover in children(self.path):
            if leftover.name.endswith(".partial") and _is_litter(leftover):
                leftover.unlink()

    def _is_whole(self, found: Manifest) -> bool:
        raise NotImplementedError

    def _delete_run(self, found: Manifest) -> None:
        raise NotImplementedError


class OutputFolder(Folder):
    """Half an output must never look like a whole one.

    On a file system it is built out of sight and renamed. On remote storage, where a rename is a copy, it is built in
    place, beside a file that makes every Parquet reader fail until the end.
    """

    manifest_name = "run.json"
    version = FORMAT_VERSION
    kind = "run"
    identity: ClassVar = {
        "recipe": "another recipe or other settings",
        "keep_removed": "another --keep-removed",
        "resources": "other models, lists or code",
        "inputs_digest": "other inputs, or inputs that have changed since",
    }

    def claim(self, wanted: Manifest, overwrite: bool) -> Manifest:
        manifest = super().claim(wanted, overwrite)
        for table in () if is_local(self.path) or "counts" in manifest else TABLES:
            write_text(self.path / table / _UNFINISHED, "This run has not finished. Repeat its command.\n")
        return manifest

    def check(self, wanted: Manifest, overwrite: bool) -> None:
        """Refuse what `claim` would, changing nothing. What `wanted` leaves out counts as the same."""
        if (found := self._read_manifest()) and overwrite:
            self._written(found)
        elif found:
            self._check_same_run(found, found | wanted)

    def artifacts(self, steps: list[str]) -> list[str]:
        """The files that steps have left for the output, such as an index."""
        folders = [self.staging / name for name in (*steps, INSPECT_FOLDER)]
        files = [path for folder in folders for path in files_under(folder) if not _is_litter(path)]
        return [self.relative(path, self.staging) for path in files]

    def publish(self, manifest: Manifest, card: str) -> Manifest:
        """Bring the finished files into view. It can be cut short and repeated."""
        if is_local(self.path):
            for leftover in filter(_is_litter, files_under(self.staging)):
                leftover.unlink()
            # The kept documents come last: where data/ is, all else is too.
            for staged in sorted(children(self.staging), key=lambda path: path.name == "data"):
                staged.rename(self.path / staged.name)
        for table in TABLES:
            (self.path / table / _UNFINISHED).unlink(missing_ok=True)
        write_text(self.path / "README.md", card)
        return self._finish(manifest)

    def _is_whole(self, found: Manifest) -> bool:
        return all(children(self.path / table) for table in TABLES)

    def _written(self, found: Manifest) -> tuple[list[str], list[Path]]:
        """A run's artifacts and its folders, which must hold nothing else."""
        # An unfinished run has no list of its artifacts; on remote storage they are already in place.
        unlisted = "artifacts" not in found and not is_local(self.path)
        listed = self.artifacts(list(found["recipe"]["steps"])) if unlisted else found.get("artifacts", [])
        ours = {self.path / name for name in listed}
        tops = {*TABLES, *(name.partition("/")[0] for name in listed)}
        folders = [path for path in children(self.path) if path.name in tops]
        for path in (path for folder in folders for path in files_under(folder)):
            if not (path in ours or PART_NAME.fullmatch(path.name) or _is_litter(path)):
                raise UsageError(f"--overwrite deletes only what a run wrote, which {path.name} is not. Move it first.")
        return listed, folders

    def _delete_run(self, found: Manifest) -> None:
        listed, folders = self._written(found)
        # If this is cut short, what is left must be neither read as whole nor resumed.
        self.save(found | {"complete": False, "inputs_digest": None, "artifacts": listed})
        for folder in sorted(folders, key=lambda path: path.name != "data"):
            if is_local(folder):  # out of sight at once; it goes with the work files
                self._own_work.mkdir(exist_ok=True)
                folder.rename(self._own_work / f"old-{folder.name}")
            else:
                delete_tree(folder)
        for name in ("README.md", REPORT):
            (self.path / name).unlink(missing_ok=True)


def _is_litter(path: Path) -> bool:
    """Left by a file browser, a file system or a killed run."""
    known = (".DS_Store", "Thumbs.db", "lost+found", LOCK_NAME, _UNFINISHED)
    return path.name in known or bool(re.fullmatch(r"\..+\.[0-9a-f]{12}\.partial", path.name))
