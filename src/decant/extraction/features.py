"""What the first forest sees of each block: itself, its neighbours and its containers, as one byte a feature."""

import numpy as np

from decant.extraction.forest import padded_width
from decant.extraction.native import stage
from decant.extraction.outline import Group, Measure, Outline, Span, Sums, box_tag, total
from decant.extraction.page import Page, Within
from decant.extraction.tags import Tag
from decant.extraction.tokens import Floats, Score, Tokens
from decant.kernels import helper, inline
from decant.text.column import Bytes

_LANDMARKS = tuple(
    sum(1 << Tag[name] - Tag.LI for name in names.split())
    for names in [
        *["LI", "DL", "PRE", "BLOCKQUOTE", "TABLE", "H1 H2 H3 H4 H5 H6", "ARTICLE", "MAIN", "HEADER", "FOOTER"],
        *["NAV", "ASIDE", "FIGURE FIGCAPTION", "FORM", "NOSCRIPT"],
    ]
)
_MEASURES, _SCORES = len(Measure), len(Score)
_SIZE, _PROSE = Measure.SIZE.value, Measure.PROSE.value
_NEAR_SPANS = Span.LARGE + 1
_FEATURE_ROOM = 288

SPAN_FEATURES = _MEASURES + 1
NEIGHBOUR_FEATURES = range(SPAN_FEATURES, _NEAR_SPANS * SPAN_FEATURES)  # those that describe other blocks


@inline
def share(value: float | np.float32) -> float:
    """From 0 to 1, finer near 0."""
    return 255.0 * np.sqrt(np.float32(value))


@inline
def amount(value: float) -> float:
    """From 0 to about 100,000, finer near 0."""
    return 14.0 * np.sqrt(np.sqrt(np.float32(value)))


@inline
def signed(value: float) -> float:
    return 128.0 + (0.5 * amount(value) if value >= 0 else -0.5 * amount(-value))


@inline
def put(features: Bytes, row: int, index: int, values: tuple[float, ...]) -> int:
    """Write one block's values from `row` on, and return the next free row."""
    for offset in range(len(values)):
        features[row + offset, index] = np.int32(min(max(values[offset], 0.0), 255.0))
    return row + len(values)


@stage
def blank_features(blocks: int) -> Bytes:
    """[feature, block], padded, and with room for the second forest and a spare row for `from_block`."""
    return np.zeros((_FEATURE_ROOM + 1, padded_width(blocks)), np.uint8)


@stage
def from_block(features: Bytes, first: int) -> Bytes:
    """As `features[:-1, first:]` but contiguous, which loops need to become vector instructions."""
    width = features.shape[1]
    return features.reshape(-1)[first : first + _FEATURE_ROOM * width].reshape(_FEATURE_ROOM, width)


@stage
def describe_blocks(
    page: Page, tokens: Tokens, scores: Floats, outline: Outline, headline: int, features: Bytes
) -> int:
    """Return the number of features."""
    blocks = len(scores)
    row = _put_spans(outline, np.empty((_MEASURES, blocks), np.float32), features)
    row = _put_scores(tokens, scores, outline, features, row)
    row = _put_markup(page, outline, features, row)
    row = _put_groups(outline, np.zeros((blocks, 4)), features, row)
    return _put_place(page, outline, headline, features, row)


@helper
def _put_spans(outline: Outline, totals: Floats, features: Bytes) -> int:
    """For each span: its size, its share of the page's prose, and the density of each other measure."""
    sums, count = outline.sums, len(outline.lines)
    per_prose = np.float32(1 / (sums[count, _PROSE] + 1))
    sizes, prose, row = totals[_SIZE], totals[_PROSE], 0
    for span in range(_NEAR_SPANS):
        for index in range(count):
            low, high = sums[outline.spans[span, index, 0]], sums[outline.spans[span, index, 1]]
            for measure in range(_MEASURES):
                totals[measure, index] = high[measure] - low[measure]
        # One row at a time, these loops become vector instructions.
        amounts, shares = features[row], features[row + 1]
        for index in range(count):
            amounts[index] = min(amount(sizes[index]), 255.0)
            shares[index] = share(prose[index] * per_prose)
        for measure in range(1, _MEASURES):
            values, densities = totals[measure], features[row + 1 + measure]
            for index in range(count):
                densities[index] = share(min(values[index] / (sizes[index] + np.float32(1e-3)), np.float32(1)))
        row += SPAN_FEATURES
    return row


@helper
def _put_scores(tokens: Tokens, scores: Floats, outline: Outline, features: Bytes, first_row: int) -> int:
    row = first_row
    for index in range(len(scores)):
        for score in range(_SCORES):
            put(features, first_row + score, index, (128.0 + 16 * scores[index, score],))
        line = outline.lines[index]
        values = (
            128.0 + 16 * scores[line.heading, Score.WORDS.value],
            128.0 + 16 * scores[line.heading, Score.NAMES.value],
            255.0 * tokens.echoes[index, 0],
            255.0 * tokens.echoes[index, 1],
            share(line.capitals / total(outline.sums, index, index + 1, _SIZE)),
            line.ends_sentence + 1.0,
            outline.lines[max(index - 1, 0)].ends_sentence + 1.0,
            1.0 * (index - line.heading),
            1.0 * line.colon,
        )
        row = put(features, first_row + _SCORES, index, values)
    return row


@helper
def _put_markup(page: Page, outline: Outline, features: Bytes, first_row: int) -> int:
    row, last = first_row, len(outline.lines) - 1
    for index in range(last + 1):
        block, following = page.blocks[index], page.blocks[index + 1]
        element, node = page.elements[block.element], outline.nodes[block.element]
        box, per_byte = page.elements[element.box], 255 / (block.end - block.start)
        before, after = max(index - 1, 0), min(index + 1, last)
        depth = outline.nodes[element.box].depth
        values = (
            1.0 * box.tag,
            1.0 * page.elements[box.parent].tag,
            1.0 * page.elements[block.lead].tag,
            1.0 * box_tag(page, before),
            1.0 * box_tag(page, after),
            1.0 * (element.within & (Within.HIDDEN | Within.COLLAPSED)),
            block.strong_bytes * per_byte,
            block.emphasis_bytes * per_byte,
            block.control_bytes * per_byte,
            1.0 * block.ends_in_link,
            1.0 * block.links,
            1.0 * following.images,
            1.0 * block.local_links,
            1.0 * block.tags,
            1.0 * following.tags,
            1.0 * block.breaks,
            1.0 * following.breaks,
            1.0 * block.rules,
            1.0 * depth,
            1.0 * (box.end - box.first),
            128.0 + depth - outline.nodes[page.elements[page.blocks[before].element].box].depth,
            128.0 + depth - outline.nodes[page.elements[page.blocks[after].element].box].depth,
        )
        row = put(features, first_row, index, values)
        for landmark in range(len(_LANDMARKS)):
            features[row + landmark, index] = node.landmarks & _LANDMARKS[landmark] != 0
    return row + len(_LANDMARKS)


@helper
def _put_groups(outline: Outline, tallies: Sums, features: Bytes, row: int) -> int:
    """How many blocks share the text, the style or the parent, and what those hold."""
    sums, count = outline.sums, len(outline.lines)
    per_prose = 1 / (sums[count, _PROSE] + 1)
    for group in range(len(outline.groups)):
        leaders = outline.groups[group]
        for index in range(count):
            tallies[index, 0] = tallies[index, 1] = tallies[index, 2] = tallies[index, 3] = 0
            tally = tallies[leaders[index]]
            tally[0] += 1
            tally[1] += total(sums, index, index + 1, _SIZE)
            tally[2] += total(sums, index, index + 1, _PROSE)
            tally[3] += total(sums, index, index + 1, Measure.LINKED.value)
        first_row = row
        for index in range(count):
            tally = tallies[leaders[index]]
            values = (
                tally[0],
                amount(index - leaders[index]),
                amount(tally[1] / tally[0]),
                share(tally[2] * per_prose),
                share(tally[3] / tally[1]),
            )
            row = put(features, first_row, index, values)
    return row


@helper
def _put_place(page: Page, outline: Outline, headline: int, features: Bytes, first_row: int) -> int:
    """Where the block stands from the headline, and what the page is like."""
    sums, count, row = outline.sums, len(outline.lines), first_row
    per_prose = 1 / (sums[count, _PROSE] + 1)
    landmarks = 0
    for index in range(count):
        landmarks |= outline.nodes[page.blocks[index].element].landmarks
    for index in range(count):
        number = page.blocks[index].element
        shared = page.elements[outline.nodes[number].headline]
        small = outline.spans[Span.SMALL.value, index]
        values = (
            signed(50.0 * (index - headline)),
            signed(total(sums, headline, index, _PROSE)),
            128 + 127 * total(sums, headline, index, _PROSE) * per_prose,
            share(total(sums, shared.first, shared.end, _PROSE) * per_prose),
            share((shared.end - shared.first) / count),
            1.0 * (outline.nodes[number].depth - outline.nodes[outline.nodes[number].headline].depth),
            1.0 * (outline.groups[Group.TEXT.value, index] == outline.groups[Group.TEXT.value, headline]),
            1.0 * (index - small[0]),
            1.0 * (small[1] - index),
            255 * index / count,
            255 * sums[index, _PROSE] * per_prose,
            255 - 255 * sums[index + 1, _PROSE] * per_prose,
            1.0 * (landmarks & _LANDMARKS[6] != 0) + 2 * (landmarks & _LANDMARKS[7] != 0),
        )
        row = put(features, first_row, index, values)
    return row
