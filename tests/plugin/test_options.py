"""Flags, their ini twins and the settings file."""

import pytest

from tests.plugin.specs import STATIC, named


@pytest.fixture(autouse=True)
def _spec(project):
    project.spec(named("listCats"))


def header(project, *words):
    lines = project.run(*words, "--collect-only").outlines
    return [line for line in lines if line.startswith("toolspec: ")]


def test_the_header_names_the_spec_the_targets_and_the_seed(project):
    assert header(project, "--toolspec=openapi.json") == [
        "toolspec: openapi.json; for openai-strict, anthropic, deepseek; seed 0"
    ]


def test_targets_repeat_or_take_commas(project):
    words = ["--toolspec-target=gemini, mcp", "--toolspec-target", "openai,mcp", STATIC]

    assert header(project, "--toolspec=openapi.json", *words) == [
        "toolspec: openapi.json; for gemini, mcp, openai"
    ]


def test_a_flag_beats_its_twin_which_beats_the_settings(project):
    project.settings('specs = ["openapi.json"]\nseed = 1\ntargets = ["mcp"]')
    assert header(project) == ["toolspec: openapi.json; for mcp; seed 1"]

    project.write("pytest.ini", "[pytest]\ntoolspec_seed = 2")
    assert header(project) == ["toolspec: openapi.json; for mcp; seed 2"]
    assert header(project, "--toolspec-seed=3") == ["toolspec: openapi.json; for mcp; seed 3"]


def test_each_spec_has_its_own_settings(project):
    project.spec(named("dogs.list"), "dogs.json")
    project.settings(
        'examples = 0\nspecs = ["openapi.json", {path = "dogs.json", rename = true, '
        'targets = ["openai"]}]'
    )

    assert project.run().ret == pytest.ExitCode.OK
    assert project.run("--toolspec=./dogs.json").ret == pytest.ExitCode.OK
    assert header(project)[1] == "toolspec: dogs.json; for openai"


def test_a_check_that_is_off_has_no_item(project):
    project.settings('checks = {fuzz = "off"}\n[tools.listCats.checks]\nname-regex = "off"')

    checks = {item.split("::")[-1] for item in project.items("--toolspec=openapi.json")}

    assert "name-unique" in checks
    assert not checks & {"fuzz", "name-regex"}


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("--toolspec=", "--toolspec needs a value"),
        ("--toolspec-base=", "--toolspec-base needs a value"),
        ("--toolspec-target=antropic", "Did you mean 'anthropic'"),
        ("--toolspec-target=,", "target"),
        ("--toolspec-examples=-1", "--toolspec-examples must be a whole number"),
        ("--toolspec-examples=many", "--toolspec-examples"),
        ("--toolspec-seed=lucky", "--toolspec-seed must be a whole number or 'random'"),
        ("--toolspec-fail-on=never", "--toolspec-fail-on must be 'error' or 'warning'"),
        ("--toolspec-report=out.json", "FORMAT:PATH"),
        ("--toolspec-report=jsn:out.json", "Did you mean 'json'"),
        ("--toolspec-report=json:openapi.json", "would overwrite openapi.json"),
        ("--toolspec-shard=0/2", "I/N"),
        ("--toolspec-shard=3/2", "I/N"),
        ("--toolspec-baseline-update", "needs --toolspec-baseline=FILE"),
        ("--toolspec-corpus-update", "needs --toolspec-corpus=FILE"),
        ("--toolspec-corpus-require", "needs --toolspec-corpus=FILE"),
    ],
)
def test_a_bad_flag_is_a_usage_error(project, word, message):
    result = project.run("--toolspec=openapi.json", word)

    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert message in result.stderr.str()


def test_a_flag_with_no_spec_is_a_usage_error(project):
    result = project.run("--toolspec-base=origin/main")

    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines(["*--toolspec-base was given with no spec to check*"])
