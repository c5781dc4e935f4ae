"""MCP's `structuredContent`. A client raises for a success that lacks it or breaks its schema."""

from contextlib import suppress

import msgspec

from pytest_toolspec.runtime.results import Result
from pytest_toolspec.schemas import validator
from pytest_toolspec.tools.model import Tool
from pytest_toolspec.values import Json, JsonObject

_MISFIT = "The call succeeded, so do not repeat it. What follows does not fit its outputSchema."


def with_structure(message: JsonObject, result: Result, tool: Tool) -> JsonObject:
    """Only as an error does a response that does not fit reach the model."""
    if tool.output is None:
        return message
    with suppress(msgspec.DecodeError, ValueError, KeyError, RecursionError):
        if validator(tool.output).is_valid(value := _within_cap(result)):
            return {**message, "structuredContent": value}
    content = [{"type": "text", "text": _MISFIT}, *message["content"]]
    return {**message, "content": content, "isError": True}


def _within_cap(result: Result) -> Json:
    """Some clients show it to the model, so it is cut as the text is."""
    value = msgspec.json.decode(result.content)
    is_cut = isinstance(value, dict) and "cut" in value and value != result.data
    return value["result"] if is_cut else value
