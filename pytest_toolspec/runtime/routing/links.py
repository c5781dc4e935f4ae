"""Which tool finds the id that another needs."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from pytest_toolspec.runtime.routing.keywords import argument_words, details, fields_of, summary
from pytest_toolspec.runtime.routing.responses import kinds_returned, linked_from
from pytest_toolspec.runtime.routing.words import tokens, words
from pytest_toolspec.spec.model import TEMPLATE_VARIABLE
from pytest_toolspec.spec.reader import Spec
from pytest_toolspec.tools.model import SAFE_METHODS, Tool

_IDS = frozenset(words("id ids uuid guid gid sid uri uris"))
_LABELS = frozenset(words("key slug number name code no sha"))
_SEARCH = frozenset({"search", "find", "lookup"})
_CALLER = re.compile(r"(/(api|v\d+))*/(users?/)?(me|self|myself|user|whoami)/?")

Finders = dict[int, float]
"""The places of the tools that find one id, each with how surely it does."""


def is_search(tool: Tool) -> bool:
    return not _SEARCH.isdisjoint(tokens(f"{tool.name} {tool.path}"))


class Links:
    def __init__(self, tools: Sequence[Tool], spec: Spec | None) -> None:
        self._tools = tools
        self._by_shape: dict[str, list[int]] = defaultdict(list)
        self._by_kind: dict[str, Finders] = defaultdict(dict)
        self._linked: dict[str | None, Finders] = defaultdict(dict)
        for index, tool in enumerate(tools):
            for operation_id in linked_from(spec, tool):
                self._linked[operation_id][index] = 1.0 if tool.method in SAFE_METHODS else 0.7
            if tool.method in SAFE_METHODS or (tool.method == "POST" and is_search(tool)):
                self._by_shape[_shape(tool.path)].append(index)
                for kind, certainty in (*_kinds_found(tool), *kinds_returned(spec, tool)):
                    found = self._by_kind[kind]
                    found[index] = max(certainty, found.get(index, 0))

    def needs(self, index: int) -> Iterator[Finders]:
        """For each id that a tool takes, the tools that find it."""
        tool = self._tools[index]
        yield self._linked.get(tool.operation_id, {})
        required = {argument.wire_name for argument in tool.offered if argument.required}
        for name, schema in fields_of(tool).items():
            said = words(name)
            is_id = f"{{{name}}}" in tool.path or _IDS.intersection(said[-1:])
            if is_id and "enum" not in schema:
                # An optional `device_id` narrows a call, but an optional `ids` is what it acts on.
                weight = 1 if name in required or len(said) == 1 else 0.5
                finders = self._finders(tool, name, str(schema.get("description", "")))
                yield {i: weight * certainty * self._ease(i, tool) for i, certainty in finders}

    def _finders(self, tool: Tool, name: str, description: str) -> list[tuple[int, float]]:
        before, in_path, _ = tool.path.partition(f"{{{name}}}")
        named = [word for word in words(name) if word not in _IDS | _LABELS][-1:]
        placed, told = _last_word(before), words(description[:100])
        guesses = (named, placed, told) if in_path else (named, told, placed)
        kinds = next((kinds for kinds in guesses if self._by_kind.keys() & kinds), [])
        finders = {i: c for kind in kinds for i, c in self._by_kind.get(kind, {}).items()}
        finders |= dict.fromkeys(self._by_shape.get(_shape(before), ()), 1.0)
        # A tool below this one needs the same id.
        below = f"{_shape(before)}/{{}}"
        return [
            pair
            for pair in finders.items()
            if not _shape(self._tools[pair[0]].path).startswith(below)
        ]

    def _ease(self, place: int, needing: Tool) -> float:
        """A finder is of less use for each id that it needs besides."""
        path = self._tools[place].path
        more = set(TEMPLATE_VARIABLE.findall(path)) - set(TEMPLATE_VARIABLE.findall(needing.path))
        return 0.6 ** len(more)


def _kinds_found(tool: Tool) -> Iterator[tuple[str, float]]:
    if _CALLER.fullmatch(tool.path):
        yield "user", 1.0
    if is_search(tool):
        text = f"{tool.path} {summary(tool)} {argument_words(tool)} {details(tool)[:200]}"
        yield from ((kind, 1.0) for kind in words(text))
    elif not tool.path.rstrip("/").endswith("}"):
        yield from ((kind, 0.8) for kind in _last_word(tool.path))
        yield from ((kind, 0.7) for kind in words(summary(tool))[-1:])


def _shape(path: str) -> str:
    return TEMPLATE_VARIABLE.sub("{}", path).rstrip("/")


def _last_word(path: str) -> list[str]:
    literal = [part for part in path.split("/") if part and "{" not in part]
    return words(literal[-1].partition(".")[0])[-1:] if literal else []
