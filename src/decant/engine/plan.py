"""Cuts the input into tasks and a recipe into stages. The plan never depends on the number of workers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from decant.formats.inputs import InputFile, Piece, split
from decant.steps.base import GlobalStep, LocalStep, Step

MIN_TASK_BYTES = 32 << 20
MAX_TASK_BYTES = 1280 << 20  # a Common Crawl file stays whole
WANTED_TASKS = 2048
FILE_COST_BYTES = 32 << 10  # opening a file takes about as long as reading this much


@dataclass(kw_only=True)
class Stage:
    """One pass over the documents: apply a global step's decisions, run local steps, feed the next global step."""

    number: int
    applies: tuple[str, GlobalStep] | None = None
    local: dict[str, LocalStep] = field(default_factory=dict)
    emits: tuple[str, GlobalStep] | None = None

    @property
    def title(self) -> str:
        names = [self.applies[0] if self.applies else "read", *self.local, self.emits[0] if self.emits else "write"]
        return f"{names[0]} to {names[-1]}"


def plan_stages(steps: Mapping[str, Step]) -> list[Stage]:
    stages = [Stage(number=0)]
    for name, step in steps.items():
        if isinstance(step, GlobalStep):
            stages[-1].emits = name, step
            stages.append(Stage(number=len(stages), applies=(name, step)))
        elif isinstance(step, LocalStep):
            stages[-1].local[name] = step
    return stages


def plan_tasks(files: Sequence[InputFile]) -> list[tuple[Piece, ...]]:
    """Large files are cut and small ones grouped, in the order of the input."""
    target = min(max(sum(file.size for file in files) // WANTED_TASKS, MIN_TASK_BYTES), MAX_TASK_BYTES)
    tasks: list[list[Piece]] = []
    room = 0
    for piece in (piece for file in files for piece in split(file, target)):
        cost = piece.size + FILE_COST_BYTES
        if cost > room:
            tasks.append([])
            room = target
        tasks[-1].append(piece)
        room -= cost
    return [tuple(pieces) for pieces in tasks]
