"""FineWeb-Edu's selection by educational value (Penedo et al. 2024, arXiv:2406.17557)."""

from pathlib import Path
from typing import Annotated, ClassVar, Self

import numpy as np
import pyarrow as pa
from pydantic import Field, model_validator

from decant.classifiers.loading import open_scorer
from decant.classifiers.scorer import TOP_GRADE, int_scores
from decant.classifiers.screening import screen_cut
from decant.classifiers.sources import classifier_provenance, fetch_classifier, locate_classifier
from decant.formats.columns import with_column
from decant.formats.downloads import Source
from decant.steps.base import Outcome, Provenance, reasons
from decant.steps.classify import LOW_SCORE, Classify

REASONS = ("screened_out", LOW_SCORE)
_SCREEN_OPTION = "edu.screen"


class Edu(Classify):
    """Add `score`, on a scale of 0 to 5, and `int_score`, and keep the documents that score high."""

    model_option: ClassVar[str] = "edu.model"

    min_int_score: Annotated[int, Field(ge=0, le=TOP_GRADE)] = 3
    """Keep the documents whose rounded score is at least this, unless `min_score` or `top_fraction` is set."""
    screen: Source | None = None
    """An ngram model, or `embedded`, that first removes the documents that have little chance."""
    screen_recall: Annotated[float, Field(gt=0, lt=1)] = 0.98
    """The share of the wanted documents that the screen lets through."""

    @model_validator(mode="after")
    def _screens_for_a_threshold(self) -> Self:
        if self.screen and (self.top_fraction or not (self.min_int_score or self.min_score)):
            raise ValueError("a screen works with min_int_score or min_score, not when every document needs a score")
        return self

    def prepare(self) -> Provenance:
        if not self.screen:
            return super().prepare()
        screen = fetch_classifier(self.screen, _SCREEN_OPTION)
        self._screened(screen, pa.array([], pa.string()))
        return super().prepare() | {"screen": classifier_provenance(self.screen, screen)}

    def columns_set(self) -> dict[str, pa.DataType]:
        return {self.column: pa.float64(), f"int_{self.column}": pa.int64()}

    def apply(self, batch: pa.Table) -> Outcome:
        values, limits = np.zeros(len(batch)), np.full(len(batch), -np.inf)
        if self.screen:
            values, limits[:] = self._screened(locate_classifier(self.screen, _SCREEN_OPTION), batch["text"])
        passed = values >= limits
        values[passed], limits[passed] = self._scorer().grade(batch["text"].filter(passed)), self._limit()
        batch = with_column(batch, self.column, pa.array(values))
        return Outcome(
            batch=with_column(batch, f"int_{self.column}", pa.array(int_scores(values))),
            reason=reasons(REASONS, np.select([~passed, ~self._is_wanted(values)], [0, 1], -1)),
            value=values,
            limit=limits,
        )

    def _screened(self, screen: Path, texts: pa.ChunkedArray) -> tuple[np.ndarray, float]:
        cut = screen_cut(screen, self._is_wanted, self.screen_recall)
        return open_scorer(screen).grade(texts), cut

    def _is_wanted(self, scores: np.ndarray) -> np.ndarray:
        if self.min_score is not None:
            return scores >= self.min_score
        return int_scores(scores) >= (0 if self.top_fraction else self.min_int_score)

    def _limit(self) -> float:
        return self.min_int_score - 0.5 if self.min_score is None else self.min_score
