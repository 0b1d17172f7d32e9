"""Boosted trees over byte features, evaluated for a whole vector of blocks at a time."""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.cgutils import alloca_once_value, for_range, int8_t, int32_t
from numba.extending import intrinsic
from numpy.typing import NDArray

from decant.extraction.native import address, stage
from decant.extraction.tokens import Floats
from decant.kernels import helper, inline
from decant.text.column import Bytes

LANES = 64
LEAVES = 32
TOGETHER = 5  # trees grown side by side, as each split waits for the one before it in its tree

_FLOAT_LANES = 16
_SPLIT_FIELDS = 3


class Forest(NamedTuple):
    """A tree starts as leaf 0. Its split i moves the blocks of one leaf that are over a threshold to leaf i + 1."""

    splits: NDArray[np.uint16]  # [tree, split] is the leaf, the feature and the threshold
    values: Floats  # [tree, leaf], in log odds


@inline
def padded_width(blocks: int) -> int:
    return -(-blocks // LANES) * LANES


@stage
def predict(forest: Forest, features: Bytes, blocks: int) -> Floats:
    """Each block's probability. `features` is [feature, block], of the `padded_width`."""
    if forest.values.shape[1] != LEAVES or len(forest.values) % TOGETHER:
        raise ValueError("A forest's trees come in fives, each with room for 32 leaves.")
    odds = np.zeros(features.shape[1], np.float32)[:blocks]
    _predict(forest, features, np.empty(TOGETHER * LANES, np.uint8), odds)
    return odds


@helper
def _predict(forest: Forest, features: Bytes, leaves: Bytes, result: Floats) -> None:
    for block in range(0, len(result), LANES):
        for first in range(0, len(forest.splits), TOGETHER):
            _find_leaves(address(forest.splits[first]), address(features) + block, features.shape[1], address(leaves))
            for tree in range(TOGETHER):
                for lane in range(0, min(LANES, len(result) - block), _FLOAT_LANES):
                    sums, reached = address(result) + 4 * (block + lane), address(leaves) + tree * LANES + lane
                    _add_leaf_values(sums, reached, address(forest.values[first + tree]))
    for index in range(len(result)):
        result[index] = 1 / (1 + np.exp(-np.float64(result[index])))


@intrinsic
def _find_leaves(_: Any, splits: Any, features: Any, width: Any, leaves: Any) -> Any:
    """Write the leaves that `LANES` blocks reach in each of `TOGETHER` trees. All but `width` are addresses."""
    vector = ir.VectorType(int8_t, LANES)

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> None:
        splits, features, width, leaves = arguments
        splits, leaves = (
            builder.inttoptr(splits, ir.IntType(16).as_pointer()),
            builder.inttoptr(leaves, vector.as_pointer()),
        )

        def repeated(number: Any) -> Any:
            first = builder.insert_element(vector(None), builder.trunc(number, int8_t), int32_t(0))
            return builder.shuffle_vector(first, first, ir.VectorType(int32_t, LANES)(None))

        reached = [alloca_once_value(builder, vector(None)) for _ in range(TOGETHER)]
        last_leaf = alloca_once_value(builder, vector(None))
        with for_range(builder, width.type(LEAVES - 1)) as split:
            fields = builder.gep(splits, [builder.mul(split.index, width.type(_SPLIT_FIELDS))])
            new_leaf = builder.add(builder.load(last_leaf), vector(1))
            builder.store(new_leaf, last_leaf)
            for tree, own in enumerate(reached):
                places = (int32_t(tree * (LEAVES - 1) * _SPLIT_FIELDS + field) for field in range(_SPLIT_FIELDS))
                leaf, feature, threshold = (builder.load(builder.gep(fields, [place])) for place in places)
                row = builder.add(features, builder.mul(builder.zext(feature, width.type), width))
                values, old = builder.load(builder.inttoptr(row, vector.as_pointer()), align=1), builder.load(own)
                over = builder.icmp_unsigned(">", values, repeated(threshold))
                moves = builder.and_(over, builder.icmp_unsigned("==", old, repeated(leaf)))
                builder.store(builder.select(moves, new_leaf, old), own)
        for tree, own in enumerate(reached):
            builder.store(builder.load(own), builder.gep(leaves, [int32_t(tree)]), align=1)

    return types.void(types.intp, types.intp, types.intp, types.intp), generate


@intrinsic
def _add_leaf_values(_: Any, sums: Any, leaves: Any, values: Any) -> Any:
    """`sums[lane] += values[leaves[lane]]` for `_FLOAT_LANES` lanes. All three are addresses."""
    floats = ir.VectorType(ir.FloatType(), _FLOAT_LANES)

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> None:
        sums, halves = (builder.inttoptr(argument, floats.as_pointer()) for argument in arguments[::2])
        narrow = builder.load(builder.inttoptr(arguments[1], ir.VectorType(int8_t, _FLOAT_LANES).as_pointer()), align=1)
        leaves = builder.zext(narrow, ir.VectorType(int32_t, _FLOAT_LANES))
        places = builder.and_(leaves, leaves.type(_FLOAT_LANES - 1))

        def looked_up(half: int) -> Any:
            """LLVM knows this pattern as one shuffle."""
            table, found = builder.load(builder.gep(halves, [int32_t(half)]), align=4), floats(None)
            for lane in map(int32_t, range(_FLOAT_LANES)):
                value = builder.extract_element(table, builder.extract_element(places, lane))
                found = builder.insert_element(found, value, lane)
            return found

        found = builder.select(builder.icmp_unsigned("==", places, leaves), looked_up(0), looked_up(1))
        builder.store(builder.fadd(builder.load(sums, align=4), found), sums, align=4)

    return types.void(types.intp, types.intp, types.intp), generate
