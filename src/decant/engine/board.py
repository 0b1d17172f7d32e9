"""The list of an unfinished run's stages and phases, for `decant status`."""

import json
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from decant.engine.journal import Journal
from decant.formats.atomic import write_text

_NAME = "stages.json"


class StageStatus(NamedTuple):
    title: str
    done: int
    tasks: int | None  # None until it begins


@dataclass
class Board:
    work: Path
    expected: list[str] = field(default_factory=list)  # titles; a global step's phases are known only as they begin
    _begun: dict[str, tuple[str, int]] = field(default_factory=dict)

    def begin(self, title: str, journal: Journal, tasks: int) -> None:
        self._begun[title] = str(PurePosixPath(*journal.folder.parts[len(self.work.parts) :])), tasks
        write_text(self.work / _NAME, json.dumps({"begun": self._begun, "expected": self.expected}))


def read_board(work: Path) -> list[StageStatus]:
    try:
        board = json.loads((work / _NAME).read_bytes())
    except (FileNotFoundError, ValueError):
        return []
    begun = [StageStatus(title, len(Journal(work / at).done()), tasks) for title, (at, tasks) in board["begun"].items()]
    return begun + [StageStatus(title, 0, None) for title in board["expected"] if title not in board["begun"]]
