"""Score documents with a classifier of any kind, and select by the score."""

from pathlib import PurePath
from typing import Annotated, ClassVar, Self

import numpy as np
import pyarrow as pa
from pydantic import Field, FiniteFloat, field_validator, model_validator

from decant.classifiers.loading import gpus_for, open_scorer
from decant.classifiers.scorer import Device, Precision, Scorer, int_scores
from decant.classifiers.sources import (
    DCLM_FILE,
    DCLM_MODEL,
    EDU_MODEL,
    EMBEDDED,
    classifier_provenance,
    fetch_classifier,
    kind_of,
    locate_classifier,
)
from decant.formats.columns import free_column, with_column
from decant.formats.downloads import Source
from decant.steps.base import LocalStep, Outcome, Provenance, Step, reasons
from decant.steps.top_fraction import TopFraction

LOW_SCORE = "low_score"
DCLM_MIN_SCORE = 0.018112
DCLM_FRACTION = 0.1


class Classify(LocalStep):
    """Add a classifier's score. With neither `min_score` nor `top_fraction`, every document is kept."""

    model_option: ClassVar[str] = "classify.model"  # as the built-in recipes name it, for messages

    model: Source = EDU_MODEL
    """A name on the Hugging Face hub, a classifier's folder, a fastText file, or `embedded`."""
    column: Annotated[str, Field(min_length=1)] = "score"
    """The column to write."""
    label: str | None = None
    """For a model with labels, the one whose probability is the score, if it is not `hq` or as plainly named."""
    min_score: FiniteFloat | None = None
    """Keep the documents that score at least this."""
    top_fraction: Annotated[float, Field(gt=0, le=1)] | None = None
    """Keep this share of the whole input, best first."""
    device: Device = "auto"
    """`cpu` keeps an encoder off the GPUs; `gpu` asks a cluster for them even if the driver has none."""
    precision: Precision = "auto"
    """Of an encoder's matrix products. `auto` is `bf16` where the hardware has it, and otherwise `fp32`."""

    @field_validator("column")
    @classmethod
    def _overwrites_no_document(cls, column: str) -> str:
        return free_column(column)

    @model_validator(mode="after")
    def _selects_one_way(self) -> Self:
        if self.min_score is not None and self.top_fraction is not None:
            raise ValueError("give min_score or top_fraction, not both")
        return self

    def embedded(self) -> Self:
        return self.model_copy(update={"model": EMBEDDED}) if self.model in (EDU_MODEL, DCLM_MODEL) else self

    def expand(self, name: str) -> dict[str, Step]:
        if (fraction := self._fraction()) is None:
            return {name: self}
        return {f"{name}.scores": self, name: TopFraction(column=self.column, fraction=fraction)}

    def columns_set(self) -> dict[str, pa.DataType]:
        return {self.column: pa.float64()}

    def prepare(self) -> Provenance:
        path = fetch_classifier(self.model, self.model_option)
        self._scorer()
        return {"model": classifier_provenance(self.model, path)}

    def slowness(self) -> int:
        is_encoder = kind_of(fetch_classifier(self.model, self.model_option)) == "encoder"
        return 128 if is_encoder and not self.gpus() else 1

    def gpus(self) -> int:
        return gpus_for(fetch_classifier(self.model, self.model_option), self.device)

    def apply(self, batch: pa.Table) -> Outcome:
        scores = self._scorer().score(batch["text"])
        limit = np.full(len(batch), self._limit(), np.float64)
        if (rounded := f"int_{self.column}") in batch.column_names:  # it must not outlive the score that it rounds
            batch = with_column(batch, rounded, pa.array(int_scores(self._scorer().as_grades(scores))))
        return Outcome(
            batch=with_column(batch, self.column, pa.array(scores)),
            reason=reasons([LOW_SCORE], np.where(scores < limit, 0, -1)),
            value=scores,
            limit=limit,
        )

    def _scorer(self) -> Scorer:
        return open_scorer(locate_classifier(self.model, self.model_option), self.label, self.device, self.precision)

    def _limit(self) -> float | None:
        return self.min_score

    def _fraction(self) -> float | None:
        return self.top_fraction


class DclmClassifier(Classify):
    """DCLM's selection. Unless told otherwise: its threshold with its model, and the top 10% with any other."""

    model_option: ClassVar[str] = "classifier.model"

    model: Source = DCLM_MODEL
    """A name on the Hugging Face hub, a classifier's folder, a fastText file, or `embedded`."""
    column: Annotated[str, Field(min_length=1)] = "fasttext_score"
    """The column to write."""

    def _limit(self) -> float | None:
        return DCLM_MIN_SCORE if self._left_open() and self._is_published() else self.min_score

    def _fraction(self) -> float | None:
        return DCLM_FRACTION if self._left_open() and not self._is_published() else self.top_fraction

    def _left_open(self) -> bool:
        return self.min_score is None and self.top_fraction is None

    def _is_published(self) -> bool:
        return self.model == DCLM_MODEL or PurePath(self.model).name == DCLM_FILE
