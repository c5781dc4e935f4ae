"""Calls that show a difference. Each is put through both tools, as an agent's call would be."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from pytest_toolspec.calls.casting import cast_call
from pytest_toolspec.calls.request import WireRequest, build_request
from pytest_toolspec.errors import CallRefused
from pytest_toolspec.gate.access import server_of
from pytest_toolspec.gate.edits import call_schema
from pytest_toolspec.gate.narrowing import Narrower, Narrowing
from pytest_toolspec.gate.specimens import Specimens
from pytest_toolspec.tools.model import Argument, Tool
from pytest_toolspec.values import JsonObject, copy_json, shorten


class Reply(NamedTuple):
    """What a tool makes of a call."""

    request: WireRequest | None = None
    refusal: str = ""
    repairs: str = ""

    @property
    def is_clean(self) -> bool:
        return not self.refusal and not self.repairs


def reply(tool: Tool, call: JsonObject) -> Reply:
    """The name of each credential stands in for its secret."""
    credentials = {each.key: each.key for each in tool.all_credentials}
    server = server_of(tool).replace("{", "").replace("}", "")
    try:
        cast = cast_call(tool, copy_json(call))
        request = build_request(tool, cast.arguments, credentials=credentials, server=server)
    except CallRefused as refusal:
        return Reply(refusal="; ".join(map(str, refusal.faults[:3])))
    return Reply(request, repairs="; ".join(map(": ".join, cast.repairs[:3])))


def narrowings(old: Tool, new: Tool, narrower: Narrower) -> list[tuple[Narrowing, str]]:
    """Each with what the new tool does to its call, which the old tool takes as it stands.

    A call that is refused outright is preferred to one that only a repair lets through.
    """
    found: dict[tuple[str, str], tuple[Narrowing, str]] = {}

    def is_refused(narrowing: Narrowing) -> bool:
        if not reply(old, narrowing.call).is_clean:
            return False
        key, now = (narrowing.path, narrowing.loss.rule), reply(new, narrowing.call)
        if now.refusal:
            found[key] = narrowing, f"refused: {now.refusal}"
        elif now.repairs:
            found.setdefault(key, (narrowing, f"invalid, and sent only if repaired: {now.repairs}"))
        elif (
            narrowing.loss.rule.startswith(("removed", "alternative")) and not narrowing.is_invalid
        ):
            found.setdefault(key, (narrowing, "no longer offered: a strict target refuses it"))
        return bool(now.refusal)

    narrower.search(call_schema(old), call_schema(new), is_refused)
    return list(found.values())


def other_request(old: Tool, new: Tool, specimens: Specimens) -> tuple[JsonObject, str, str] | None:
    """A small call that both tools take and send differently, with both requests as text."""
    old, new = _without_fixed(old, old), _without_fixed(new, old)
    for call in _calls(old, specimens):
        before, after = reply(old, call).request, reply(new, call).request
        if before and after and _meaning(before) != _meaning(after):
            return call, _shown(before), _shown(after)
    return None


def _calls(tool: Tool, specimens: Specimens) -> Iterator[JsonObject]:
    whole = call_schema(tool)
    for plain in specimens.plainest(whole):
        yield plain
        for name, schema in whole["properties"].items():
            for value in (*specimens.richest(schema), *specimens.plainest(schema)):
                yield plain | {name: value}
    yield from specimens.richest(whole, 3)


def _without_fixed(tool: Tool, old: Tool) -> Tool:
    """A fixed value may be a secret, so a stand-in says only whether it changed."""
    before = {each.wire_name: each.value for each in old.arguments if each.supplier == "fixed"}

    def covered(argument: Argument) -> Argument:
        is_same = before.get(argument.wire_name, argument.value) == argument.value
        stand_in = "FIXED" if is_same else "OTHER-FIXED"
        return replace(argument, value=stand_in) if argument.supplier == "fixed" else argument

    return replace(tool, arguments=tuple(map(covered, tool.arguments)))


def _meaning(request: WireRequest) -> object:
    """The order of parameters means nothing."""
    address, _, query = request.url.partition("?")
    pairs = sorted(query.split("&"), key=lambda pair: pair.partition("=")[0])
    headers = {name.lower(): sorted(value.split("; ")) for name, value in request.headers}
    return request.method, address, pairs, headers, request.content


def _shown(request: WireRequest) -> str:
    lines = [f"{request.method} {request.url}", *map(": ".join, request.headers)]
    if request.content:
        lines.append(" ".join(request.content.decode(errors="replace").split()))
    return "\n".join(shorten(line, 400) for line in lines)
