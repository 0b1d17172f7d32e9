"""The model's kernels against plain statements of what they compute."""

import numpy as np
import pytest

from decant.extraction.context import describe_context
from decant.extraction.extractor import scan_page
from decant.extraction.features import SPAN_FEATURES, blank_features
from decant.extraction.forest import Forest, predict
from decant.extraction.model import describe, shipped_model
from decant.extraction.outline import Group, Measure, Span
from decant.extraction.tokens import HASH_BITS, WEIGHT_UNIT, Name, Score, score_tokens, tokenize

HTML = b"""<title>Tides of the bay</title><div class=menu><p><a href=/>Home</a><p>Same<p>Same</div>
<div class=story><h1>Tides of the bay</h1><p>High water, 12 feet.<p>Half <a href=/>link.</a></div>"""


def scanned(html=HTML):
    return scan_page(np.frombuffer(html, np.uint8))


def described():
    features = blank_features(scanned()[1])
    outline, headline, rows = describe(*scanned(), *shipped_model()[:2], features)
    return outline, headline, features, rows


@pytest.mark.parametrize("blocks", [1, 3, 64, 65, 200])
def test_a_forest_is_the_sum_of_its_trees(blocks):
    random = np.random.default_rng(blocks)
    splits = np.array([[[random.integers(n + 1), *random.integers([5, 256])] for n in range(31)] for _ in range(10)])
    forest = Forest(splits.astype(np.uint16), random.normal(size=(10, 32)).astype(np.float32))
    features = random.integers(0, 256, (5, -(-blocks // 64) * 64), np.uint8)

    def leaf_of(tree, block):
        at = 0
        for number, (leaf, feature, threshold) in enumerate(tree, 1):
            at = number if at == leaf and features[feature, block] > threshold else at
        return at

    odds = [sum(values[leaf_of(tree, block)] for tree, values in zip(*forest, strict=True)) for block in range(blocks)]
    assert predict(forest, features, blocks) == pytest.approx(1 / (1 + np.exp(-np.array(odds))), abs=1e-5)


def test_a_name_has_the_same_tokens_however_it_is_spelt():
    names = tokenize(*scanned(b"<p class=share-bar>a<p id=shareBar>b<p class=SHARE_BAR2>c<p class='share bar'>d")).names
    dashed, camel, upper, apart = (set(row[1 : row[0] + 1]) for row in names[1:])
    assert dashed == camel == upper > apart


def test_an_element_scores_the_same_as_an_earlier_one_with_its_names():
    page, blocks = scanned(b"<p class=note>a<p class=other>b<p class=note>c<p id=note class=note>d<li class=note>e")
    tokens = tokenize(page, blocks)
    scores = score_tokens(page, tokens, shipped_model().name_weights, shipped_model().word_weights)
    assert tokens.twins[1:].tolist() == [1, 2, 1, 4, 5]
    assert tokens.names[3].tolist() == tokens.names[1].tolist()
    assert scores[2, Score.NAMES] == scores[0, Score.NAMES] != scores[1, Score.NAMES]


def test_scores_sum_the_weights_of_words_and_of_ancestors_names():
    page, blocks = scanned()
    tokens = tokenize(page, blocks)
    weights = np.random.default_rng(0).integers(-127, 128, (1 << HASH_BITS, len(Name)), np.int8)
    scores = score_tokens(page, tokens, weights, weights[:, 0].copy())

    def bag(row, column):
        return weights[row[1 : row[0] + 1], column].sum() * WEIGHT_UNIT / np.sqrt(row[0])

    assert scores[:, Score.WORDS] == pytest.approx([bag(row, 0) for row in tokens.words], abs=1e-4)
    paragraph = page.blocks["element"][1]
    menu = page.elements["parent"][paragraph]
    narrow = sum(bag(tokens.names[element], Name.NARROW) for element in (paragraph, menu))
    near = sum(bag(tokens.names[element], Name.NEAR) for element in (paragraph, paragraph, menu))
    assert scores[1, Score.NAMES] == pytest.approx(narrow + near + bag(tokens.names[0], Name.WIDE), abs=1e-4)


def test_the_outline():
    outline, headline, _, _ = described()
    measures = np.diff(outline.sums, axis=0)
    assert headline == 3
    assert measures[:, Measure.SIZE].tolist() == [4, 4, 4, 16, 20, 10]
    assert measures[:, Measure.LINKED].tolist() == [4, 0, 0, 0, 0, 5]
    assert measures[:, Measure.DIGITS].tolist() == [0, 0, 0, 0, 2, 0]
    assert outline.groups[Group.TEXT].tolist() == [0, 1, 1, 3, 4, 5]
    assert outline.groups[Group.PARENT].tolist() == [0, 0, 0, 3, 3, 3]
    assert outline.spans[[Span.PREVIOUS, Span.SMALL, Span.MEDIUM], 4].tolist() == [[3, 4], [3, 6], [0, 6]]


def test_span_features_are_densities_and_mean_chances():
    outline, _, features, rows = described()
    chances = np.linspace(0.1, 0.9, 6, dtype=np.float32)
    describe_context(scanned()[0], outline, chances, features, rows)
    measures = np.diff(outline.sums, axis=0)
    for span in (Span.SELF, Span.SMALL, Span.SECTION):
        for block, (first, end) in enumerate(outline.spans[span]):
            sizes, linked = measures[first:end, Measure.SIZE], measures[first:end, Measure.LINKED]
            density = features[span * SPAN_FEATURES + 1 + Measure.LINKED, block]
            assert float(density) == pytest.approx(255 * np.sqrt(linked.sum() / sizes.sum()), abs=1.1)
            mean = np.average(chances[first:end], weights=sizes)
            assert float(features[rows + 3 * span, block]) == pytest.approx(255 * mean, abs=1.1)
