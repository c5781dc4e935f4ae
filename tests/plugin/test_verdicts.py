"""Exit codes: a run is never green by accident."""

import pytest

from tests.plugin.specs import STATIC, USER_TEST, closing_summary, named
from tests.support import document

CODE = pytest.ExitCode


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "openapi.json: cannot be read: No such file or directory"),
        ("", "openapi.json*"),
        ('{"openapi": "3.0.3",\n "paths": {', "openapi.json:2: not valid JSON*"),
        ('{"name": "a package"}', "openapi.json*OpenAPI*"),
    ],
)
def test_an_unreadable_spec_is_one_collection_error(project, text, message):
    project.write("test_mine.py", USER_TEST)
    if text is not None:
        project.write("openapi.json", text)

    result, report = project.report("--toolspec=openapi.json", "test_mine.py")

    assert result.ret == CODE.INTERRUPTED
    result.assert_outcomes(errors=1)
    result.stdout.fnmatch_lines([message])
    result.stdout.no_fnmatch_line("*pytest_toolspec/*.py*")
    assert report["verdict"] != "passed"
    assert [finding["severity"] for finding in report["findings"]] == ["error"]


def test_an_unreadable_spec_beside_a_sound_one_fails_under_xdist(project):
    project.spec(named("listCats"))

    result, report = project.report("--toolspec=openapi.json", "--toolspec=no.json", STATIC, "-n2")

    assert result.ret in (CODE.TESTS_FAILED, CODE.INTERRUPTED)
    assert report["verdict"] != "passed"
    result.stdout.fnmatch_lines(["no.json: cannot be read*"])


@pytest.mark.parametrize("words", [["-k", "nothing"], ["-k", "nothing", "--toolspec-shard=1/2"]])
def test_a_selection_that_matches_nothing_fails(project, words):
    project.spec(named("listCats"))

    result, report = project.report("--toolspec=openapi.json", *words)

    assert result.ret == CODE.NO_TESTS_COLLECTED
    assert report["verdict"] != "passed"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ('include = ["listCat"]', "*listCat*Did you mean 'listCats'*"),
        ('checks = {name-regexp = "off"}', "*no check 'name-regexp'*'name-regex'*"),
        ("\nexampels = 3", "ERROR: toolspec.toml:2: unknown setting 'exampels'*'examples'*"),
        ("targets = []", "*one or more targets*"),
    ],
)
def test_a_bad_setting_is_a_usage_error(project, settings, message):
    project.spec(named("listCats"))
    project.settings(settings)

    result = project.run("--toolspec=openapi.json")

    assert result.ret == CODE.USAGE_ERROR
    result.stderr.fnmatch_lines([message])


def test_a_spec_with_no_operations_is_named(project):
    project.spec(document({}))

    result = project.run("--toolspec=openapi.json")

    assert closing_summary(result)[:2] == [
        "openapi.json: 0 tools",
        "  It has no operations, and so no tools.",
    ]


def test_a_warning_fails_only_on_request(project):
    spec = named("listCats")
    del spec["paths"]["/things0"]["get"]["summary"]
    project.spec(spec)

    lenient = project.run("--toolspec=openapi.json", STATIC)
    strict = project.run("--toolspec=openapi.json", STATIC, "--toolspec-fail-on=warning")

    assert (lenient.ret, strict.ret) == (CODE.OK, CODE.TESTS_FAILED)
    lenient.stdout.fnmatch_lines(["description: 1 warning", "  openapi.json:* listCats has no *"])
    project.rerun(strict).assert_outcomes(failed=1)


def test_runxfail_fails_what_the_baseline_excuses(project):
    project.spec(named("dogs.list"))
    words = ("--toolspec=openapi.json", STATIC, "--toolspec-baseline=known")

    assert project.run(*words, "--toolspec-baseline-update").parseoutcomes()["xfailed"] == 1
    assert project.run(*words, "--runxfail").parseoutcomes()["failed"] == 1


def test_a_run_stopped_at_the_first_failure_says_so(project, workers):
    project.spec(named(*(f"bad.{index}" for index in range(30))))

    result, report = project.report("--toolspec=openapi.json", STATIC, "-x", workers)

    assert result.ret != CODE.OK
    assert "cut short" in report["summary"]
    assert report["specs"][0]["tools"] == 30


def test_a_report_that_cannot_be_written_fails_the_run(project):
    project.spec(named("listCats"))
    project.write("taken", "")

    result = project.run("--toolspec=openapi.json", STATIC, "--toolspec-report=json:taken/r.json")

    assert result.ret == CODE.TESTS_FAILED
    result.stdout.fnmatch_lines(["ERROR: *the json report cannot be written*"])


def test_a_worker_that_dies_leaves_no_passing_report(project):
    project.spec(named("listCats"))
    project.write(
        "conftest.py",
        "import os\n"
        "def pytest_runtest_call(item):\n"
        "    if item.name == 'name-regex':\n"
        "        os._exit(1)\n",
    )

    result, report = project.report("--toolspec=openapi.json", STATIC, "-n1")

    assert result.ret == CODE.TESTS_FAILED
    assert report["verdict"] != "passed"
