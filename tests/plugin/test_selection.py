"""Which of our items, and which of the user's tests, a command runs."""

import pytest

from tests.plugin.specs import STATIC, USER_TEST, failures, named
from tests.support import one_operation, parameter

MINE = "tests/test_mine.py::test_mine"


@pytest.fixture(autouse=True)
def _files(project):
    project.spec(named("listCats", "dogs.list"))
    project.spec(named("listFish"), "other.json")
    project.write("tests/test_mine.py", USER_TEST)
    project.write("pytest.ini", "[pytest]\ntestpaths = tests\n")


def files_of(items):
    return sorted({item.partition("::")[0] for item in items})


def test_node_ids_name_the_spec_the_tool_and_the_check(project):
    items = project.items("--toolspec=openapi.json")

    assert {
        "openapi.json::tool-budget",
        "openapi.json::listCats::name-regex",
        "openapi.json::dogs_list::header-leakage",
        "openapi.json::listCats::fuzz",
    } <= set(items)
    assert len(items) == len(set(items))


def test_only_checks_that_apply_get_an_item(project):
    assert "openapi.json::listCats::example-validity" not in project.items(
        "--toolspec=openapi.json"
    )
    project.spec(one_operation(parameter("limit", "integer", example=3)))
    assert "openapi.json::act::example-validity" in project.items("--toolspec=openapi.json")


@pytest.mark.parametrize(
    ("words", "files"),
    [
        ("--toolspec=openapi.json", ["openapi.json"]),
        ("--toolspec openapi.json", ["openapi.json"]),
        ("--toolspec openapi.json --toolspec other.json", ["openapi.json", "other.json"]),
        ("--toolspec=openapi.json --toolspec=./openapi.json", ["openapi.json"]),
        ("--toolspec=openapi.json tests", ["openapi.json", "tests/test_mine.py"]),
        ("--toolspec=openapi.json .", ["openapi.json", "tests/test_mine.py"]),
        (f"--toolspec=openapi.json {MINE}", ["openapi.json", "tests/test_mine.py"]),
        ("--toolspec=openapi.json --toolspec=other.json other.json", ["other.json"]),
        ("other.json::listFish", ["other.json"]),
        ("", ["tests/test_mine.py"]),
    ],
)
def test_a_typed_flag_narrows_the_run_only_where_no_path_is_given(project, words, files):
    assert files_of(project.items(*words.split())) == files


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("toolspec.toml", 'specs = ["openapi.json"]'),
        ("pyproject.toml", '[tool.toolspec]\nspecs = ["openapi.json"]'),
        ("pytest.ini", "[pytest]\ntestpaths = tests\naddopts = --toolspec=openapi.json"),
        ("pytest.ini", "[pytest]\naddopts = --toolspec openapi.json"),
        ("pytest.ini", "[pytest]\ntestpaths = tests\ntoolspec = openapi.json"),
    ],
)
def test_a_configured_spec_runs_beside_the_users_tests(project, file, text):
    project.write(file, text)

    for words in ([], ["tests"], [STATIC]):
        assert files_of(project.items(*words)) == ["openapi.json", "tests/test_mine.py"]
    assert project.items(MINE) == [MINE]


def test_a_spec_in_the_environments_addopts_runs_beside_them_too(project, monkeypatch):
    monkeypatch.setenv("PYTEST_ADDOPTS", "--toolspec openapi.json")

    assert files_of(project.items()) == ["openapi.json", "tests/test_mine.py"]


def test_a_typed_spec_replaces_those_of_the_settings(project):
    project.settings('specs = ["openapi.json"]')

    assert files_of(project.items("--toolspec=other.json")) == ["other.json"]


def test_workers_agree_on_what_runs_beside_what(project):
    project.settings('specs = ["other.json"]\nexamples = 0')
    ours = len(project.items("--toolspec=other.json"))

    project.run("-n2").assert_outcomes(passed=ours + 1)


def test_a_node_id_selects_a_tool_or_one_check(project):
    tool = project.items("--toolspec=openapi.json", "openapi.json::listCats")
    check = project.items("--toolspec=openapi.json", "openapi.json::tool-budget", MINE)

    assert {item.split("::")[1] for item in tool} == {"listCats"}
    assert sorted(check) == ["openapi.json::tool-budget", MINE]


def test_a_named_check_with_nothing_left_to_look_at_passes(project):
    project.run("openapi.json::listCats::example-validity").assert_outcomes(passed=1)


def test_a_misspelt_node_id_is_a_usage_error(project, workers):
    result = project.run(workers, "--toolspec=openapi.json", "openapi.json::listCat")

    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines(["*not found: openapi.json::listCat. Did you mean 'listCats'?"])


@pytest.mark.parametrize(
    ("check", "hint"), [("name-regexp", "Did you mean 'name-regex'*"), ("fuzz", "*switched off*")]
)
def test_a_check_that_is_not_there_is_a_usage_error(project, check, hint):
    result = project.run(STATIC, f"openapi.json::listCats::{check}")

    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines([f"*not found: openapi.json::listCats::{check}. {hint}"])


def test_keywords_markers_and_deselect_choose_items(project):
    def chosen(*words):
        return project.items("--toolspec=openapi.json", "tests", *words)

    assert chosen("-k", "listCats and name-regex") == ["openapi.json::listCats::name-regex"]
    assert chosen("--strict-markers", "-m", "not toolspec") == [MINE]
    assert {item.split("::")[2] for item in chosen("-m", "toolspec_fuzz")} == {"fuzz"}
    assert not [item for item in chosen("--deselect=openapi.json::listCats") if "Cats" in item]


def test_last_failed_runs_only_what_failed(project):
    first = project.run("--toolspec=openapi.json", STATIC, "tests")
    again = project.run("--toolspec=openapi.json", STATIC, "tests", "--lf")

    assert failures(first) == failures(again) == ["openapi.json::dogs_list::name-regex"]
    again.assert_outcomes(failed=1)


def test_choosing_only_the_users_tests_prints_no_summary(project):
    project.settings('specs = ["openapi.json"]')

    result = project.run("-k", "test_mine")

    assert result.ret == pytest.ExitCode.OK
    result.stdout.no_fnmatch_line("*= toolspec =*")
