"""With no spec, the plugin is as good as absent."""

import pytest

from tests.plugin.specs import USER_TEST, named

LOOK = """
import sys

def test_nothing_heavy_is_loaded():
    heavy = {"click", "httpx", "hypothesis", "jsonschema", "jsonschema_rs", "msgspec", "yaml"}
    assert not heavy & sys.modules.keys()
    assert "pytest_toolspec.spec" not in sys.modules
"""


@pytest.mark.parametrize("settings", ["", "[tool.toolspec]\nexamples = 3"])
def test_nothing_heavy_is_imported(project, settings):
    project.write("pyproject.toml", settings)
    project.write("test_mine.py", LOOK)

    project.pytester.runpytest_subprocess().assert_outcomes(passed=1)


def test_nothing_is_collected_or_printed(project):
    project.spec(named("dogs.list"))
    project.write("test_mine.py", USER_TEST)
    project.write("pyproject.toml", '[project]\ndependencies = ["pytest-toolspec"]')

    result = project.run()

    result.assert_outcomes(passed=1)
    assert not [line for line in result.outlines if "toolspec" in line and "rootdir" not in line]


def test_the_entry_point_is_called_toolspec(project, monkeypatch):
    monkeypatch.delenv("PYTEST_PLUGINS")

    assert "--toolspec-shard" in project.run("-p", "toolspec", "--help").stdout.str()
    assert "--toolspec-shard" not in project.run("--help").stdout.str()
