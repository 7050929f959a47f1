"""Chooses the order in which to contract a network.

The starting orders count multiplications alone. Annealing then reshapes them for what sets the time here:
memory traffic, the overhead of small products, and the work that a batch shares.
"""

from copy import deepcopy
from functools import cached_property
from operator import attrgetter

import numpy as np

from .costs import COSTS, Cost, shared_weight
from .network import Network
from .orders import Pairs, greedy_orders, time_order
from .plan import Level
from .trees import MAX_LABELS, Tree, anneal_tree, fill_tree

_TIME = attrgetter("cost.nanoseconds")
_HOPELESS = Cost(*[2.0**MAX_LABELS] * 5)
# A start may be this many times as slow as the best, and still be annealed.
_MAX_SETBACK = 300
_HEATS = 0.25, 0.05
_FEWEST_SWEEPS, _MOST_SWEEPS = 10, 3000
# What a greedy order costs, in moves of the annealer for each leaf.
_MOVES_A_GREEDY_LEAF = 600


class Path:
    """An order of contraction for a network, and its cost."""

    def __init__(self, network: Network, pairs: Pairs) -> None:
        self.network, self.pairs = network, pairs
        self._leaves = count = len(network.leaves)
        self.cost = _HOPELESS
        if max(len(leaf.labels) for leaf in network.leaves) > MAX_LABELS:
            return
        # One row more than the tree has, for the annealer.
        rows = count + len(pairs) + 1
        self._tree = tree = Tree(
            np.zeros((rows, MAX_LABELS), np.int32),
            np.zeros(rows, np.int64),
            np.zeros(rows, np.int64),
            np.zeros((rows, 2), np.int64),
            np.zeros(rows),
            np.array(network.sizes, float),
            np.zeros(len(network.sizes), np.int64),
            shared_weight(network.batch),
        )
        ranks, kinds, labels = network.table
        tree.ranks[:count], tree.kinds[:count] = ranks, kinds
        tree.labels[:count][np.arange(MAX_LABELS) < ranks[:, None]] = labels
        tree.children[count:-1] = np.reshape(pairs, (-1, 2))
        uses = np.bincount([*labels, *network.output], minlength=len(network.sizes))
        stats = np.zeros((rows - 1, 3))
        if fill_tree(tree._replace(ranks=tree.ranks[:-1]), count, uses, stats):
            sizes, work, depths = stats.T
            each, times = tree.kinds[:-1] // 2 == Level.SAMPLE, tree.times[:-1]
            # Products of one depth and time are mostly of one shape, and then become one step.
            steps = len(np.unique((depths + 1j * times)[depths > 0]))
            time = times.sum() + steps * COSTS.writing_a_step / COSTS.calls * tree.shared_weight / 4
            self.cost = Cost(
                time, work[each].sum(), sizes[each].max(initial=1), sizes[each].sum(), sizes[~each].sum()
            )

    @cached_property
    def labels(self) -> list[tuple[int, ...]]:
        """The labels of every leaf and product, in order of appearance in its operands."""
        tree = self._tree
        rows = tree.labels[:-1, : tree.ranks.max()].tolist()
        return [tuple(row[:rank]) for row, rank in zip(rows, tree.ranks.tolist(), strict=False)]

    def annealed(self, moves: float, heat: float, seed: int) -> "Path":
        """Returns the better of this path and one found by random rotations of its tree."""
        if self._leaves <= 2 or self.cost is _HOPELESS:
            return self
        sweeps = int(np.clip(moves / self._leaves, _FEWEST_SWEEPS, _MOST_SWEEPS))
        tree, best = deepcopy(self._tree), self._tree.children.copy()
        anneal_tree(tree, self._leaves, np.array([seed], np.uint64), sweeps, heat, best)
        return min(self, Path(self.network, _pairs_of(best[:-1].tolist(), self._leaves)), key=_TIME)


class Search:
    """A network and the best paths found for it so far. The same calls always give the same path."""

    def __init__(self, network: Network) -> None:
        self._paths = [Path(network, time_order(network))]
        self._seed = 0

    @property
    def path(self) -> Path:
        return self._paths[0]

    def improve(self, nanoseconds: float) -> None:
        """Spends about that long on annealing the best paths so far, and some new greedy ones."""
        network, moves = self.path.network, nanoseconds / COSTS.annealing_move
        leaves = len(network.leaves)
        is_stuck = self.path.cost.largest_floats > COSTS.kept_floats
        count = int(np.clip(moves / 3 / (_MOVES_A_GREEDY_LEAF * leaves), is_stuck, 8))
        fresh = [Path(network, pairs) for pairs in greedy_orders(network, count, self._seed)]
        starts = self._paths[:2] + sorted(fresh, key=_TIME)[:3]
        least = min(map(_TIME, starts))
        starts = [start for start in starts if _TIME(start) <= _MAX_SETBACK * least]
        tries = int(np.clip(moves / (leaves * _MOST_SWEEPS / 4), len(starts), 12))
        found = [
            starts[i % len(starts)].annealed(moves / tries, _HEATS[i // len(starts) % 2], self._seed + i)
            for i in range(tries)
        ]
        self._paths, self._seed = sorted(found, key=_TIME)[:2], self._seed + tries


def _pairs_of(children: list[list[int]], leaves: int) -> Pairs:
    """Numbers the products so that each follows its operands."""
    order, stack = [], [len(children) - 1]
    while stack:
        order.append(stack.pop())
        stack += [child for child in children[order[-1]] if child >= leaves]
    names = {node: leaves + i for i, node in enumerate(reversed(order))}
    return [(names.get(a, a), names.get(b, b)) for a, b in (children[node] for node in reversed(order))]
