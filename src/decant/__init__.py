"""Decant turns Common Crawl into LLM pre-training data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from decant.ablation.experiment import ablate
    from decant.analysis.annotate import annotate
    from decant.analysis.calibrate import calibrate
    from decant.analysis.discover import discover
    from decant.analysis.explain import explain, explain_file
    from decant.analysis.report import report
    from decant.analysis.stats import stats
    from decant.analysis.status import status
    from decant.analysis.what_if import what_if
    from decant.api import Result, dry_run, fetch, run, step
    from decant.classifiers.training import evaluate_classifier, train_classifier
    from decant.errors import DecantError, UsageError
    from decant.extraction.extractor import extract
    from decant.steps.base import LocalStep, Outcome
    from decant.tokenizing.tokenize import tokenize

__version__ = "0.4.0"
__all__ = [
    "DecantError",
    "LocalStep",
    "Outcome",
    "Result",
    "UsageError",
    "ablate",
    "annotate",
    "calibrate",
    "discover",
    "dry_run",
    "evaluate_classifier",
    "explain",
    "explain_file",
    "extract",
    "fetch",
    "report",
    "run",
    "stats",
    "status",
    "step",
    "tokenize",
    "train_classifier",
    "what_if",
]

# Names load on first use, so that `decant --help` and each worker import only what they need.
_HOMES = {
    "DecantError": "errors",
    "UsageError": "errors",
    "LocalStep": "steps.base",
    "Outcome": "steps.base",
    "ablate": "ablation.experiment",
    "annotate": "analysis.annotate",
    "calibrate": "analysis.calibrate",
    "discover": "analysis.discover",
    "stats": "analysis.stats",
    "evaluate_classifier": "classifiers.training",
    "train_classifier": "classifiers.training",
    "explain": "analysis.explain",
    "explain_file": "analysis.explain",
    "report": "analysis.report",
    "status": "analysis.status",
    "what_if": "analysis.what_if",
    "extract": "extraction.extractor",
    "tokenize": "tokenizing.tokenize",
}


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'decant' has no attribute '{name}'")
    globals()[name] = value = getattr(import_module(f"decant.{_HOMES.get(name, 'api')}"), name)
    return value
