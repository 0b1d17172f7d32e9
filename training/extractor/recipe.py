"""The whole training recipe. Each stage learns from what the stage before says about sites that it has not seen."""

from collections.abc import Sequence

import numpy as np

from decant.extraction.context import describe_context
from decant.extraction.features import NEIGHBOUR_FEATURES, blank_features
from decant.extraction.forest import Forest, predict
from decant.extraction.model import Model, describe
from decant.extraction.tokens import Weights
from training.extractor.examples import Example
from training.extractor.linear import fit_linear
from training.extractor.pages import fold_of
from training.extractor.trees import fit_forest

INNER_FOLDS = 4
FIRST_TREES, SECOND_TREES = 110, 120


def train(examples: Sequence[Example], seed: int) -> Model:
    folds = np.array([fold_of(example.site, INNER_FOLDS, seed + 1) for example in examples])
    row_folds = np.repeat(folds, [len(example.blocks) for example in examples])
    target = np.concatenate([example.target for example in examples])
    weight = np.concatenate([example.weight for example in examples])
    inner, placed = range(INNER_FOLDS), list(zip(examples, folds, strict=True))

    linear = [fit_linear([example for example, fold in placed if fold != held_out]) for held_out in inner]
    features = np.vstack([sample_features(example, linear[fold]) for example, fold in placed])
    first, *firsts = (
        fit_forest(features[rows], target[rows], weight[rows], FIRST_TREES, seed=seed)
        for rows in [row_folds >= 0, *(row_folds != held_out for held_out in inner)]
    )
    features = np.vstack([sample_features(example, linear[fold], firsts[fold]) for example, fold in placed])
    return Model(*fit_linear(examples), first, fit_second(features, target, weight, seed))


def fit_second(features: np.ndarray, target: np.ndarray, weight: np.ndarray, seed: int) -> Forest:
    """Fewer features and random cuts keep this forest from learning single pages by heart."""
    columns = np.setdiff1d(np.arange(features.shape[1]), NEIGHBOUR_FEATURES)
    settings = {"extra_trees": True, "feature_fraction": 0.3, "seed": seed}
    forest = fit_forest(features[:, columns], target, weight, SECOND_TREES, **settings)
    forest.splits[..., 1] = columns[forest.splits[..., 1]]
    return forest


def sample_features(example: Example, linear: tuple[Weights, Weights], first: Forest | None = None) -> np.ndarray:
    """[block, feature], from the extractor's own code: for the first forest, or given that one, for the second."""
    page, blocks = example.page.scan()
    features = blank_features(blocks)
    outline, _, rows = describe(page, blocks, *linear, features)
    if first is not None:
        rows = describe_context(page, outline, predict(first, features, blocks), features, rows)
    return features[:rows, example.blocks].T
