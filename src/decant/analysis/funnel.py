"""How many documents and tokens each step of a run let through."""

from dataclasses import dataclass
from itertools import pairwise

from decant.analysis.saved_run import SavedRun

USUAL_BYTES_PER_TOKEN = 4.4  # GPT-2's, on English web text


@dataclass(frozen=True, kw_only=True)
class Stage:
    name: str
    documents: int  # left after the step
    removed: int
    tokens: int | None  # left after the step; None while there is no text
    estimated: bool


def funnel(run: SavedRun) -> list[Stage]:
    steps, rate = run.manifest["counts"]["steps"], bytes_per_token(run) or USUAL_BYTES_PER_TOKEN
    stages = []
    for name, following in pairwise(steps):
        documents, size = steps[following]["documents"], run.total("bytes", following)
        exact = _is_counted(run, following)
        tokens = run.total("tokens", following) if exact else round(size / rate) if size else None
        removed = sum(steps[name]["removed"].values())
        stages.append(Stage(name=name, documents=documents, removed=removed, tokens=tokens, estimated=not exact))
    return stages


def bytes_per_token(run: SavedRun) -> float | None:
    """Where the run first knew the tokens of all its documents, if it ever did."""
    for step in run.manifest["counts"]["steps"]:
        if _is_counted(run, step) and run.total("tokens", step) > 0 and run.total("bytes", step):
            return run.total("bytes", step) / run.total("tokens", step)
    return None


def _is_counted(run: SavedRun, step: str) -> bool:
    """Whether all that reach the step have a count, which no later step replaces."""
    steps = run.manifest["counts"]["steps"]
    ahead = list(steps)[list(steps).index(step) :]
    recounted = any(run.kind(name) == "token_count" and run.steps[name]["column"] == "token_count" for name in ahead)
    documents = steps[step]["documents"]
    return not documents or (run.total("counted", step) == documents and not recounted)
