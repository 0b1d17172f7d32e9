"""Cuts the input into tasks and a recipe into stages. The plan never depends on the number of workers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from xxhash import xxh3_64_intdigest

from decant.formats.inputs import InputFile, Piece, split
from decant.recipes.recipe import InputOptions
from decant.steps.base import GlobalStep, LocalStep, Step

MIN_TASK_BYTES = 32 << 20
MAX_GROUP_BYTES = 1 << 30
WANTED_TASKS = 2048
FILE_COST_BYTES = 32 << 10  # opening a file takes about as long as reading this much


@dataclass(frozen=True)
class Task:
    pieces: tuple[Piece, ...]
    size: int  # stored bytes
    spooled: Path | None = None  # a work file with a part of the one piece, to read in its place


@dataclass(kw_only=True)
class Stage:
    """One pass over the documents: apply a global step's decisions, run local steps, feed the next global step."""

    number: int
    applies: tuple[str, GlobalStep] | None = None
    local: dict[str, LocalStep] = field(default_factory=dict)
    emits: tuple[str, GlobalStep] | None = None
    gpus: int = 0
    last: bool = False

    @property
    def title(self) -> str:
        names = [] if self.number else ["read"]
        names += [*(self.applies or ())[:1], *self.local, *(self.emits or ())[:1]]
        return " to ".join(dict.fromkeys([names[0], names[-1]]))


def plan_stages(steps: Mapping[str, Step], *, growing: bool = False) -> list[Stage]:
    """On `growing` input the first stage feeds no global step, so that its work holds for any number of tasks."""
    stages = [Stage(number=0)]
    for name, step in steps.items():
        gpus = step.gpus() if isinstance(step, LocalStep) else 0
        if gpus or stages[-1].gpus or (growing and len(stages) == 1 and isinstance(step, GlobalStep)):
            stages.append(Stage(number=len(stages), gpus=gpus))
        if isinstance(step, GlobalStep):
            stages[-1].emits = name, step
            stages.append(Stage(number=len(stages), applies=(name, step)))
        elif isinstance(step, LocalStep):
            stages[-1].local[name] = step
    stages[-1].last = True
    return stages


def choose_files(files: Sequence[InputFile], options: InputOptions) -> list[InputFile]:
    """The seeded sample. With a budget of tokens it stays in its seeded order, to be taken from the front."""
    if not options.files and not options.tokens:
        return list(files)
    shuffled = sorted(files, key=lambda file: xxh3_64_intdigest(f"{options.seed}/{file.name}".encode(errors="replace")))
    sample = shuffled[: options.files]
    return sample if options.tokens else sorted(sample, key=lambda file: file.name)


def task_bytes(files: Sequence[InputFile], steps: Mapping[str, Step]) -> int:
    slowness = max((step.slowness() for step in steps.values()), default=1)
    return max(sum(file.size for file in files) // WANTED_TASKS, MIN_TASK_BYTES // slowness, 1)


def plan_tasks(files: Sequence[InputFile], target: int) -> list[Task]:
    """Large files are cut and small ones grouped, in the order of the input."""
    groups: list[list[Piece]] = []
    room = 0
    for piece in (piece for file in files for piece in split(file, target)):
        cost = piece.size + FILE_COST_BYTES if piece.file.size_known else MAX_GROUP_BYTES
        if cost > room:
            groups.append([])
            room = min(target, MAX_GROUP_BYTES)
        groups[-1].append(piece)
        room -= cost
    return [Task(tuple(pieces), sum(piece.size for piece in pieces)) for pieces in groups]


def is_long_stream(task: Task, target: int) -> bool:
    """Whether the task is a large file that could not be cut, as a single compressed stream cannot."""
    file = task.pieces[0].file
    return len(task.pieces) == 1 and file.size_known and task.size == file.size > 2 * target
