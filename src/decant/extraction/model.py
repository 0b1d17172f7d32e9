"""The block classifier: linear scores of hashed tokens, a forest over each block, and a forest over its context."""

from functools import cache
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from decant.extraction.choose import Mask, add_headline, choose
from decant.extraction.context import describe_context
from decant.extraction.features import blank_features, describe_blocks, from_block
from decant.extraction.forest import Forest, predict
from decant.extraction.native import stage
from decant.extraction.outline import Outline, outline_page
from decant.extraction.page import Page
from decant.extraction.tokens import Weights, score_tokens, tokenize
from decant.text.column import Bytes, Offsets

WEIGHTS_FILE = Path(__file__).with_name("weights.npz")


class Description(NamedTuple):
    outline: Outline
    headline: int
    rows: int  # of the features


@stage
def describe(page: Page, blocks: int, name_weights: Weights, word_weights: Weights, features: Bytes) -> Description:
    tokens = tokenize(page, blocks)
    scores = score_tokens(page, tokens, name_weights, word_weights)
    outline, headline = outline_page(page, tokens, scores)
    return Description(outline, headline, describe_blocks(page, tokens, scores, outline, headline, features))


class Model(NamedTuple):
    name_weights: Weights
    word_weights: Weights
    first: Forest
    second: Forest

    def save(self, path: Path) -> None:
        np.savez_compressed(path, self.name_weights, self.word_weights, *self.first, *self.second)

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as file:
            names, words, *trees = file.values()
        return cls(names, words, Forest(*trees[:2]), Forest(*trees[2:]))


@cache
def shipped_model() -> Model:
    return Model.load(WEIGHTS_FILE)


@stage
def main_blocks(pages: list[Page], bounds: Offsets, model: Model, threshold: float, with_headline: bool) -> Mask:
    """Page i has the blocks `bounds[i] : bounds[i + 1]`. Small pages share the forests' vectors."""
    blocks = bounds[len(pages)]
    features, keep = blank_features(blocks), np.empty(blocks, np.bool_)
    seen = []
    for number, page in enumerate(pages):
        first, end = bounds[number], bounds[number + 1]
        seen.append(describe(page, end - first, model.name_weights, model.word_weights, from_block(features, first)))
    chances = predict(model.first, features, blocks)
    for number, page in enumerate(pages):
        first, end, (outline, _, rows) = bounds[number], bounds[number + 1], seen[number]
        describe_context(page, outline, chances[first:end], from_block(features, first), rows)
    chances = predict(model.second, features, blocks)
    for number, page in enumerate(pages):
        first, end, (outline, headline, _) = bounds[number], bounds[number + 1], seen[number]
        choose(page, outline, chances[first:end], threshold, keep[first:end])
        if with_headline:
            add_headline(page, outline, headline, keep[first:end])
    return keep
