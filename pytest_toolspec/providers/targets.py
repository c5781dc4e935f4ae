"""Targets: a provider's API in one mode. Each module of `writers` declares its own."""

import pkgutil
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import NamedTuple

from pytest_toolspec.errors import SettingsError
from pytest_toolspec.providers import writers
from pytest_toolspec.providers.dialect import Dialect, Written, write_plain
from pytest_toolspec.tools.model import Tool
from pytest_toolspec.values import Json, JsonObject, suggestion


class ToolCall(NamedTuple):
    id: str | None
    name: str
    arguments: Json
    """Text or an object, as the provider sent it."""


class ToolResult(NamedTuple):
    call: ToolCall
    ok: bool
    content: str


@dataclass(frozen=True, kw_only=True)
class Target:
    name: str
    strict: bool = False
    dialect: Dialect = write_plain
    envelope: Callable[[Tool, Written, bool], JsonObject]
    """The definition of a tool. The flag says whether to mark it strict."""
    strict_ones: Callable[[Iterable[Written]], Collection[int]] | None = None
    """Where only some tools of a request can be strict: their positions."""
    calls: Callable[[Json], list[ToolCall]]
    """The calls in a response, a message, or a list of its parts, given as plain data."""
    results: Callable[[Sequence[ToolResult]], list[JsonObject]]
    """What to append to the conversation in answer."""


@cache
def _targets() -> dict[str, Target]:
    names = (module.name for module in pkgutil.iter_modules(writers.__path__))
    modules = (import_module(f"{writers.__name__}.{name}") for name in names)
    return {target.name: target for module in modules for target in module.TARGETS}


def target_names() -> list[str]:
    return sorted(_targets())


def get_target(name: str) -> Target:
    if name not in _targets():
        hint = suggestion(str(name), _targets())
        raise SettingsError(f"unknown target {name!r}.{hint} Targets: {', '.join(target_names())}.")
    return _targets()[name]


def parts_of(message: Json, *nesting: str) -> list[JsonObject]:
    """The innermost objects of a message, going down through whichever keys it has."""
    if isinstance(message, list):
        return [part for item in message for part in parts_of(item, *nesting)]
    if not isinstance(message, dict):
        return []
    for index, key in enumerate(nesting):
        if key in message:
            # Choices and candidates are alternative answers, of which the first counts.
            inner = (
                message[key][:1]
                if key in ("choices", "candidates") and message[key]
                else message[key]
            )
            return parts_of(inner, *nesting[index + 1 :])
    return [message]
