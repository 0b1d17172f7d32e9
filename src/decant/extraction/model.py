"""The block classifier: linear scores of hashed tokens, a forest over each block, and a forest over its context."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from decant.extraction.context import describe_context
from decant.extraction.features import describe_blocks
from decant.extraction.forest import Forest
from decant.extraction.outline import Outline, outline_page
from decant.extraction.page import Page
from decant.extraction.tokens import Floats, Weights, score_tokens, tokenize
from decant.text.column import Bytes

WEIGHTS_FILE = Path(__file__).with_name("weights.npz")


class Description(NamedTuple):
    outline: Outline
    headline: int
    features: Bytes
    rows: int  # of `features` in use


def describe(page: Page, blocks: int, name_weights: Weights, word_weights: Weights) -> Description:
    tokens = tokenize(page, blocks)
    scores = score_tokens(page, tokens, name_weights, word_weights)
    outline, headline = outline_page(page, tokens, scores)
    return Description(outline, headline, *describe_blocks(page, tokens, scores, outline, headline))


@dataclass(frozen=True)
class Model:
    name_weights: Weights
    word_weights: Weights
    first: Forest
    second: Forest

    def judge(self, page: Page, blocks: int) -> tuple[Description, Floats]:
        """Each block's chance of being main text."""
        seen = describe(page, blocks, self.name_weights, self.word_weights)
        describe_context(page, seen.outline, self.first.chances(seen.features, blocks), seen.features, seen.rows)
        return seen, self.second.chances(seen.features, blocks)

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
