"""How a setting is declared: with its flag's help, its bounds, and what it needs to have any effect."""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import Field, dataclass, field, fields, replace
from typing import Any, NamedTuple, TypeVar

_O = TypeVar("_O", bound="Options")


class Need(NamedTuple):
    """A condition without which a setting would be ignored.

    Attributes:
        text: Completes the message "--flag needs ...".
        holds: Takes the settings and, if `on_data`, the data set.
        on_data: Whether it can be judged only once the data are loaded.
    """

    text: str
    holds: Callable[..., object]
    on_data: bool = False


def option(group: str, default: Any, help: str, *, needs: Sequence[Need] = (), **details: Any) -> Any:
    """Declares a setting and its flag.

    `details` may hold the bounds `low`, `high`, `above` and `below`, a `scale` that explains them, a
    `metavar`, `pair=True` for one or two numbers, `distinct=True` for a list without repeats,
    `may_be_empty=True` for one without entries, and `circuit=True` if the value may name a Cirq JSON file.
    """
    return field(default=default, metadata={"group": group, "help": help, "needs": needs, **details})


def flag(name: str) -> str:
    """Returns the command-line flag of a setting."""
    return "--" + name.replace("_", "-")


@dataclass(frozen=True, kw_only=True)
class Options:
    """Base of the dataclasses whose fields are `option`s."""

    def __post_init__(self) -> None:
        for each in fields(self):
            value = getattr(self, each.name)
            if isinstance(value, list):
                value = tuple(dict.fromkeys(value) if each.metadata.get("distinct") else value)
            if each.metadata.get("pair") and value is not None:
                if len(value) not in (1, 2):
                    raise ValueError(f"{flag(each.name)} takes one or two numbers, got {len(value)}")
                value = (value[0], value[-1])
            object.__setattr__(self, each.name, value)
            for item in value if isinstance(value, tuple) else (value,):
                _check_bounds(each, item)

    def updated(self: _O, **changes: Any) -> _O:
        """Returns a copy with the user's changes.

        A setting of this one, such as a preset's, that the changes leave without effect returns to its
        default.

        Raises:
            ValueError: If a change would itself be ignored.
        """
        new = replace(self, **changes)
        new.refuse_ignored(changes)
        return replace(new, **{each.name: each.default for each, _ in new._unmet()})

    def refuse_ignored(self, given: Collection[str], data: object = None) -> None:
        """Raises ValueError if one of the `given` settings has no effect, or none on these data."""
        for each, need in self._unmet(data):
            if each.name in given:
                value = getattr(self, each.name)
                name = flag(f"no_{each.name}" if value is False else each.name)
                shown = f" {value}" if isinstance(value, str) else ""
                raise ValueError(f"{name}{shown} needs {need.text}, or it would be ignored")

    def _unmet(self, data: object = None) -> Iterator[tuple[Field[Any], Need]]:
        # None asks for nothing, so it is never ignored.
        for each in (each for each in fields(self) if getattr(self, each.name) is not None):
            for need in each.metadata.get("needs", ()):
                if not ((data is None or need.holds(self, data)) if need.on_data else need.holds(self)):
                    yield each, need


def _check_bounds(setting: Field[Any], value: Any) -> None:
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError(f"{flag(setting.name)} must be finite, got {value}")
    for key, rule, holds in (
        ("low", "at least", lambda bound: value >= bound),
        ("high", "at most", lambda bound: value <= bound),
        ("above", "above", lambda bound: value > bound),
        ("below", "below", lambda bound: value < bound),
    ):
        if value is not None and key in setting.metadata and not holds(setting.metadata[key]):
            scale = f" ({setting.metadata['scale']})" if "scale" in setting.metadata else ""
            raise ValueError(
                f"{flag(setting.name)} must be {rule} {setting.metadata[key]}{scale}, got {value}"
            )
