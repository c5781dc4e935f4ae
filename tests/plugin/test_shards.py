"""`--toolspec-shard`: disjoint, complete, and merged again."""

import json

import pytest
from click.testing import CliRunner

from pytest_toolspec.cli import main
from tests.plugin.specs import STATIC, USER_TEST, named

SPECS = ("--toolspec=a.json", "--toolspec=b.json")


@pytest.fixture(autouse=True)
def _specs(project):
    project.spec(named("one", "two.bad", "three", "four"), "a.json")
    project.spec(named("one", "five.bad", "six"), "b.json")


@pytest.mark.parametrize("count", [1, 3, 12])
def test_shards_are_disjoint_complete_and_even(project, count):
    shards = [project.items(*SPECS, f"--toolspec-shard={i + 1}/{count}") for i in range(count)]

    assert sorted(item for shard in shards for item in shard) == sorted(project.items(*SPECS))
    sizes = [len({item.rpartition("::")[0] for item in shard}) for shard in shards]
    assert max(sizes) - min(sizes) <= 1


def test_a_selection_does_not_move_a_tool_to_another_shard(project):
    for shard in ("--toolspec-shard=1/2", "--toolspec-shard=2/2"):
        expected = [item for item in project.items(*SPECS, shard) if "three" in item]

        assert project.items(*SPECS, shard, "-k", "three") == expected


def test_a_shard_that_is_dealt_nothing_passes(project, workers):
    result, report = project.report(*SPECS, "--toolspec-shard=12/12", workers)

    assert result.ret == pytest.ExitCode.OK
    assert report["verdict"] == "passed"


def test_the_users_tests_run_in_every_shard(project):
    project.write("test_mine.py", USER_TEST)

    assert project.items(*SPECS, ".", "--toolspec-shard=12/12") == ["test_mine.py::test_mine"]


def test_the_reports_of_the_shards_merge_into_that_of_the_whole(project):
    _, whole = project.report(*SPECS, STATIC)
    for part in "123":
        project.run(*SPECS, STATIC, f"--toolspec-shard={part}/3", f"--toolspec-report=json:{part}")

    merging = CliRunner().invoke(main, ["merge", *"312", "--report=json:merged.json"])

    assert merging.exit_code == 1
    assert json.loads((project.path / "merged.json").read_bytes()) == whole
