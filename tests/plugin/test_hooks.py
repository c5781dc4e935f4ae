"""A project's own checks, hooks, markers and fixtures, beside our items."""

import gc

import pytest

from tests.plugin.specs import STATIC, failures, named

OWN_CHECK = """
from pytest_toolspec.checks import Flaw, tool_check

@tool_check()
def no_cats(tool, audit):
    "A tool is about cats."
    if "Cats" in tool.name:
        {body}

def pytest_toolspec_checks():
    return [no_cats]
"""
RUN = ("--toolspec=openapi.json", STATIC)


@pytest.fixture(autouse=True)
def _spec(project):
    project.spec(named("listCats", "listDogs", "fish.list"))


@pytest.mark.parametrize("conftest", ["conftest.py", "tests/conftest.py"])
def test_a_projects_own_check_runs_and_reruns(project, conftest):
    project.write(conftest, OWN_CHECK.format(body="yield Flaw('it is about cats')"))

    result = project.run(*RUN, "-k", "no-cats")

    assert failures(result) == ["openapi.json::listCats::no-cats"]
    project.rerun(result).assert_outcomes(failed=1)


def test_a_check_that_crashes_keeps_its_traceback(project):
    project.write("conftest.py", OWN_CHECK.format(body="yield 1 / 0"))

    result, report = project.report(*RUN, "-k", "no-cats")

    result.stdout.fnmatch_lines(["the check crashed: ZeroDivisionError*", "conftest.py:8: in no_*"])
    assert report["verdict"] == "failed"


@pytest.mark.parametrize(("marker", "outcome"), [("skip", "skipped"), ("xfail", "xfailed")])
def test_a_marker_on_an_item_is_honoured(project, marker, outcome):
    project.write(
        "conftest.py",
        "def pytest_collection_modifyitems(items):\n"
        "    for item in items:\n"
        "        if item.nodeid.endswith('fish_list::name-regex'):\n"
        f"            item.add_marker('{marker}')\n",
    )

    result, report = project.report(*RUN, "-rA")

    assert result.ret == pytest.ExitCode.OK
    assert result.parseoutcomes()[outcome] == 1
    assert report["verdict"] == "passed"


def test_a_hook_that_watches_items_sees_every_phase(project):
    project.write(
        "conftest.py",
        "def pytest_runtest_logreport(report):\n    print(f'\\nsaw {report.when}')\n",
    )

    result = project.run(*RUN)

    count = len(project.items(*RUN))
    assert [result.outlines.count(f"saw {when}") for when in ("setup", "teardown")] == [count] * 2


@pytest.mark.parametrize("seed", range(4))
def test_our_items_mix_with_the_users_in_any_order(project, seed):
    project.write(
        "conftest.py",
        "import random\n"
        "def pytest_collection_modifyitems(items):\n"
        "    for item in items[2::3]:\n"
        "        item.add_marker('filterwarnings')\n"
        f"    random.Random({seed}).shuffle(items)\n",
    )
    project.write(
        "test_mine.py",
        "import pytest\n"
        "@pytest.fixture(scope='session')\n"
        "def service():\n"
        "    yield\n"
        "    raise OSError('torn down')\n"
        "@pytest.mark.parametrize('n', range(2))\n"
        "def test_mine(service, n): pass\n",
    )
    count = len(project.items(*RUN))

    result = project.run(*RUN, ".")

    result.assert_outcomes(passed=count + 1, failed=1, errors=1)
    result.stdout.fnmatch_lines(["*OSError: torn down"])


def test_the_garbage_collector_is_left_as_it_was(project):
    before = gc.get_threshold()

    project.run(*RUN)

    assert (gc.get_threshold(), gc.get_freeze_count(), gc.isenabled()) == (before, 0, True)


def test_a_plugin_that_listens_hears_each_item_start_in_a_worker(project):
    project.write(
        "conftest.py", "def pytest_runtest_logstart(nodeid):\n    print(f'\\nstarted {nodeid}')\n"
    )

    result = project.run(*RUN, "-n1")

    started = {line for line in result.outlines if line.startswith("started ")}
    assert len(started) == len(project.items(*RUN))
