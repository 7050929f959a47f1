"""The interface of a method."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, Protocol

from ..planning.costs import Cost
from ..planning.paths import Search
from ..planning.tensors import Tensor
from ..problem import Head, Problem
from .given import Given


class Candidate(Protocol):
    """One way to compute a head. Its cost falls as its searches are improved."""

    @property
    def cost(self) -> Cost: ...

    @property
    def searches(self) -> Sequence[Search]: ...


class Method(ABC):
    """`needs` says when it has candidates, for an error message."""

    name: ClassVar[str]
    needs: ClassVar[str]

    def __init__(self, problem: Problem) -> None:
        self.problem = problem

    def least_time(self, head: Head) -> float:
        """A time that no candidate will beat. If a rival does, this method is not asked."""
        return 0

    @abstractmethod
    def candidates(self, head: Head) -> Iterable[Candidate]:
        """Returns none if the method cannot compute the head."""

    @abstractmethod
    def write(self, chosen: Sequence[Any], given: Given) -> Tensor:
        """Returns the outputs of some of its candidates, one after the other along `OUTPUT`."""
