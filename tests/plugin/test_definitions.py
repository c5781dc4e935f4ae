"""`--toolspec-tools`: definitions from anywhere."""

import pytest

from tests.plugin.specs import STATIC, USER_TEST, failures, named
from tests.support import one_operation, parameter

JUDGE = ("--toolspec-tools=tools.json", "--toolspec-target=anthropic")


def definition(name, *arguments, key="input_schema"):
    properties = {each: {"type": "string", "description": "A value"} for each in arguments}
    schema = {"type": "object", "properties": properties}
    return {"name": name, "description": f"Does what {name} says.", key: schema}


def test_sound_definitions_pass_with_no_other_test(project):
    project.spec([definition("find", "city")], "tools.json")
    project.write("test_mine.py", USER_TEST)

    assert project.run(*JUDGE).ret == pytest.ExitCode.OK
    assert {item.split("::")[0] for item in project.items(*JUDGE)} == {"tools.json"}


def test_a_finding_points_into_the_file(project):
    project.spec([definition("find"), definition("get weather")], "tools.json")
    lines = (project.path / "tools.json").read_text().splitlines()
    line = lines.index('    "name": "get weather",') + 1

    result, report = project.report(*JUDGE)

    assert failures(result) == ["tools.json::get_weather::name-regex"]
    assert [(each["file"], each["line"]) for each in report["findings"]] == [("tools.json", line)]
    assert report["specs"][0]["tokens"] > 0
    project.rerun(result).assert_outcomes(failed=1)


def test_definitions_that_share_a_name_have_their_own_items(project):
    project.spec([definition("find"), definition("find", "city")], "tools.json")

    items = project.items(*JUDGE)

    assert len(items) == len(set(items))
    assert {each.split("::")[-1] for each in failures(project.run(*JUDGE))} == {"name-unique"}


def test_a_saved_mcp_reply_is_judged(project):
    tools = [definition("find", "city", key="inputSchema")]
    project.spec({"jsonrpc": "2.0", "id": 1, "result": {"tools": tools}}, "tools.json")

    assert project.run(*JUDGE).ret == pytest.ExitCode.OK


def test_with_the_spec_its_credentials_are_known(project):
    schemes = {"Door": {"type": "apiKey", "in": "query", "name": "sesame"}}
    project.spec(named("find", components={"securitySchemes": schemes}, security=[{"Door": []}]))
    project.spec([definition("find", "sesame")], "tools.json")

    result = project.run(*JUDGE, "--toolspec=openapi.json", STATIC)

    assert failures(project.run(*JUDGE)) == []
    assert failures(result) == ["tools.json::find::header-leakage"]
    project.rerun(result).assert_outcomes(failed=1)


def test_each_definition_is_judged_by_its_own_spec(project):
    schemes = {"Door": {"type": "apiKey", "in": "query", "name": "sesame"}}
    project.spec(one_operation(parameter("sesame")), "bakery.json")
    project.spec(named("find", components={"securitySchemes": schemes}, security=[{"Door": []}]))
    project.spec([definition(name, "sesame") for name in ("act", "find", "other")], "tools.json")

    result = project.run(*JUDGE, "--toolspec=bakery.json", "--toolspec=openapi.json", STATIC)

    assert failures(result) == [f"tools.json::{n}::header-leakage" for n in ("find", "other")]
    project.rerun(result).assert_outcomes(failed=1)


def test_the_rerun_line_passes_once_a_bad_example_is_removed(project):
    project.spec([definition("find", "city") | {"input_examples": [{"city": 1}]}], "tools.json")
    result = project.run(*JUDGE)
    project.spec([definition("find", "city")], "tools.json")

    assert failures(result) == ["tools.json::find::example-validity"]
    project.rerun(result).assert_outcomes(passed=1)


@pytest.mark.parametrize("text", ["[]", "{}", "[{", "3"])
def test_a_file_with_no_definitions_fails(project, text):
    project.write("tools.json", text)

    result = project.run(*JUDGE)

    assert result.ret == pytest.ExitCode.INTERRUPTED
    result.stdout.fnmatch_lines(["tools.json:*"])


def test_one_file_cannot_be_both_spec_and_definitions(project):
    project.spec(named("find"), "tools.json")

    assert project.run(*JUDGE, "--toolspec=tools.json").ret == pytest.ExitCode.USAGE_ERROR
