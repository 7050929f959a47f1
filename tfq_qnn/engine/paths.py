"""Chooses the order in which to contract a network.

opt_einsum and the circuit's own time order give the starting points. They count multiplications alone, so
annealing then reshapes the tree for what sets the time here: memory traffic, the overhead of small matrix
products, and the work that a batch shares.
"""

import random
from collections import Counter, defaultdict
from functools import lru_cache
from math import copysign, exp, log, prod

from opt_einsum.paths import ssa_greedy_optimize

from .network import Level, Network
from .tensors import product_costs

Pairs = list[tuple[int, int]]
# A tensor's labels as bits (a label of size 2^k has k), its level, and whether it is complex.
_Shape = tuple[int, int, bool]

# The largest tensor of a chunk should stay in the processor's cache.
CACHED_FLOATS = 2**18
_TYPICAL_BATCH = 50
_TYPICAL_CHUNK = 8
# Launching and compiling an op, spread over the samples of a short training.
_NANOSECONDS_AN_OP = 300
_MAX_GREEDY_LEAVES = 1500
_MAX_ANNEALED_LEAVES = 800
_HOPELESS_LABELS = 100


class Path:
    """A contraction order: pair `i` makes tensor `len(leaves) + i`."""

    def __init__(self, network: Network, pairs: Pairs) -> None:
        self.labels = _kept_labels(network, pairs)
        pairs = pairs[: len(self.labels) - len(network.leaves)]
        self.network, self.pairs = network, pairs
        masks, offset = [], 0
        for size in network.sizes:
            bits = max((size - 1).bit_length(), 1)
            masks.append(((1 << bits) - 1) << offset if size > 1 else 0)
            offset += bits
        kinds = [(int(leaf.level), leaf.is_complex) for leaf in network.leaves]
        for a, b in pairs:
            kinds.append((max(kinds[a][0], kinds[b][0]), kinds[a][1] or kinds[b][1]))
        self._shapes: list[_Shape] = [
            (sum(masks[label] for label in labels), *kind)
            for labels, kind in zip(self.labels, kinds, strict=True)
        ]
        results = self._shapes[len(network.leaves) :]
        costs = [
            _cost(self._shapes[a], self._shapes[b], c[0]) for (a, b), c in zip(pairs, results, strict=True)
        ]
        depths = [0] * len(network.leaves)
        for (a, b), (_, level, _) in zip(pairs, results, strict=True):
            depths.append(1 + max(depths[a], depths[b]) if level else 0)
        # Products of one depth and cost are mostly of one shape, and then run as one op.
        ops = {
            (depth, cost) for depth, cost in zip(depths[len(network.leaves) :], costs, strict=True) if depth
        }
        self.cost = sum(costs) + _NANOSECONDS_AN_OP * len(ops)

    def floats(self, *levels: Level) -> list[float]:
        """The sizes of the tensors at the given levels."""
        return [_size(mask) * (1 + is_complex) for mask, level, is_complex in self._shapes if level in levels]

    def multiply_adds(self) -> float:
        """The real multiply-adds that one sample takes, forward."""
        operands = [(self._shapes[a], self._shapes[b]) for a, b in self.pairs]
        return sum(
            _size(a[0] | b[0]) * (1 + a[2]) * (1 + b[2]) for a, b in operands if Level.SAMPLE in (a[1], b[1])
        )

    def annealed(self, moves: int, seed: int = 0) -> "Path":
        """Returns the better of this path and one found by random rotations of its tree."""
        count = len(self.network.leaves)
        if not 2 < count <= _MAX_ANNEALED_LEAVES:
            return self
        shapes = list(self._shapes)
        children = {count + i: list(pair) for i, pair in enumerate(self.pairs)}
        costs = {n: _cost(shapes[a], shapes[b], shapes[n][0]) for n, (a, b) in children.items()}
        draw = random.Random(seed).random
        sweeps = max(moves // count, 8)
        best, best_children = sum(costs.values()), None
        for sweep in range(sweeps):
            temperature = 0.25 * max(1 - 1.25 * sweep / sweeps, 0) ** 2
            for node, pair in children.items():
                side = draw() < 0.5
                side = side if pair[side] >= count else not side
                inner, outer = pair[side], pair[not side]
                if inner < count:
                    continue
                # (stays, leaves), outer  ->  (stays, outer), leaves
                which = draw() < 0.5
                stays, leaves = children[inner][which], children[inner][not which]
                a, b, c = shapes[stays], shapes[outer], shapes[leaves]
                merged = ((a[0] | b[0]) & (c[0] | shapes[node][0]), max(a[1], b[1]), a[2] or b[2])
                first, second = _cost(a, b, merged[0]), _cost(merged, c, shapes[node][0])
                before = costs[inner] + costs[node]
                change = log((first + second) / before)
                if change <= 0 or (temperature and draw() < exp(-change / temperature)):
                    children[inner][not which], pair[not side] = outer, leaves
                    shapes[inner], costs[inner], costs[node] = merged, first, second
            total = sum(costs.values())
            if total < best:
                best, best_children = total, {node: tuple(pair) for node, pair in children.items()}
        found = Path(self.network, _pairs_of(best_children, count)) if best_children else self
        return min(self, found, key=lambda path: path.cost)


def time_order_path(network: Network) -> Path:
    return Path(network, _time_order(network))


def greedy_paths(network: Network, count: int, seed: int) -> list[Path]:
    """Returns `count` greedy paths, each with its own random bias, or none for a very large network."""
    if not 2 < len(network.leaves) <= _MAX_GREEDY_LEAVES:
        return []
    first, rest = _absorb_small(network)
    if len(rest) == 1:
        return [Path(network, first)]
    rng = random.Random(seed)
    paths = []
    for _ in range(count):

        def score(size: int, a: int, b: int, *_: object, bias: float = 2 ** rng.uniform(-2, 4)) -> float:
            growth = min(size, 2**500) - bias * min(a + b, 2**500)
            return copysign(log(1 + abs(growth)), growth) + rng.gauss(0, 0.3)

        pairs = ssa_greedy_optimize(
            list(rest.values()), frozenset(network.output), dict(enumerate(network.sizes)), cost_fn=score
        )
        start = len(network.leaves) + len(first)
        names = [*rest, *range(start, start + len(pairs))]
        paths.append(Path(network, first + [(names[a], names[b]) for a, b in pairs]))
    return paths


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


def _kept_labels(network: Network, pairs: Pairs) -> list[tuple[int, ...]]:
    """The labels of every leaf and product, in order of appearance in its operands."""
    tensors = [leaf.labels for leaf in network.leaves]
    uses = Counter(label for labels in [*tensors, network.output] for label in labels)
    for a, b in pairs:
        shared = set(tensors[a]).intersection(tensors[b])
        uses.subtract(shared)
        merged = dict.fromkeys(tensors[a] + tensors[b])
        tensors.append(tuple(label for label in merged if label not in shared or uses[label] > 1))
        # No search will mend this path, and its start is costly enough to have it refused.
        if len(tensors[-1]) > _HOPELESS_LABELS and len(network.leaves) > _MAX_ANNEALED_LEAVES:
            break
    return tensors


def _time_order(network: Network) -> Pairs:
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


def _pairs_of(children: dict[int, tuple[int, ...]], count: int) -> Pairs:
    order, stack = [], [max(children)]
    while stack:
        order.append(stack.pop())
        stack += [child for child in children[order[-1]] if child >= count]
    names = {node: count + i for i, node in enumerate(reversed(order))}
    return [(names.get(a, a), names.get(b, b)) for a, b in (children[node] for node in reversed(order))]


def _size(mask: int) -> float:
    return 2.0 ** min(mask.bit_count(), 300)


def _cost(a: _Shape, b: _Shape, result: int) -> float:
    shared = a[0] & b[0]
    batch = (shared & result).bit_count()
    common = shared.bit_count()
    return _step_cost(
        batch, a[0].bit_count() - common, b[0].bit_count() - common, common - batch, *a[1:], *b[1:]
    )


@lru_cache(maxsize=1 << 16)
def _step_cost(
    batch_bits: int,
    a_bits: int,
    b_bits: int,
    inner_bits: int,
    a_level: int,
    a_complex: bool,
    b_level: int,
    b_complex: bool,
) -> float:
    """Estimates the nanoseconds that one product adds to each sample."""
    batch, rows, columns, inner = (2.0 ** min(bits, 200) for bits in (batch_bits, a_bits, b_bits, inner_bits))
    sizes = batch * rows * inner * (1 + a_complex), batch * inner * columns * (1 + b_complex)
    result = batch * rows * columns * (1 + (a_complex or b_complex))
    chunk = min(max(CACHED_FLOATS / max(result, *sizes), 1), _TYPICAL_CHUNK)
    # Labels that both operands keep must be moved outermost, and that transpose tends to be the slow kind.
    reordering = 0.6 * (sum(sizes) + result) if batch_bits and inner_bits else 0
    if a_level == b_level == Level.SAMPLE:
        batch *= chunk
    elif a_level == Level.SAMPLE:
        rows *= chunk
    elif b_level == Level.SAMPLE:
        columns *= chunk
    expansion = 0.0
    if a_complex and b_complex:
        expansion = 4 * batch * inner * min(rows, columns)
        rows, columns, inner = 2 * min(rows, columns), max(rows, columns), 2 * inner
    else:
        rows, columns = rows * (1 + a_complex), columns * (1 + b_complex)
    time = min(product_costs(batch, rows, columns, inner)) + expansion
    if Level.SAMPLE in (a_level, b_level):
        return time / chunk + reordering
    return (time + reordering) / _TYPICAL_BATCH / (1 if Level.SHARED in (a_level, b_level) else 20)
