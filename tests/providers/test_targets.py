"""Envelopes, and the messages that carry calls and results, against the providers' own types."""

import json

import botocore.session
import botocore.validate
import pytest
from anthropic.types import Message, MessageParam
from google.ai.generativelanguage_v1beta.types import Content
from mcp_types._v2026_07_28 import CallToolResult
from openai.types.chat import ChatCompletion, ChatCompletionToolMessageParam
from openai.types.responses import ResponseFunctionToolCall
from openai.types.responses.response_input_param import FunctionCallOutput
from pydantic import TypeAdapter

from pytest_toolspec import SettingsError, check_definitions, load
from pytest_toolspec.providers.targets import ToolCall, ToolResult, get_target, target_names
from tests.support import document, one_operation, parameter, record, ref

ARGUMENTS = {"id": 1}
TEXT = json.dumps(ARGUMENTS)


def chat_reply():
    call = {"id": "c1", "type": "function", "function": {"name": "act", "arguments": TEXT}}
    message = {"role": "assistant", "tool_calls": [call]}
    choices = [{"index": n, "finish_reason": "tool_calls", "message": message} for n in (0, 1)]
    reply = ChatCompletion(id="r", object="chat.completion", created=0, model="m", choices=choices)
    return reply.model_dump()


def responses_reply():
    call = ResponseFunctionToolCall(
        type="function_call", id="item", call_id="c1", name="act", arguments=TEXT
    )
    return {"output": [{"type": "reasoning", "id": "r", "summary": []}, call.model_dump()]}


def anthropic_reply():
    use = {"type": "tool_use", "id": "c1", "name": "act", "input": ARGUMENTS}
    content, usage = [{"type": "text", "text": "Hm."}, use], {"input_tokens": 1, "output_tokens": 1}
    reply = Message(
        id="r", type="message", role="assistant", model="m", content=content, usage=usage
    )
    return reply.model_dump()


def gemini_reply():
    parts = [{"text": "Hm."}, {"functionCall": {"id": "c1", "name": "act", "args": ARGUMENTS}}]
    return {"candidates": [{"content": {"role": "model", "parts": parts}}]}


def bedrock_reply():
    content = [{"text": "Hm."}, {"toolUse": {"toolUseId": "c1", "name": "act", "input": ARGUMENTS}}]
    return {"output": {"message": {"role": "assistant", "content": content}}}


def mcp_request():
    params = {"name": "act", "arguments": ARGUMENTS}
    return {"jsonrpc": "2.0", "id": "c1", "method": "tools/call", "params": params}


def typed_as(sdk_type):
    return lambda message: TypeAdapter(sdk_type).validate_python(message, strict=True)


def as_anthropic(message):
    # The SDK types content as an iterable, whose items pydantic checks only as they are taken.
    adapter = TypeAdapter(MessageParam)
    assert list(adapter.validate_python(message)["content"]) == message["content"]


def as_bedrock(message):
    shape = botocore.session.get_session().get_service_model("bedrock-runtime").shape_for("Message")
    assert not botocore.validate.ParamValidator().validate(message, shape).has_errors()


MESSAGES = {
    "openai": (chat_reply, TEXT, typed_as(ChatCompletionToolMessageParam)),
    "deepseek": (chat_reply, TEXT, typed_as(ChatCompletionToolMessageParam)),
    "openai-responses": (responses_reply, TEXT, typed_as(FunctionCallOutput)),
    "anthropic": (anthropic_reply, ARGUMENTS, as_anthropic),
    "gemini": (gemini_reply, ARGUMENTS, lambda message: Content.from_json(json.dumps(message))),
    "bedrock": (bedrock_reply, ARGUMENTS, as_bedrock),
    "mcp": (mcp_request, ARGUMENTS, CallToolResult.model_validate),
}


@pytest.mark.parametrize("name", target_names())
def test_calls_are_read_and_results_are_written_in_the_providers_shapes(name):
    target, (reply, arguments, validate) = get_target(name), MESSAGES[name.removesuffix("-strict")]

    (call,) = target.calls(reply())
    (answer,) = target.results([ToolResult(call, True, "all is well")])

    assert call == ToolCall("c1", "act", arguments)
    validate(answer)
    assert "all is well" in json.dumps(answer)
    assert name == "mcp" or '"c1"' in json.dumps(answer)


@pytest.mark.parametrize(
    ("name", "flag"),
    [
        ("anthropic", '"is_error": true'),
        ("bedrock", '"status": "error"'),
        ("gemini", '"error": "no"'),
        ("mcp", '"isError": true'),
    ],
)
def test_a_failure_is_flagged_where_the_provider_has_a_flag(name, flag):
    call = ToolCall("c1", "act", {})

    assert flag in json.dumps(get_target(name).results([ToolResult(call, False, "no")]))
    assert flag not in json.dumps(get_target(name).results([ToolResult(call, True, "no")]))


@pytest.mark.parametrize("name", target_names())
def test_a_reply_in_words_holds_no_calls(name):
    message = {"role": "assistant", "content": "Hello.", "tool_calls": None}

    for reply in (message, {"choices": [{"message": message}]}, {"candidates": []}, None):
        assert get_target(name).calls(reply) == []
    assert get_target(name).results([]) == []


def test_an_unknown_target_is_refused_with_the_nearest():
    with pytest.raises(SettingsError, match="Did you mean 'gemini'"):
        load(one_operation()).definitions("gemni")


@pytest.mark.parametrize("name", target_names())
def test_a_definition_is_the_callers_to_change(name):
    def spoil(value):
        for item in value.values() if isinstance(value, dict) else value:
            if isinstance(item, dict | list):
                spoil(item)
        value.clear()

    body = record(["size"], size={"enum": ["s", "m"]}, tags={"type": "array", "default": ["a"]})
    tools = load(one_operation(body=body | {"example": {"size": "s"}}))
    before = json.dumps(tools.definitions(name))
    spoil(tools.definitions(name))

    assert json.dumps(tools.definitions(name)) == before


@pytest.mark.parametrize(
    ("method", "read_only", "idempotent"),
    [("get", True, True), ("put", False, True), ("delete", False, True), ("post", False, False)],
)
def test_mcp_annotations_follow_the_method(method, read_only, idempotent):
    (definition,) = load(one_operation(method=method)).definitions("mcp")

    assert definition["annotations"] == {
        "readOnlyHint": read_only,
        "destructiveHint": not read_only,
        "idempotentHint": idempotent,
        "openWorldHint": True,
    }


def test_mcp_has_an_output_schema_on_request():
    content = {"application/json": {"schema": ref("Pet")}}
    responses = {"200": {"description": "OK", "content": content}}
    spec = one_operation(responses=responses, schemas={"Pet": record(name="string")})

    assert "outputSchema" not in load(spec).definition("act", "mcp")
    output = load(spec, output_schema=True).definition("act", "mcp")["outputSchema"]
    assert output == record(name="string")


def with_optional_parameters(*counts):
    operations = (
        {"operationId": f"t{n}", "parameters": [parameter(f"p{k}") for k in range(count)]}
        for n, count in enumerate(counts)
    )
    return load(document({f"/{each['operationId']}": {"get": each} for each in operations}))


@pytest.mark.parametrize(
    ("counts", "loose"),
    [([0] * 22, ["t20", "t21"]), ([20, 8, 8, 8], ["t0"]), ([25], ["t0"]), ([12, 12], [])],
)
def test_anthropic_marks_as_many_tools_strict_as_one_request_takes(counts, loose):
    tools = with_optional_parameters(*counts)
    definitions = tools.definitions("anthropic-strict")

    assert [each["name"] for each in definitions if not each["strict"]] == loose
    assert list(tools.not_strict("anthropic-strict")) == loose
    findings = check_definitions(definitions, "anthropic-strict")
    assert [finding.message for finding in findings if finding.severity == "error"] == []


@pytest.mark.parametrize(
    ("name", "labels"),
    [("anthropic", {"a": "b"}), ("anthropic-strict", [{"key": "a", "value": "b"}])],
)
def test_anthropics_examples_are_in_its_dialect_and_leave_out_what_is_invalid(name, labels):
    labels_schema = {"type": "object", "additionalProperties": {"type": "string"}}
    limit = parameter("limit", {"type": "integer", "maximum": 5}, example=9)
    spec = one_operation(limit, body=labels_schema | {"example": {"a": "b"}})

    assert load(spec).definition("act", name)["input_examples"] == [{"body": labels}]


def test_an_example_without_a_valid_required_argument_is_left_out():
    wrong = parameter("id", "integer", required=True, example="first")
    spec = one_operation(wrong, parameter("q", example="cats"))

    assert "input_examples" not in load(spec).definition("act", "anthropic")
