"""Every answer, saved as it arrives, so that none is paid for twice.

A line of JSON each, after one with the format's version. Digests of the tables made from the answers are there too.
"""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from decant.classifiers.annotation_client import Answer
from decant.errors import UsageError
from decant.formats.atomic import sole_writer

FORMAT_VERSION = 1


class Journal:
    def __init__(self, path: Path) -> None:
        """Read what is there. A line that a crash has cut is passed over, and its request sent again."""
        self.path = path
        self.tables: set[str] = set()
        self._answers: dict[str, Answer] = {}
        self._one_writer = threading.Lock()
        with suppress(FileNotFoundError), path.open("rb") as lines:
            for line in lines:
                with suppress(ValueError, KeyError, TypeError):
                    self._load(json.loads(line))

    def find(self, digests: tuple[str, str]) -> Answer | None:
        return self._answers.get(digests[0]) or self._answers.get(digests[1])

    def add(self, digests: tuple[str, str], answer: Answer) -> None:
        self._append({"request": digests[answer.cut], "answer": answer.text, "cut": answer.cut})

    def add_table(self, digest: str) -> None:
        self._append({"table": digest})

    def _load(self, entry: dict[str, Any]) -> None:
        if "request" in entry:
            self._answers[entry["request"]] = Answer(entry["answer"], entry["cut"])
        elif "table" in entry:
            self.tables.add(entry["table"])
        elif entry["format_version"] > FORMAT_VERSION:
            raise UsageError(f"{self.path} was written by a newer Decant.")

    def _append(self, entry: dict[str, Any]) -> None:
        with self._one_writer, self.path.open("ab") as file:
            header = "" if file.tell() else json.dumps({"format_version": FORMAT_VERSION})
            # A line break comes first, so that no entry continues a cut line.
            file.write(f"{header}\n{json.dumps(entry)}".encode())
            self._load(entry)


@contextmanager
def open_journal(path: Path) -> Iterator[Journal]:
    """For one process at a time."""
    with sole_writer(path.with_suffix(".lock"), f"Another `decant annotate` is writing to {path}."):
        yield Journal(path)
