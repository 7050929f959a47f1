"""Writes a contraction path as steps. Small products of one shape become one step, as in a tree."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from math import prod

import numpy as np

from .network import Row
from .paths import Path
from .plan import Level
from .tape import Tape
from .tensors import GROUP, Tensor, concatenate, contract, row

Source = np.ndarray | Row

_MAX_GROUPED_SIZE = 1024
# A larger product of constants is left to the runtime, so that the plan stays small.
_MAX_FOLDED_SIZE = 2**12


@dataclass
class _Group:
    """Products of one shape. Their labels are numbered in order of appearance."""

    operand_labels: tuple[tuple[int, ...], ...]
    labels: tuple[int, ...]
    members: list[tuple[Source, Source]] = field(default_factory=list)


def write_path(path: Path, tape: Tape, leaves: Mapping[Hashable, Tensor]) -> Tensor:
    """Returns the network's result, with the labels 0, 1, ... in the order of its output.

    `leaves` has the stacks that the network's rows come from, each labelled `GROUP` and 0, 1, ...
    """
    groups, result = _group(path)
    stacks = dict(leaves)
    for name, group in sorted(groups.items(), key=lambda item: item[0][0]):
        a, b = (
            _operand([pair[side] for pair in group.members], tape, stacks).rename(dict(enumerate(labels)))
            for side, labels in enumerate(group.operand_labels)
        )
        add_parts = path.network.add_parts and isinstance(result, Row) and result.stack == name
        names = {label: i for i, label in enumerate(group.labels)}
        stacks[name] = contract(a, b, group.labels, add_parts).rename(names)
    names = {i: path.network.output.index(label) for i, label in enumerate(path.labels[-1])}
    return _operand([result], tape, stacks).rename(names)


def _group(path: Path) -> tuple[dict[tuple, _Group], Source]:
    """Multiplies out the constants, finds repeated products, and groups the others by depth and shape."""
    groups: dict[tuple, _Group] = {}
    constants: dict[Hashable, np.ndarray] = {}

    def interned(source: Source) -> Source:
        if isinstance(source, Row):
            return source
        return constants.setdefault((source.shape, source.dtype, source.tobytes()), source)

    sources = [interned(leaf.source) for leaf in path.network.leaves]
    depths = [0] * len(sources)
    done: dict[Hashable, Source] = {}
    for pair, labels in zip(path.pairs, path.labels[len(sources) :], strict=True):
        local = {
            label: i for i, label in enumerate(dict.fromkeys(path.labels[pair[0]] + path.labels[pair[1]]))
        }
        operand_labels = tuple(tuple(local[label] for label in path.labels[node]) for node in pair)
        kept = tuple(local[label] for label in labels)
        sizes = tuple(path.network.sizes[label] for label in local)
        a, b = (sources[node] for node in pair)
        size = prod(sizes[i] for i in kept)
        is_folded = not isinstance(a, Row) and not isinstance(b, Row) and size <= _MAX_FOLDED_SIZE
        depths.append(0 if is_folded else 1 + max(depths[node] for node in pair))
        identity = operand_labels, kept, _identity(a), _identity(b)
        if identity not in done and is_folded:
            done[identity] = interned(np.einsum(a, operand_labels[0], b, operand_labels[1], kept))  # type: ignore[arg-type]
        elif identity not in done:
            kinds = _kind(a), _kind(b)
            name = depths[-1], operand_labels, kept, sizes, kinds, size > _MAX_GROUPED_SIZE and len(sources)
            group = groups.setdefault(name, _Group(operand_labels, kept))
            done[identity] = Row(
                name, len(group.members), max(kinds[0][0], kinds[1][0]), kinds[0][1] or kinds[1][1]
            )
            group.members.append((a, b))
        sources.append(done[identity])
    return groups, sources[-1]


def _operand(sources: Sequence[Source], tape: Tape, stacks: Mapping[Hashable, Tensor]) -> Tensor:
    """Stacks `sources` along `GROUP`, unless they are all the same."""
    first = sources[0]
    is_single = len({_identity(source) for source in sources}) == 1
    if not isinstance(first, Row):
        if is_single:
            return Tensor.constant(tape, first, range(first.ndim))
        return Tensor.constant(tape, np.moveaxis(np.array(sources), 0, -1), [*range(first.ndim), GROUP])
    if is_single:
        stack = stacks[first.stack]
        return row(stack, GROUP, first.row) if GROUP in stack.axes else stack
    starts: dict[Hashable, int] = {}
    parts: list[Tensor] = []
    end = 0
    for name in dict.fromkeys(source.stack for source in sources):  # type: ignore[union-attr]
        stack = stacks[name]
        parts.append(Tensor(tape, stack.number, {GROUP: (), **stack.axes}))
        starts[name], end = end, end + parts[-1].length(GROUP)
    return concatenate(parts, GROUP, [starts[source.stack] + source.row for source in sources])  # type: ignore[union-attr]


def _identity(source: Source) -> Hashable:
    return source if isinstance(source, Row) else id(source)


def _kind(source: Source) -> tuple[Level, bool]:
    if isinstance(source, Row):
        return source.level, source.is_complex
    return Level.CONSTANT, np.iscomplexobj(source)
