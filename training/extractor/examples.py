"""Pages made ready for training: a weighted sample of each one's blocks, with their tokens."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from xxhash import xxh3_64_intdigest

from decant.extraction.page import Page
from decant.extraction.tokens import HASH_BITS, Name, TokenRows, tokenize
from training.extractor.augment import disguise, shorten
from training.extractor.labels import Labels
from training.extractor.pages import LabelledPage, block_texts

HASHES = 1 << HASH_BITS
ALTERED_SHARE = 0.7
SHORTENED_SHARE = 0.6  # of the altered articles
LIGHT = 0.012  # blocks that weigh less are sampled, and those drawn weigh this much


@dataclass(frozen=True, kw_only=True)
class Example:
    page: LabelledPage
    site: str
    altered: bool
    blocks: np.ndarray  # the sample
    target: np.ndarray
    weight: np.ndarray
    # The linear scores are products of these with the weights, as `score_tokens` computes them.
    paths: sparse.csr_array  # [block, element and role]
    names: sparse.csr_array  # [element and role, token and column]
    words: sparse.csr_array  # [block, token]
    page_names: sparse.csr_array  # [1, token]


def make_examples(labelled: LabelledPage, labels: Labels, seed: int) -> list[Example]:
    """The page, and by chance an altered copy."""
    random = np.random.default_rng([seed, xxh3_64_intdigest(labelled.html)])
    site = labelled.site
    examples = [_sample(labelled, labels, site, False, random)]
    if random.random() < ALTERED_SHARE:
        if labelled.kind == "article" and random.random() < SHORTENED_SHARE:
            labelled, labels = _shortened(labelled, labels, random)
        copy = disguise(labelled, random)
        if copy.scan()[1] == len(labels.target):
            examples.append(_sample(copy, Labels(labels.target, labels.weight / 2), site, True, random))
    return examples


def _shortened(labelled: LabelledPage, labels: Labels, random: np.random.Generator) -> tuple[LabelledPage, Labels]:
    texts = block_texts(*labelled.scan())
    copy = shorten(labelled, {text for text, target in zip(texts, labels.target, strict=True) if target > 0.5}, random)
    originals = iter(enumerate(texts))
    sources = [next((at for at, old in originals if old == text), -1) for text in block_texts(*copy.scan())]
    if not sources or -1 in sources:
        return labelled, labels
    target, weight = labels.target[sources], labels.weight[sources]
    growth = (labels.target @ labels.weight + 0.3) / (target @ weight + 0.3)  # each block is now more of the text
    return copy, Labels(target, weight * growth)


def _sample(labelled: LabelledPage, labels: Labels, site: str, altered: bool, random: np.random.Generator) -> Example:
    page, count = labelled.scan()
    blocks = np.flatnonzero(random.random(count) * LIGHT < labels.weight)
    tokens = tokenize(page, count)
    own = _bags(tokens.names)
    distinct = np.unique(own.indices)
    narrow, wide = (sparse.diags_array((tokens.wide == flag).astype(np.float32)) @ own for flag in (False, True))
    assert (Name.NARROW, Name.WIDE, Name.NEAR) == (0, 1, 2)
    names = sparse.block_array([[narrow, wide, None], [None, None, own]], format="csr")
    paths = _paths(page, blocks, len(tokens.names))
    used = np.unique(paths.indices)
    return Example(
        page=labelled,
        site=site,
        altered=altered,
        blocks=blocks,
        target=labels.target[blocks],
        weight=np.maximum(labels.weight[blocks], LIGHT),
        paths=paths[:, used],
        names=names[used],
        words=_bags(tokens.words[blocks]),
        page_names=_bags(np.array([[len(distinct), *distinct]])),
    )


def _bags(rows: TokenRows) -> sparse.csr_array:
    counts = rows[:, 0].astype(np.int64)
    tokens = rows[:, 1:][np.arange(rows.shape[1] - 1) < counts[:, None]].astype(np.int32)
    values = np.repeat(counts**-0.5, counts).astype(np.float32)
    return sparse.csr_array((values, tokens, np.cumsum([0, *counts], dtype=np.int32)), (len(rows), HASHES))


def _paths(page: Page, blocks: np.ndarray, elements: int) -> sparse.csr_array:
    """Each block's ancestors, and after those columns its near elements."""
    parent, chosen = page.elements["parent"], page.blocks[blocks]
    row, element = np.arange(len(blocks)), chosen["element"]
    box = page.elements["box"][element]
    rows, columns = [row] * 3, [elements + near for near in (chosen["lead"], box, parent[box])]
    while len(row):
        rows.append(row)
        columns.append(element)
        row, element = row[element > 0], parent[element[element > 0]]
    places = np.concatenate(rows).astype(np.int32), np.concatenate(columns)
    return sparse.csr_array((np.ones(len(places[0]), np.float32), places), (len(blocks), 2 * elements))
