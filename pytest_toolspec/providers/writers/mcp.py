"""The Model Context Protocol."""

from collections.abc import Sequence

from pytest_toolspec.providers.dialect import Written
from pytest_toolspec.providers.targets import Target, ToolCall, ToolResult, parts_of
from pytest_toolspec.tools.model import IDEMPOTENT_METHODS, SAFE_METHODS, Tool
from pytest_toolspec.values import Json, JsonObject, copy_json


def _envelope(tool: Tool, written: Written, strict: bool) -> JsonObject:
    safe = tool.method in SAFE_METHODS
    definition: JsonObject = {
        "name": tool.name,
        "description": tool.description,
        "inputSchema": written.schema,
        "annotations": {
            "readOnlyHint": safe,
            # False promises that a call only adds, which not even POST does.
            "destructiveHint": not safe,
            "idempotentHint": tool.method in IDEMPOTENT_METHODS,
            "openWorldHint": True,
        },
    }
    if tool.output is not None:
        definition["outputSchema"] = copy_json(tool.output)
    return definition


def _calls(message: Json) -> list[ToolCall]:
    return [
        ToolCall(request.get("id"), params["name"], params.get("arguments"))
        for request in parts_of(message)
        for params in parts_of(request, "params")
        if "name" in params
    ]


def _results(results: Sequence[ToolResult]) -> list[JsonObject]:
    return [
        {
            "resultType": "complete",
            "content": [{"type": "text", "text": result.content}],
            "isError": not result.ok,
        }
        for result in results
    ]


TARGETS = (Target(name="mcp", envelope=_envelope, calls=_calls, results=_results),)
