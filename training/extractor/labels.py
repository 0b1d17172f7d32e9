"""Turns a page's labelled text or snippets into a target and a weight for each block."""

import re
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from xxhash import xxh3_64_intdigest

from decant.extraction.page import Page, Within
from decant.extraction.tags import Attribute, Tag
from training.extractor.pages import LabelledPage, block_texts

_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")
_BYLINE = re.compile(rb"byline|(?:post|entry|article)[-_]*(?:meta|date|author)", re.IGNORECASE)
_SEED_WORDS = 3
_MAX_REPEATS = 40

SNIPPET_WEIGHT = 0.15  # where all of a page's main text weighs about 1
EXTRA_SNIPPET_WEIGHT = 0.03  # on pages that also have their whole text labelled
FILLED_WEIGHT = 0.3
TRIMMING_WEIGHT = 0.04
EDGE_WEIGHT = 0.015
SET_WEIGHTS = {"magic-html": 2}  # small, and the only one with many languages


class Labels(NamedTuple):
    target: np.ndarray  # the share of the block that is main text
    weight: np.ndarray  # 0 where nothing is known


def words_of(text: str) -> list[str]:
    return _WORD.findall(text.lower())


def label_blocks(labelled: LabelledPage) -> Labels:
    page, count = labelled.scan()
    texts = block_texts(page, count)
    words = [words_of(text) for text in texts]
    sizes = np.array([len(block) for block in words], np.int64)
    wanted, unwanted = (_holding(texts, snippets or []) for snippets in (labelled.must_have, labelled.must_not_have))
    if labelled.main_text is None:
        target, weight = _from_snippets(page, sizes, wanted, unwanted)
    else:
        target, weight = _from_text(page, words, sizes, labelled.main_text)
        weight += EXTRA_SNIPPET_WEIGHT * unwanted * (target < 0.5) + EDGE_WEIGHT * _edges(target) * (weight > 0)
    if labelled.kind == "article":
        trimmings = _trimmings(page, texts)
        target[trimmings] = 0
        weight[trimmings] = np.maximum(weight[trimmings], TRIMMING_WEIGHT * min(1, 5 / max(trimmings.sum(), 1)))
    return Labels(target, weight * SET_WEIGHTS.get(labelled.set, 1))


def _trimmings(page: Page, texts: list[str]) -> np.ndarray:
    """Captions and bylines, by their markup. The sets disagree on them; Decant leaves them out."""
    found = np.zeros(len(texts), bool)
    for index, (block, text) in enumerate(zip(page.blocks, texts, strict=False)):
        box = page.elements["box"][block["element"]]
        near = [block["element"], box, page.elements["parent"][box]]
        small = [number for number in near if page.elements["end"][number] - page.elements["first"][number] < 5]
        names = b" ".join(page.html[start:end].tobytes() for start, end in page.attributes[small, Attribute.CLASS])
        tags = page.elements["tag"][near].tolist()
        caption = Tag.FIGCAPTION in tags or (b"caption" in names.lower() and Tag.CAPTION not in tags)
        found[index] = (caption and len(text) < 500) or (len(text) < 120 and bool(_BYLINE.search(names)))
    return found


def _edges(target: np.ndarray) -> np.ndarray:
    """The blocks at either end of the main text, where dates and share bars stand."""
    index, main = np.arange(len(target)), np.flatnonzero(target > 0.5)
    if not len(main):
        return index < 0
    return (main[0] - 3 <= index) & (index <= main[0]) | (main[-1] <= index) & (index <= main[-1] + 2)


def _from_text(page: Page, words: list[list[str]], sizes: np.ndarray, main_text: str) -> Labels:
    count = len(words)
    hidden = page.elements["within"][page.blocks["element"][:count]] & Within.HIDDEN != 0
    matched = align(words, hidden, main_text)
    target = matched / np.maximum(sizes, 1)
    for index in np.flatnonzero(sizes == 0):  # marks alone go with the text around them
        target[index] = min(target[index - 1], target[min(index + 1, count - 1)] or target[min(index + 2, count - 1)])
    # A page's F1 changes by a block's share of the main text.
    weight = (np.minimum(sizes, 150) + 2) / (matched.sum() + 0.1 * sizes.sum() + 60)
    if matched.sum() < 0.5 * len(words_of(main_text)):  # most of the label is not in the HTML
        weight *= 0.2
    weight[_cut_off(page, sizes, target)] = 0
    return Labels(np.clip(1.5 * target - 0.25, 0, 1), weight)


def _cut_off(page: Page, sizes: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Some labels stop in the middle of a long text. Nothing is known from there to the last paragraph like theirs."""
    blocks, elements = page.blocks[: len(sizes)], page.elements[: page.state["elements"][0]]
    paths = [0]
    for (parent, tag), (start, end) in zip(
        elements[["parent", "tag"]][1:].tolist(), page.attributes[1:, Attribute.CLASS], strict=False
    ):
        paths.append(xxh3_64_intdigest(b"%d %s" % (tag, page.html[start:end].tobytes()[:6]), paths[parent]))
    path = np.array(paths, np.uint64)[elements["box"][blocks["element"]]]
    prose = (sizes >= 15) & (2 * blocks["link_bytes"] < blocks["end"] - blocks["start"])
    kept = np.flatnonzero(prose & (target > 0.5))
    index = np.arange(len(sizes))
    if len(kept) < 3:
        return index < 0
    alike = np.flatnonzero(prose & (index > kept[-1]) & np.isin(path, path[kept]))
    if len(alike) < 5 or sizes[alike].sum() < 0.25 * sizes[kept].sum():
        return index < 0
    return (index > kept[-1]) & (index <= alike[-1]) & (target < 0.5)


def align(blocks: list[list[str]], hidden: np.ndarray, main_text: str) -> np.ndarray:
    """How many words of each block are in the main text. Longest runs match first, and each word matches once."""
    found = [word for block in blocks for word in block]
    owner = np.repeat(np.arange(len(blocks)), [len(block) for block in blocks])
    lines = [words_of(line) for line in main_text.splitlines()]
    truth = [word for line in lines for word in line]
    taken, used = np.zeros(len(found), bool), np.zeros(len(truth), bool)
    runs = sorted(_common_runs(found, truth), key=lambda run: (-run[2] * (1 - 0.2 * hidden[owner[run[0]]]), run[0]))
    for at, true_at, length in runs:
        free = ~taken[at : at + length] & ~used[true_at : true_at + length]
        if free.sum() >= _SEED_WORDS:
            taken[at : at + length] |= free
            used[true_at : true_at + length] |= free
    matched = np.bincount(owner[taken], minlength=len(blocks))
    _match_short_lines(blocks, lines, used, matched)
    return matched


def _common_runs(found: list[str], truth: list[str]) -> list[tuple[int, int, int]]:
    places = defaultdict(list)
    for at in range(len(truth) - _SEED_WORDS + 1):
        places[tuple(truth[at : at + _SEED_WORDS])].append(at)
    runs = []
    for at in range(len(found) - _SEED_WORDS + 1):
        for true_at in places.get(tuple(found[at : at + _SEED_WORDS]), [])[:_MAX_REPEATS]:
            if at and true_at and found[at - 1] == truth[true_at - 1]:
                continue
            length, limit = _SEED_WORDS, min(len(found) - at, len(truth) - true_at)
            while length < limit and found[at + length] == truth[true_at + length]:
                length += 1
            runs.append((at, true_at, length))
    return runs


def _match_short_lines(blocks: list[list[str]], lines: list[list[str]], used: np.ndarray, matched: np.ndarray) -> None:
    """A line too short for a run goes to the equal block nearest to matched text."""
    anchors = np.flatnonzero(matched)
    spare = defaultdict(list)
    for index, block in enumerate(blocks):
        if 0 < len(block) < _SEED_WORDS and not matched[index] and len(anchors):
            spare[tuple(block)].append((np.abs(anchors - index).min(), index))
    at = 0
    for line in lines:
        candidates = spare.get(tuple(line))
        if candidates and not used[at : at + len(line)].any():
            nearest = min(candidates)
            candidates.remove(nearest)
            matched[nearest[1]] = len(line)
        at += len(line)


def _holding(texts: list[str], snippets: list[str]) -> np.ndarray:
    """Each snippet's one vote, shared among the blocks that hold it."""
    flat = [" ".join(text.split()) for text in texts]
    starts = np.cumsum([0, *(len(text) + 1 for text in flat)])
    page, votes = " ".join(flat), np.zeros(len(texts))
    for snippet in filter(None, (" ".join(snippet.replace("\xad", "").split()) for snippet in snippets)):
        places = [
            np.searchsorted(starts, [match.start(), match.end() - 1], "right") - 1
            for match in re.finditer(re.escape(snippet), page)
        ]
        for first, last in places:
            votes[first : last + 1] += 1 / len(places) ** 2 / (last + 1 - first)
    return np.minimum(votes, 1)


def _from_snippets(page: Page, sizes: np.ndarray, wanted: np.ndarray, unwanted: np.ndarray) -> Labels:
    """Siblings of wanted blocks that stand between them are main text too, and blocks far outside are not."""
    target, weight = (wanted > unwanted).astype(float), SNIPPET_WEIGHT * np.maximum(wanted, unwanted)
    sure = np.flatnonzero(wanted > 0.4)
    if len(sure) < 2:
        return Labels(target, weight)
    boxes = page.elements[page.elements["box"][page.blocks["element"][: len(sizes)]]]
    family = boxes["parent"].astype(np.int64) * 256 + boxes["tag"]
    index = np.arange(len(sizes))
    between = (index > sure[0]) & (index < sure[-1]) & np.isin(family, family[sure]) & (weight == 0)
    target[between] = 1
    holders = page.elements[: page.state["elements"][0]]
    container = holders[(holders["first"] <= sure[0]) & (holders["end"] > sure[-1])][-1]
    outside = ((index < container["first"] - 8) | (index >= container["end"] + 3)) & (weight == 0)
    filled = (between | outside) * (np.minimum(sizes, 150) + 2)
    return Labels(
        target, weight + FILLED_WEIGHT * filled / (sizes[sure[0] : sure[-1] + 1].sum() + 0.1 * sizes.sum() + 60)
    )
