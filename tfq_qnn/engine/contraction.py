"""Runs a contraction path. Small products of one shape run as one op, so a regular circuit compiles fast."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import prod
from operator import attrgetter

import numpy as np

from .indexing import concatenate, single_rows, take_along
from .matrices import BlockMatrices
from .network import Level, Network, Slot
from .paths import Path, greedy_paths, time_order_path
from .problem import Cost
from .tensors import GROUP, Tensor, contract

Source = np.ndarray | Slot
Stacks = dict[Hashable, Tensor]

_MAX_GROUPED_SIZE = 1024
_MAX_SETBACK = 300
_COST = attrgetter("cost")


@dataclass
class _Step:
    """Products of one shape. Their labels are numbered in order of appearance."""

    operand_labels: tuple[tuple[int, ...], ...]
    labels: tuple[int, ...]
    layout: list[int]
    level: Level
    add_parts: bool = False
    members: list[tuple[Source, Source]] = field(default_factory=list)


class Planned:
    """A network and the best path found for it so far."""

    def __init__(self, network: Network) -> None:
        self._paths = sorted([time_order_path(network), *greedy_paths(network, 2, 0)], key=_COST)

    @property
    def path(self) -> Path:
        return self._paths[0]

    def improve(self, moves: int, tries: int) -> None:
        """Anneals, with `moves` moves each, the best paths so far and the best of some new greedy ones."""
        network = self.path.network
        fresh = greedy_paths(network, 2 * moves * tries // len(network.leaves) ** 2, seed=moves)
        starts = self._paths[:tries] + sorted(fresh, key=_COST)[: tries // 2]
        starts = [start for start in starts if start.cost <= _MAX_SETBACK * self.path.cost]
        self._paths = sorted((start.annealed(moves, moves + i) for i, start in enumerate(starts)), key=_COST)

    def cost(self, matrices: BlockMatrices | None = None) -> Cost:
        each, shared = self.path.floats(Level.SAMPLE), self.path.floats(Level.CONSTANT, Level.SHARED)
        building = [matrices.floats(level) if matrices else 0 for level in (Level.SAMPLE, Level.SHARED)]
        return Cost(
            self.path.cost + building[0] * 0.2 + building[1] * 0.01,
            self.path.multiply_adds(),
            max(each, default=1),
            sum(each) + building[0] + 1,
            sum(shared) + building[1],
        )

    @cached_property
    def contraction(self) -> "Contraction":
        return Contraction(self.path)


class Contraction:
    """A path, ready to trace: constants are multiplied out, and the shared work is apart from a sample's.

    The result's labels are 0, 1, ... in the order of the network's output.
    """

    def __init__(self, path: Path) -> None:
        self._steps: dict[Hashable, _Step] = {}
        self._constants: dict[Hashable, np.ndarray] = {}
        sources = [self._intern(leaf.source) for leaf in path.network.leaves]
        depths = [0] * len(sources)
        last_use = {label: i for i, labels in enumerate(path.labels) for label in labels}
        last_use.update({label: len(path.labels) + i for i, label in enumerate(path.network.output)})
        done: dict[Hashable, Source] = {}
        for pair, labels in zip(path.pairs, path.labels[len(sources) :], strict=True):
            local = {
                label: i for i, label in enumerate(dict.fromkeys(path.labels[pair[0]] + path.labels[pair[1]]))
            }
            operand_labels = tuple(tuple(local[label] for label in path.labels[node]) for node in pair)
            kept = tuple(local[label] for label in labels)
            a, b = (sources[node] for node in pair)
            slots = [source for source in (a, b) if isinstance(source, Slot)]
            depths.append(1 + max(depths[node] for node in pair) if slots else 0)
            identity = (operand_labels, kept, _identity(a), _identity(b))
            if identity in done:
                pass
            elif not slots:
                product = np.einsum(a, operand_labels[0], b, operand_labels[1], kept, optimize=True)  # type: ignore[arg-type]
                done[identity] = self._intern(product)
            else:
                sizes = tuple(path.network.sizes[label] for label in local)
                is_large = prod(sizes[i] for i in kept) > _MAX_GROUPED_SIZE
                shape = (
                    depths[-1],
                    operand_labels,
                    kept,
                    sizes,
                    _kind(a),
                    _kind(b),
                    is_large and len(sources),
                )
                layout = [local[label] for label in sorted(labels, key=last_use.__getitem__)]
                level = max(slot.level for slot in slots)
                step = self._steps.setdefault(shape, _Step(operand_labels, kept, layout, level))
                done[identity] = Slot(shape, len(step.members), level, _kind(a)[1] or _kind(b)[1])
                step.members.append((a, b))
            sources.append(done[identity])
        self._steps = dict(sorted(self._steps.items(), key=lambda item: item[0][0]))  # type: ignore[index]
        self._result = sources[-1]
        if isinstance(self._result, Slot) and self._result.stack in self._steps:
            self._steps[self._result.stack].add_parts = path.network.add_parts
        self._result_names = {i: path.network.output.index(label) for i, label in enumerate(path.labels[-1])}
        self._operands: dict[Hashable, Sequence[Source]] = {"result": [self._result]}
        for number, step in enumerate(self._steps.values()):
            self._operands.update({(number, side): [pair[side] for pair in step.members] for side in (0, 1)})
        self._single_rows: dict[Hashable, set[int]] = defaultdict(set)
        for first, *others in self._operands.values():
            if isinstance(first, Slot) and all(other == first for other in others):
                self._single_rows[first.stack].add(first.row)

    def shared(self, leaves: Stacks) -> Stacks:
        """Does the work that the batch shares, and returns the operands that `finish` needs from it."""
        stacks = dict(leaves)
        self._run(Level.SHARED, stacks, {})
        wanted = ["result"] + [
            (number, side)
            for number, step in enumerate(self._steps.values())
            if step.level is Level.SAMPLE
            for side in (0, 1)
        ]
        return {
            name: self._operand(name, stacks)
            for name in wanted
            if _kind(self._operands[name][0])[0] is Level.SHARED
        }

    def finish(self, shared: Mapping[Hashable, Tensor], leaves: Stacks) -> Tensor:
        stacks = dict(leaves)
        self._run(Level.SAMPLE, stacks, shared)
        return (shared.get("result") or self._operand("result", stacks)).rename(self._result_names)

    def _run(self, level: Level, stacks: Stacks, ready: Mapping[Hashable, Tensor]) -> None:
        for number, (name, step) in enumerate(self._steps.items()):
            if step.level is level:
                a, b = (
                    (ready.get((number, side)) or self._operand((number, side), stacks)).rename(
                        dict(enumerate(labels))
                    )
                    for side, labels in enumerate(step.operand_labels)
                )
                stacks[name] = contract(a, b, step.layout, step.add_parts).rename(
                    {label: i for i, label in enumerate(step.labels)}
                )

    def _operand(self, name: Hashable, stacks: Stacks) -> Tensor:
        sources = self._operands[name]
        first = sources[0]
        is_single = len({_identity(source) for source in sources}) == 1
        if not isinstance(first, Slot):
            if is_single:
                return Tensor.constant(first, range(first.ndim))
            return Tensor.constant(np.moveaxis(np.array(sources), 0, -1), [*range(first.ndim), GROUP])
        if is_single:
            stack = stacks[first.stack]
            if GROUP in stack.dims and first not in stacks:
                rows = single_rows(stack, GROUP, sorted(self._single_rows[first.stack]))
                stacks.update({first._replace(row=row): tensor for row, tensor in rows.items()})
            return stacks.get(first, stack)
        by_stack: dict[Hashable, list[int]] = defaultdict(list)
        for position, source in enumerate(sources):
            by_stack[source.stack].append(position)  # type: ignore[union-attr]
        parts = []
        for key in sorted(by_stack, key=lambda key: -len(by_stack[key])):
            stack = Tensor(stacks[key].data, {**stacks[key].dims, GROUP: stacks[key].dims.get(GROUP, 1)})
            parts.append((by_stack[key], take_along(stack, GROUP, [sources[i].row for i in by_stack[key]])))  # type: ignore[union-attr]
        order = np.argsort([position for positions, _ in parts for position in positions])
        return take_along(concatenate([part for _, part in parts], GROUP), GROUP, order)

    def _intern(self, source: Source) -> Source:
        if isinstance(source, Slot):
            return source
        return self._constants.setdefault((source.shape, source.dtype, source.tobytes()), source)


def _identity(source: Source) -> Hashable:
    return source if isinstance(source, Slot) else id(source)


def _kind(source: Source) -> tuple[Level, bool]:
    return (
        (source.level, source.is_complex)
        if isinstance(source, Slot)
        else (Level.CONSTANT, np.iscomplexobj(source))
    )
