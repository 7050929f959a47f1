"""Derives command-line flags from a settings dataclass, and settings from the parsed flags."""

from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Callable, Collection
from dataclasses import Field, fields
from types import NoneType
from typing import Any, Literal, get_args, get_origin

from tfq_qnn.training.settings import Options, flag


def add_flags(parser: ArgumentParser, kind: type[Options], skip: Collection[str] = ()) -> None:
    """Adds a flag for each setting that has a help text, under its group's heading."""
    settings = [each for each in fields(kind) if each.metadata and each.name not in skip]
    titles = ("comparison", "data", "encoder", "circuit", "classifier", "simulation", "training")
    groups = {title: parser.add_argument_group(title) for title in titles}
    for setting in settings:
        # A flag that is not given leaves no attribute, so a preset's value stands.
        groups[setting.metadata["group"]].add_argument(
            flag(setting.name), default=SUPPRESS, help=_help(setting), **_parsing(setting)
        )


def given(arguments: Namespace, kind: type[Options]) -> dict[str, Any]:
    """Returns the settings whose flags the user gave."""
    return {each.name: getattr(arguments, each.name) for each in fields(kind) if each.name in arguments}


def _help(setting: Field[Any]) -> str:
    default = setting.default
    if isinstance(default, bool):
        default = "yes" if default else "no"
    elif isinstance(default, tuple):
        default = " ".join(map(str, default))
    return setting.metadata["help"] + ("" if default is None else f" ({default})")


def _parsing(setting: Field[Any]) -> dict[str, Any]:
    kind: Any = setting.type
    optional = NoneType in get_args(kind)
    if optional:
        kind = get_args(kind)[0]
    if kind is bool:
        return {"action": BooleanOptionalAction}
    many = get_origin(kind) is tuple
    if many:
        kind = get_args(kind)[0]
    nargs = ("*" if setting.metadata.get("may_be_empty") else "+") if many else None
    if get_origin(kind) is Literal:
        return {"choices": get_args(kind), "nargs": nargs}
    return {
        "type": _or_none(kind) if optional and not many else kind,
        "nargs": nargs,
        "metavar": setting.metadata.get("metavar", "N" if kind is int else "X"),
    }


def _or_none(convert: Callable[[str], Any]) -> Callable[[str], Any]:
    """Lets the word `none` clear a value that a preset has set."""

    def parse(text: str) -> Any:
        return None if text == "none" else convert(text)

    parse.__name__ = convert.__name__  # argparse names the type in its error.
    return parse
