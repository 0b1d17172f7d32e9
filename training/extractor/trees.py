"""Fits boosted trees with LightGBM, and converts them for the extractor's own kernel."""

import lightgbm
import numpy as np

from decant.extraction.forest import LEAVES, TOGETHER, Forest

SETTINGS = {
    "objective": "cross_entropy",
    "num_leaves": LEAVES,
    "min_data_in_leaf": 30,
    "lambda_l2": 1.0,
    "feature_fraction": 0.15,
    "max_bin": 63,
    "bin_construct_sample_cnt": 20_000,
    "boost_from_average": False,
    "deterministic": True,
    "force_col_wise": True,
    "num_threads": 1,
    "verbose": -1,
}


def fit_forest(features: np.ndarray, target: np.ndarray, weight: np.ndarray, trees: int, **settings: object) -> Forest:
    """`features` is [block, feature]."""
    settings = SETTINGS | {"learning_rate": 10 / trees} | settings
    rows = lightgbm.Dataset(features.astype(np.float32), target, weight=weight)
    return convert(lightgbm.train(settings, rows, trees))


def convert(booster: lightgbm.Booster) -> Forest:
    """LightGBM numbers leaves as `Forest` does: a split's left side keeps its number, and the right takes the next."""
    trees = booster.dump_model()["tree_info"]
    room = -(-len(trees) // TOGETHER) * TOGETHER
    splits = np.zeros((room, LEAVES - 1, 3), np.uint16)
    splits[..., 2] = 255  # spare splits move nothing
    values = np.zeros((room, LEAVES), np.float32)

    def leftmost_leaf(tree: int, node: dict) -> int:
        if "split_index" not in node:
            values[tree, node.get("leaf_index", 0)] = node["leaf_value"]
            return node.get("leaf_index", 0)
        leftmost_leaf(tree, node["right_child"])
        leaf = leftmost_leaf(tree, node["left_child"])
        splits[tree, node["split_index"]] = leaf, node["split_feature"], int(node["threshold"])
        return leaf

    for number, tree in enumerate(trees):
        leftmost_leaf(number, tree["tree_structure"])
    return Forest(splits, values)
