"""The `fuzz` item: its summary, and the command that repeats a failure."""

import re

import pytest

from tests.plugin.specs import closing_summary, failures, named
from tests.support import one_operation, parameter

FUZZ = ("--toolspec=openapi.json", "-m", "toolspec_fuzz")
# The caster refuses this, and the message holds the value that was drawn.
WRONG_HABIT = """
from pytest_toolspec.fuzz.habits import Change, value_habit

@value_habit(int)
def spelled_out(spot):
    return Change(f"about {spot.value}") if abs(spot.value) > 1 else None

def pytest_toolspec_habits():
    return [spelled_out]
"""


def failure_of(result):
    return re.search(r"(?s)\n  at  .*?\n  rerun [^\n]*", result.stdout.str())[0]


def test_the_summary_counts_what_the_report_does(project):
    project.spec(named("listCats", "listDogs"))

    result, report = project.report("--toolspec=openapi.json", "--toolspec-examples=3")

    fuzz = report["fuzz"]
    assert result.ret == pytest.ExitCode.OK
    assert fuzz["tools"] == 2
    assert 2 < fuzz["examples"] <= 6 < fuzz["calls"]
    counts = rf"{fuzz['examples']} examples, {fuzz['calls']} calls, [1-9]\d+ habits"
    assert re.fullmatch(rf"Fuzzed 2 tools: {counts}, seed 0\.", closing_summary(result)[1])


def test_a_tool_that_cannot_be_fuzzed_is_named(project):
    project.spec(one_operation(path="/things/{id}"))

    result, report = project.report(*FUZZ)

    [skipped] = report["fuzz"]["skipped"]
    assert (skipped["tool"], report["fuzz"]["tools"]) == ("act", 0)
    assert f"Not fuzzed: act: {skipped['reason']}" in closing_summary(result)


def test_a_random_seed_is_shared_by_workers_and_repeats_the_failure(project):
    spec = named("listCats", "listDogs", "listFish")
    for item in spec["paths"].values():
        item["get"]["parameters"] = [
            parameter("n", {"type": "integer", "minimum": 9}, required=True)
        ]
    project.spec(spec)
    project.write("tests/conftest.py", WRONG_HABIT)

    result, report = project.report(*FUZZ, "--toolspec-seed=random", "--toolspec-examples=4", "-n2")

    seed = f"--toolspec-seed={report['fuzz']['seed']}"
    assert len(failures(result)) == result.stdout.str().count(f"{seed} --toolspec-examples=4") == 3
    assert "spelled-out" in failure_of(result)
    assert failure_of(project.rerun(result)) == failure_of(result)
    assert project.report(*FUZZ, seed, "--toolspec-examples=4")[1] == report


def test_fuzzing_leaves_no_file_behind(project):
    project.spec(named("listCats"))

    project.pytester.runpytest_subprocess(*FUZZ, "-p", "no:cacheprovider").assert_outcomes(passed=1)

    left = {path.name for path in project.path.iterdir()}
    assert left <= {"openapi.json", "stdout", "stderr", "runpytest-0", "runpytest-current"}
