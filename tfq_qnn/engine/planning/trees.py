"""Prices contraction trees and anneals them. Compiled, since a good search tries millions of changes.

A tree is a set of arrays with a row for each leaf and then one for each product: the tensor's labels, their
number, and its kind, which is its level times two plus one if it is complex.
"""

import math
from typing import NamedTuple

import numpy as np

from ..compiled import compiled, helper
from .costs import COSTS
from .plan import Level

# A tensor with more labels is beyond any memory, and no search would mend its tree.
MAX_LABELS = 64
_SAMPLE, _SHARED = int(Level.SAMPLE), int(Level.SHARED)


class Tree(NamedTuple):
    """`children` and `times` count only for products. `lengths` and `marks` have an entry for each label."""

    labels: np.ndarray
    ranks: np.ndarray
    kinds: np.ndarray
    children: np.ndarray
    times: np.ndarray
    lengths: np.ndarray
    marks: np.ndarray
    shared_weight: float


@compiled
def fill_tree(tree: Tree, leaves: int, uses: np.ndarray, stats: np.ndarray) -> bool:
    """Works out each product from its children, which come before it. Returns False if one is hopeless.

    `uses` counts each label's leaves, and the output as one. `stats` gets each tensor's number of values,
    its multiply-adds and its depth.
    """
    labels, ranks, marks = tree.labels, tree.ranks, tree.marks
    for node in range(len(ranks)):
        if node >= leaves:
            a, b = tree.children[node, 0], tree.children[node, 1]
            _mark(tree, a, 1)
            _mark(tree, b, 2)
            rank, work = 0, 1.0
            for side in range(2):
                child = tree.children[node, side]
                for i in range(ranks[child]):
                    label = labels[child, i]
                    if side and marks[label] == 3:
                        continue
                    work *= tree.lengths[label]
                    uses[label] -= marks[label] == 3
                    if marks[label] != 3 or uses[label] > 1:
                        if rank == MAX_LABELS:
                            return False
                        labels[node, rank] = label
                        rank += 1
            _mark(tree, a, -1)
            _mark(tree, b, -2)
            ranks[node], tree.kinds[node] = rank, _product_kind(tree.kinds[a], tree.kinds[b])
            tree.times[node] = _time(tree, a, b, node)
            stats[node, 1] = work * (1 + tree.kinds[a] % 2) * (1 + tree.kinds[b] % 2)
            stats[node, 2] = 1 + max(stats[a, 2], stats[b, 2]) if tree.kinds[node] > 1 else 0
        stats[node, 0] = _size(tree, node) * (1 + tree.kinds[node] % 2)
    return True


@compiled
def anneal_tree(
    tree: Tree, leaves: int, draws: np.ndarray, sweeps: int, heat: float, best: np.ndarray
) -> None:
    """Rotates the tree at random, and leaves the children of the quickest form seen in `best`.

    The last row of the tree is spare. `draws` holds the state of the random numbers.
    """
    children, times, spare = tree.children, tree.times, len(tree.ranks) - 1
    least = np.inf
    for sweep in range(sweeps):
        temperature = heat * max(1 - 1.25 * sweep / sweeps, 0.0) ** 2
        total = 0.0
        for node in range(leaves, spare):
            total += times[node]
        if total < least:
            least = total
            for node in range(leaves, spare):
                best[node, 0], best[node, 1] = children[node, 0], children[node, 1]
        for node in range(leaves, spare):
            side = int(_draw(draws) < 0.5)
            side = side if children[node, side] >= leaves else 1 - side
            inner, outer = children[node, side], children[node, 1 - side]
            if inner < leaves:
                continue
            # (stays, goes), outer  ->  (stays, outer), goes
            which = int(_draw(draws) < 0.5)
            stays, goes = children[inner, which], children[inner, 1 - which]
            if not _join(tree, stays, outer, goes, node, spare):
                continue
            first, second = _time(tree, stays, outer, spare), _time(tree, spare, goes, node)
            ratio = (first + second) / (times[inner] + times[node])
            if ratio <= 1 or (temperature > 0 and math.log(ratio) < -temperature * math.log(_draw(draws))):
                children[inner, 1 - which], children[node, 1 - side] = outer, goes
                times[inner], times[node] = first, second
                tree.ranks[inner], tree.kinds[inner] = tree.ranks[spare], tree.kinds[spare]
                for i in range(tree.ranks[spare]):
                    tree.labels[inner, i] = tree.labels[spare, i]


@helper
def _join(tree: Tree, a: int, b: int, sibling: int, parent: int, result: int) -> bool:
    """Writes the product of `a` and `b` to `result`: it keeps the labels that its sibling or parent has."""
    _mark(tree, sibling, 1)
    _mark(tree, parent, 1)
    rank = 0
    for child in (a, b):
        for i in range(tree.ranks[child]):
            label = tree.labels[child, i]
            if tree.marks[label] and rank < MAX_LABELS:
                tree.marks[label] = 0
                tree.labels[result, rank] = label
                rank += 1
    for other in (sibling, parent):
        for i in range(tree.ranks[other]):
            tree.marks[tree.labels[other, i]] = 0
    tree.ranks[result], tree.kinds[result] = rank, _product_kind(tree.kinds[a], tree.kinds[b])
    return rank < MAX_LABELS


@helper
def _time(tree: Tree, a: int, b: int, result: int) -> float:
    """Estimates the nanoseconds that one product adds to each sample."""
    _mark(tree, a, 1)
    first, second, own = _size(tree, a), 1.0, 1.0
    for i in range(tree.ranks[b]):
        label = tree.labels[b, i]
        second *= tree.lengths[label]
        own *= 1.0 if tree.marks[label] else tree.lengths[label]
    _mark(tree, a, -1)
    kind_a, kind_b, kind = tree.kinds[a], tree.kinds[b], tree.kinds[result]
    size, level = _size(tree, result) * (1 + kind % 2), kind // 2
    work = first * own * (1 + kind_a % 2) * (1 + kind_b % 2)
    first, second = first * (1 + kind_a % 2), second * (1 + kind_b % 2)
    largest = max(first, second, size)
    each = COSTS.cached_float if 8 * largest < COSTS.cached_floats else COSTS.uncached_float
    if level < _SAMPLE:
        time = work * 2 * COSTS.multiply_add + (first + second + size) * COSTS.moved_number / 2
        time += (1 + (kind_a & kind_b & 1)) * 3 * COSTS.instruction
        return time * tree.shared_weight * (1.0 if level == _SHARED else 0.05)
    # An operand that the batch shares is read once for all lanes, after a copy of its own.
    shared = COSTS.moved_number * tree.shared_weight
    first *= each if kind_a // 2 == _SAMPLE else shared
    second *= each if kind_b // 2 == _SAMPLE else shared
    as_matrix = 3 * min(first, second) if kind_a & kind_b & 1 else 0.0
    return work * COSTS.multiply_add + first + second + as_matrix + size * each + COSTS.instruction / 4


@helper
def _size(tree: Tree, node: int) -> float:
    size = 1.0
    for i in range(tree.ranks[node]):
        size *= tree.lengths[tree.labels[node, i]]
    return size


@helper
def _mark(tree: Tree, node: int, amount: int) -> None:
    for i in range(tree.ranks[node]):
        tree.marks[tree.labels[node, i]] += amount


@helper
def _product_kind(a: int, b: int) -> int:
    return max(a, b) | (a | b) & 1


@helper
def _draw(state: np.ndarray) -> float:
    """A linear congruential generator, which gives the same numbers everywhere."""
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return ((state[0] >> np.uint64(11)) + 0.5) / 2.0**53
