import re
from dataclasses import replace

import httpx
import pytest
from hypothesis import given, settings

from pytest_toolspec import SettingsError, load
from pytest_toolspec.fuzz import backend, habits
from pytest_toolspec.fuzz.own import own_subject
from pytest_toolspec.fuzz.planning import HABITS
from pytest_toolspec.fuzz.run import fuzz, fuzz_tool
from pytest_toolspec.fuzz.strategies import arguments
from pytest_toolspec.values import compact
from tests.support import ROOT, document, one_operation, parameter, public_specs, record, ref

WORDS = {"type": "array", "items": {"type": "string"}}
COLOUR = record(["r"], r="integer", name="string")
FORM = "application/x-www-form-urlencoded"
FILE = {"type": "string", "format": "binary"}
TARGETS = [
    *("openai", "openai-strict", "openai-responses-strict", "anthropic", "anthropic-strict"),
    *("deepseek-strict", "gemini", "mcp", "bedrock"),
]
EVERYTHING = record(
    ["name", "parent"],
    id={"type": "string", "readOnly": True},
    name="string",
    parent={"type": "integer", "nullable": True},
    note={"type": "string", "nullable": True},
    count={"type": "integer", "minimum": 0},
    price={"type": "number", "multipleOf": 0.01},
    gift="boolean",
    tags=WORDS,
    due={"type": "string", "format": "date-time"},
    size={"type": "string", "enum": ["small", "large"]},
    labels={"type": "object", "additionalProperties": {"type": "integer"}},
    owner=COLOUR,
)


def everything():
    described = one_operation(
        parameter("id", location="path"),
        parameter("ids", WORDS),
        parameter("cursor", {"type": "string", "nullable": True}),
        parameter("extra", {"type": "object", "additionalProperties": {"type": "string"}}),
        parameter("If-Match", location="header"),
        parameter("X-Tenant", location="header", required=True),
        body=EVERYTHING,
        path="/things/{id}",
        security=[{"Key": [], "Login": []}],
    )
    described["paths"]["/ping"] = {"get": {"operationId": "ping"}}
    schemes = {
        "Key": {"type": "apiKey", "in": "query", "name": "key"},
        "Login": {"type": "http", "scheme": "basic"},
    }
    return described | {"components": {"securitySchemes": schemes}}


def fuzzed(described, **settings):
    return fuzz_tool(load(described, **settings), "act")


def assert_clean(result):
    assert not result.failures
    assert (result.outcome, result.reason) == ("fuzzed", "")


def test_public_names():
    assert backend.__all__ == ["Decoder", "Received", "find_operation"]
    assert habits.__all__ == [
        *("LEFT_OUT", "Change", "Draft", "Habit", "Spot", "text_habit", "value_habit")
    ]


def test_a_habit_that_is_made_wrongly_says_how():
    with pytest.raises(SettingsError, match="len is no habit: decorate it"):
        fuzz_tool(load(one_operation()), "act", habits=[len])
    with pytest.raises(ValueError, match="not 'refuse'"):
        habits.Change(1, "refuse")


def test_every_habit_is_exercised_passes_and_is_documented():
    tools = load(everything(), expose_headers=["If-Match"])
    results = [fuzz_tool(tools, tool.name) for tool in tools]

    page = (ROOT / "docs/fuzzing.md").read_text(encoding="utf-8")
    table = page.partition("## Habits")[2].partition("###")[0]
    exercised = results[0].habits | results[1].habits
    assert [result.failures for result in results] == [[], []]
    assert exercised == set(re.findall(r"`([a-z-]+)`", table))
    assert exercised >= {habit.name for habit in HABITS}
    assert results[0].examples == 10
    assert 10 < results[0].calls <= 10 + 2 + 120


@pytest.mark.parametrize(
    "settings",
    [
        {"targets": TARGETS},
        {"body": "flat"},
        {"timezone": "Europe/Paris"},
        {"timezone": "keep"},
        {"fixed": {"body.name": "set", "ids": ["a"], "X-Tenant": "t"}, "hide": ["gift"]},
        {"fixed": {"body.name": "set"}, "body": "flat"},
        {"rename_arguments": {"ids": "keys"}, "multi_segment": ["path.id"]},
        {"credential_parameters": ["cursor", "body.note"]},
        {"tools": {"act": {"schemas": {"cursor": {"enum": ["a"]}, "count": {"type": "string"}}}}},
    ],
    ids=compact,
)
def test_settings_cause_no_false_alarm(settings):
    assert_clean(fuzzed(everything(), **settings))


def test_an_optional_flat_body_without_its_only_field_is_absent_and_no_guess():
    described = one_operation(body=record(["n"], n="integer"))
    described["paths"]["/things"]["post"]["requestBody"]["required"] = False

    assert_clean(fuzzed(described, body="flat"))


@pytest.mark.parametrize("layout", ["nested", "flat"])
@pytest.mark.parametrize("required", [["name"], []])
def test_an_optional_body_with_a_fixed_field_causes_no_false_alarm(layout, required):
    described = one_operation(body=record(required, name="string", owner="string"))
    described["paths"]["/things"]["post"]["requestBody"]["required"] = False

    assert_clean(fuzzed(described, fixed={"body.owner": "me"}, body=layout))


@pytest.mark.parametrize("types", [["string", "integer"], ["integer", "boolean", "null"]])
def test_a_list_of_types_is_a_union(types):
    field = {"type": types}
    body = record(a=field, b=field, c=field)

    assert_clean(fuzzed(one_operation(body=body, version="3.1.0")))


@pytest.mark.parametrize("parent", [{}, {"discriminator": {"propertyName": "kind"}}])
@pytest.mark.parametrize("body", ["Pet", "Cat"])
def test_a_closed_schema_can_be_inherited_from(parent, body):
    closed = {"additionalProperties": False}
    schemas = {
        "Pet": record(["kind"], kind="string", friend=ref("Cat")) | closed | parent,
        "Cat": record(["lives"], lives="integer") | closed | {"allOf": [ref("Pet")]},
    }

    assert_clean(fuzzed(one_operation(body=ref(body), schemas=schemas)))


def test_a_parameter_called_body_is_not_taken_for_the_body():
    fields = record(**{"@type": "string"})

    assert_clean(fuzzed(one_operation(parameter("body", fields), body=fields), body="flat"))


def test_a_property_that_another_part_limits_causes_no_false_alarm():
    parts = [record(n="number"), {"additionalProperties": {"type": "integer"}}]

    assert_clean(fuzzed(one_operation(parameter("v", {"allOf": parts}))))


def test_a_path_value_with_the_name_of_a_key_is_not_taken_for_it():
    described = one_operation(
        parameter("token", location="path"), path="/{token}", security=[{"A": []}, {"B": []}]
    )
    schemes = {
        key: {"type": "apiKey", "in": "query", "name": name}
        for key, name in [("A", "key"), ("B", "token")]
    }

    assert_clean(fuzzed(described | {"components": {"securitySchemes": schemes}}))


@pytest.mark.parametrize("explode", [False, True])
@pytest.mark.parametrize(
    ("location", "style"),
    [
        *(("path", style) for style in ("simple", "label", "matrix")),
        *(("query", style) for style in ("form", "spaceDelimited", "pipeDelimited", "deepObject")),
        ("header", "simple"),
        ("cookie", "form"),
        ("cookie", "cookie"),
    ],
)
def test_every_style_arrives(location, style, explode):
    schemas = {"a": "string", "b": WORDS, "c": COLOUR}
    declared = [parameter(n, s, location, style=style, explode=explode) for n, s in schemas.items()]
    path = "/{a}/{b}/{c}" if location == "path" else "/"

    assert_clean(fuzzed(one_operation(*declared, path=path, version="3.2.0"), expose_headers=["*"]))


@pytest.mark.parametrize("location", ["path", "query", "header", "cookie", "querystring"])
@pytest.mark.parametrize("media_type", ["application/json", "text/plain", FORM])
def test_content_parameters_arrive(location, media_type):
    schema = {"type": "string"} if media_type == "text/plain" else COLOUR
    declared = {"name": "a", "in": location, "content": {media_type: {"schema": schema}}}
    path = "/{a}" if location == "path" else "/"
    result = fuzzed(one_operation(declared, path=path, version="3.2.0"), expose_headers=["*"])

    assert result.failures == [] or result.outcome == "skipped"
    assert result.outcome == "fuzzed" or (location, media_type) == ("path", FORM)


@pytest.mark.parametrize(
    ("media_type", "body", "encoding"),
    [
        (FORM, EVERYTHING, None),
        (FORM, EVERYTHING, {"tags": {"explode": False}, "owner": {"contentType": "text/json"}}),
        (FORM, EVERYTHING, {"tags": {"style": "deepObject"}, "name": {"allowReserved": True}}),
        (FORM, record(lines={"type": "array", "items": COLOUR}), None),
        ("multipart/form-data", EVERYTHING, None),
        ("multipart/form-data", EVERYTHING, {"tags": {"explode": False}}),
        ("multipart/form-data", record(one=FILE, more={"type": "array", "items": FILE}), None),
        ("multipart/form-data", record(one={"type": "string", "contentEncoding": "binary"}), None),
        ("application/octet-stream", FILE, None),
        ("application/xml", COLOUR, None),
        ("text/plain; charset=iso-8859-1", {"type": "string"}, None),
        ("*/*", COLOUR, None),
        ("application/json", {}, None),
        ("application/json", record(side={"type": "number", "enum": [1, 2]}), None),
        ("application/json", {"oneOf": [COLOUR, WORDS, {"type": "integer"}]}, None),
        ("application/json", {"type": "array", "items": {"enum": [1, "a", None]}}, None),
    ],
)
def test_every_kind_of_body_arrives(media_type, body, encoding):
    assert_clean(fuzzed(one_operation(body=body, media_type=media_type, encoding=encoding)))


@pytest.mark.parametrize(
    ("schema", "sibling", "value"),
    [
        ("string", "/users/me", "me"),
        ("integer", "/users/me", None),
        ({"type": "string", "pattern": "^u_"}, "/users/me", None),
        ("string", "/users/me/pets", None),
        ("string", "/users/{other}", None),
    ],
)
def test_a_path_value_that_reaches_a_sibling_route_is_a_warning(schema, sibling, value):
    described = one_operation(parameter("id", schema, "path"), path="/users/{id}")
    described["paths"][sibling] = {"post": {}}

    found = [(each.severity, each.message) for each in fuzzed(described).findings]

    message = f'path.id: the value "{value}" makes this a request for POST {sibling}'
    assert found == [("warning", message)] * bool(value)


def test_a_value_that_spans_segments_reaches_longer_routes():
    described = one_operation(parameter("name", location="path"), path="/branches/{name}")
    described["paths"]["/branches/{name}/protection"] = {"post": {}}

    (finding,) = fuzzed(described, multi_segment=["name"]).findings

    assert '"1/protection"' in finding.message
    assert fuzzed(described).findings == []


@pytest.mark.parametrize(
    ("declared", "warns"),
    [
        (parameter("q", WORDS, style="spaceDelimited"), True),
        (parameter("q", WORDS, style="pipeDelimited"), True),
        (parameter("q", WORDS, "header"), True),
        (parameter("q", {"type": "array", "items": COLOUR}, "header"), True),
        (parameter("q", WORDS, explode=False), False),
        (parameter("q", {**WORDS, "items": {"enum": ["a"]}}, style="pipeDelimited"), False),
    ],
)
def test_a_value_that_cannot_survive_its_style_is_a_warning(declared, warns):
    findings = fuzzed(one_operation(declared), expose_headers=["*"]).findings

    expected = [("warning", "a value cannot survive its style")] * warns
    assert [(finding.severity, finding.cause) for finding in findings] == expected


SPACED_KEY = {"type": "apiKey", "in": "header", "name": "API Key"}
PASSWORD = {"type": "string", "pattern": r"^(?=.*§)(?=.*¶).{8}$"}


@pytest.mark.parametrize(
    ("described", "outcome", "reason"),
    [
        (one_operation(path="/{id}"), "uncallable", "nothing fills {id} in its path"),
        (
            one_operation(parameter("A B", "string", "header", required=True)),
            "uncallable",
            "HTTP allows no",
        ),
        (
            one_operation(security=[{"key": []}])
            | {"components": {"securitySchemes": {"key": SPACED_KEY}}},
            "uncallable",
            'HTTP allows no header called "API Key"',
        ),
        (
            one_operation(body=record(["n"], n={"type": "integer", "minimum": 2, "maximum": 1})),
            "uncallable",
            "no value satisfies body.n",
        ),
        (one_operation(parameter("q", {"minLength": 70_000}, required=True)), "skipped", "query.q"),
        (one_operation(body=PASSWORD), "skipped", "no value could be drawn for body"),
        (one_operation(body={**PASSWORD, "example": "§¶abcdef"}), "fuzzed", ""),
        (one_operation(parameter("q", PASSWORD, required=True, example="§¶abcdef")), "fuzzed", ""),
        (one_operation(body={**WORDS, "minItems": 10**9}), "skipped", "no value could be drawn"),
        (one_operation(body={"type": "string", "minLength": 10**9}), "skipped", "no value could"),
        (one_operation(body={"type": "string", "pattern": "^(a+)+$"}), "fuzzed", ""),
        (one_operation(body={"type": "string", "pattern": r"^((a*)*)*\1b$"}), "fuzzed", ""),
        (one_operation(body=ref("A"), schemas={"A": record(["a"], a=ref("A"))}), "skipped", "no"),
        (one_operation(body=ref("A"), schemas={"A": record(a=ref("A"), b=ref("A"))}), "fuzzed", ""),
    ],
)
def test_a_tool_is_fuzzed_or_says_why_not(described, outcome, reason):
    result = fuzzed(described)

    assert (result.outcome, result.reason[: len(reason)]) == (outcome, reason)
    assert not result.failures


@pytest.mark.parametrize(
    "level",
    [
        lambda below: record(a=below, b=below),
        lambda below: record(["a", "b"], a=below, b=below),
        lambda below: {"allOf": [record(["a"], a=below), record(["a"], a=below)]},
        lambda below: {"anyOf": [record(["a"], a=below), record(["a"], a=below, b="string")]},
        lambda below: {"type": "array", "minItems": 2, "items": below},
    ],
    ids=["optional", "required", "allOf", "anyOf", "arrays"],
)
def test_schemas_that_double_at_each_level_end(level):
    depth = 24
    schemas = {f"L{n}": level(ref(f"L{n + 1}")) for n in range(depth)}
    described = one_operation(body=ref("L0"), schemas=schemas | {f"L{depth}": {"type": "integer"}})

    result = fuzzed(described, targets=["anthropic"], examples=3)

    assert not result.failures
    assert result.calls or result.reason


def foreign(change):
    """Our converter, held only to the Specification, with each request changed."""
    subject = own_subject(load(everything(), targets=["openai"]), "act")
    (dialect,) = subject.dialects

    def send(tool, text, backend):
        return change(tool, text, lambda text: dialect.send(tool, text, backend))

    return replace(subject, conventions=False, dialects=[replace(dialect, send=send)])


def test_others_are_only_warned_for_declining_a_repair_or_a_slash_in_the_path():
    def decline(tool, text, send):
        return "No." if text.startswith(("```", '{"id":"a/b"')) else send(text)

    failures = fuzz(foreign(decline)).failures

    assert {failure.severity for failure in failures} == {"warning"}
    assert {failure.habit for failure in failures} == {"code-fence", "slash"}


def test_others_may_drop_an_unknown_argument_but_not_refuse_in_silence():
    dropping = foreign(lambda _, text, send: send(text.replace(',"no_such_argument":"x"', "")))
    silent = foreign(lambda _, text, send: send(text) and "")

    assert fuzz(dropping).failures == []
    assert {failure.kind for failure in fuzz(silent).failures} == {"silent-refusal"}


def test_a_credential_in_the_text_of_an_error_is_exposed_and_masked_in_the_finding():
    subject = own_subject(load(everything(), targets=["openai"]), "act")
    (dialect,) = subject.dialects

    def send(tool, text, backend):
        def quoting(request):
            return httpx.Response(200, text=f"{request.url}" * backend(request).is_error)

        return dialect.send(tool, text, quoting)

    (finding,) = fuzz(replace(subject, dialects=[replace(dialect, send=send)])).findings

    assert finding.subject == "credential-exposed:server-error:"
    assert "key=***" in finding.evidence
    assert not any(secret in finding.evidence for secret in subject.credentials.values())


@pytest.mark.parametrize("target", [None, "openai-strict"])
def test_drawn_arguments_are_accepted(target):
    tools = load(everything())

    @settings(database=None, derandomize=True, max_examples=40, deadline=None)
    @given(arguments(tools, "act", target, habits=True))
    def accepted(drawn):
        assert tools.request("act", drawn, target=target).method == "POST"

    accepted()


def test_an_operation_draws_the_same_whatever_stands_beside_it():
    def calls(described, seed):
        subject, texts = own_subject(load(described), "act"), []
        recording = replace(subject.dialects[0], send=lambda _, text, __: texts.append(text) or "")
        fuzz(replace(subject, dialects=[recording]), seed=seed)
        return texts

    alone = one_operation(body=COLOUR)
    beside = document({"/other": {"get": {}}, **alone["paths"]})

    assert calls(alone, 1) == calls(beside, 1) != calls(alone, 2)


@pytest.mark.parametrize(("path", "operations"), public_specs())
def test_a_few_tools_of_each_public_spec_are_fuzzed_with_no_failure(path, operations):
    tools = load(path, examples=3)

    for tool in list(tools)[:: operations // 2 + 1]:
        assert_clean(fuzz_tool(tools, tool.name))


def test_an_optional_header_that_http_does_not_allow_is_left_out():
    described = one_operation(parameter("A B", "string", "header"), parameter("q"))

    assert_clean(fuzzed(described, expose_headers=["*"]))
