"""The whole training recipe. Each stage learns from what the stage before says about sites that it has not seen."""

from collections.abc import Sequence

import numpy as np

from decant.extraction.context import describe_context
from decant.extraction.forest import Forest
from decant.extraction.model import Model, describe
from decant.extraction.tokens import Floats
from training.extractor.examples import Example
from training.extractor.linear import fit_linear
from training.extractor.pages import fold_of
from training.extractor.trees import fit_forest

INNER_FOLDS = 4
FIRST_TREES, SECOND_TREES = 120, 160


def train(examples: Sequence[Example], seed: int) -> Model:
    folds = np.array([fold_of(example.site, INNER_FOLDS, seed + 1) for example in examples])
    row_folds = np.repeat(folds, [len(example.blocks) for example in examples])
    target = np.concatenate([example.target for example in examples])
    weight = np.concatenate([example.weight for example in examples])
    inner = range(INNER_FOLDS)

    linear = [fit_linear([examples[index] for index in np.flatnonzero(folds != fold)]) for fold in inner]
    features = np.vstack(
        [sample_features(example, linear[fold]) for example, fold in zip(examples, folds, strict=True)]
    )
    others = [row_folds != fold for fold in inner]
    firsts = [fit_forest(features[rows], target[rows], weight[rows], FIRST_TREES, seed) for rows in others]
    first = fit_forest(features, target, weight, FIRST_TREES, seed)
    features = np.vstack(
        [sample_features(example, linear[fold], firsts[fold]) for example, fold in zip(examples, folds, strict=True)]
    )
    return Model(*fit_linear(examples), first, fit_forest(features, target, weight, SECOND_TREES, seed))


def sample_features(example: Example, linear: tuple[Floats, Floats], first: Forest | None = None) -> np.ndarray:
    """[block, feature], from the extractor's own code: for the first forest, or given that one, for the second."""
    page, blocks = example.page.scan()
    outline, _, features, rows = describe(page, blocks, *linear)
    if first is not None:
        rows = describe_context(page, outline, first.chances(features, blocks), features, rows)
    return features[:rows, example.blocks].T
