"""The orders of contraction from which a search starts: the circuit's own, and opt_einsum's greedy ones."""

import random
from collections import defaultdict
from math import copysign, log, prod

from opt_einsum.paths import ssa_greedy_optimize

from .network import Network

# Pair `i` makes tensor `len(leaves) + i`.
Pairs = list[tuple[int, int]]

_MAX_GREEDY_LEAVES = 1500


def time_order(network: Network) -> Pairs:
    """Applies each gate to the groups of qubits that it touches, as a state-vector simulator would."""
    count = len(network.leaves)
    pairs: Pairs = []
    parent: dict[int, int] = {}
    weight = [prod(network.sizes[label] for label in leaf.labels) for leaf in network.leaves]
    holder: dict[int, int] = {}

    def root(node: int) -> int:
        trail = []
        while node in parent:
            trail.append(node)
            node = parent[node]
        parent.update(dict.fromkeys(trail, node))
        return node

    def join(a: int, b: int) -> int:
        parent[a] = parent[b] = count + len(pairs)
        pairs.append((a, b))
        weight.append(weight[a] + weight[b])
        return parent[a]

    for node, leaf in enumerate(network.leaves):
        wires = [label for label in leaf.labels if label not in network.bonds]
        groups = {root(holder[label]) for label in wires if label in holder}
        holder.update(dict.fromkeys(wires, node))
        for group in sorted(groups, key=lambda group: (weight[group], group)):
            node = join(group, node)
    first, *others = dict.fromkeys(root(node) for node in range(count))
    for group in others:
        first = join(first, group)
    return pairs


def greedy_orders(network: Network, count: int, seed: int) -> list[Pairs]:
    """Returns `count` greedy orders, each with its own random bias, or none for a very large network."""
    if not count or not 2 < len(network.leaves) <= _MAX_GREEDY_LEAVES:
        return []
    first, rest = _absorb_small(network)
    if len(rest) == 1:
        return [first]
    rng = random.Random(seed)
    orders = []
    for _ in range(count):

        def score(size: int, a: int, b: int, *_: object, bias: float = 2 ** rng.uniform(-2, 4)) -> float:
            growth = min(size, 2**500) - bias * min(a + b, 2**500)
            return copysign(log(1 + abs(growth)), growth) + rng.gauss(0, 0.3)

        pairs = ssa_greedy_optimize(
            list(rest.values()), frozenset(network.output), dict(enumerate(network.sizes)), cost_fn=score
        )
        start = len(network.leaves) + len(first)
        names = [*rest, *range(start, start + len(pairs))]
        orders.append(first + [(names[a], names[b]) for a, b in pairs])
    return orders


def _absorb_small(network: Network) -> tuple[Pairs, dict[int, frozenset[int]]]:
    """Contracts the pairs whose product has no more labels than an operand; they only mislead a search."""
    tensors = {node: frozenset(leaf.labels) for node, leaf in enumerate(network.leaves)}
    holders = defaultdict(set, {label: {-1} for label in network.output})
    for node, labels in tensors.items():
        for label in labels:
            holders[label].add(node)
    pairs: Pairs = []
    queue = list(tensors)
    for a in queue:
        if a not in tensors:
            continue
        for b in sorted({other for label in tensors[a] for other in holders[label]} - {a, -1}):
            merged = frozenset(label for label in tensors[a] | tensors[b] if holders[label] - {a, b})
            if len(merged) <= max(len(tensors[a]), len(tensors[b])):
                queue.append(len(network.leaves) + len(pairs))
                pairs.append((a, b))
                for label in tensors.pop(a) | tensors.pop(b):
                    holders[label] = holders[label] - {a, b} | ({queue[-1]} if label in merged else set())
                tensors[queue[-1]] = merged
                break
    return pairs, tensors
