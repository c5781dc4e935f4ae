"""Reports of real runs: alone, under xdist, in shards, and on GitHub Actions."""

import json

import pytest
from click.testing import CliRunner

from pytest_toolspec.cli import main
from pytest_toolspec.reports.publishing import FORMATS
from tests.corpus.sources import commit
from tests.support import document, one_operation, parameter

RUN = ("--toolspec=api/pets.json", "--toolspec-examples=2")
LIST = {"operationId": "listPets", "summary": "List the pets"}
FIND = {
    "operationId": "findPet",
    "summary": "Find a pet",
    "parameters": [parameter("age", "integer", example="old")],
}


def pets(**operations):
    return document({f"/{path}": {"get": dict(each)} for path, each in operations.items()})


SPEC = pets(all=LIST, one=FIND, owners={"operationId": "listOwners"})


def asking(folder, flag="--toolspec-report"):
    return [f"{flag}={name}:{folder}/{name}" for name in FORMATS]


def written(project, folder):
    return {name: (project.path / folder / name).read_bytes() for name in FORMATS}


@pytest.fixture
def github(project, monkeypatch):
    """Runs pytest as a step of a workflow, and gives its annotations and its summary."""
    summary = project.path / "summary.md"
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary))

    def step(*args):
        summary.write_bytes(b"")
        lines = project.run(*args).outlines
        return [line for line in lines if line.startswith("::")], summary.read_text("utf-8")

    return step


def test_every_report_points_at_the_line(project):
    lines = (project.path / project.spec(SPEC, "api/pets.json")).read_text().splitlines()
    line = next(number for number, text in enumerate(lines, 1) if '"old"' in text)

    project.run(*RUN, *asking("out"))

    reports = written(project, "out")
    data = json.loads(reports["json"])
    assert data["specs"][0].items() >= {"path": "api/pets.json", "tools": 3}.items()
    assert (data["findings"][0]["tool"], data["findings"][0]["line"]) == ("findPet", line)
    assert data["fuzz"]["tools"] == 3
    assert data["fuzz"]["calls"] >= data["fuzz"]["examples"] >= 3
    place = {"path": "api/pets.json", "lines": {"begin": line}}
    assert json.loads(reports["gitlab"])[0]["location"] == place
    (location,) = json.loads(reports["sarif"])["runs"][0]["results"][0]["locations"]
    assert location["physicalLocation"]["region"]["startLine"] == line
    assert f"`api/pets.json:{line}`".encode() in reports["markdown"]
    assert json.dumps(lines[line - 1]).encode() in reports["html"]


def test_xdist_changes_no_byte(project, github):
    project.spec(SPEC, "api/pets.json")

    alone = github(*RUN, *asking("alone"))
    shared = github(*RUN, *asking("shared"), "-n2")

    assert written(project, "shared") == written(project, "alone")
    assert shared == alone


def test_shards_merge_into_the_reports_of_a_whole_run(project):
    project.spec(SPEC, "api/pets.json")
    project.run(*RUN, *asking("whole"))
    for part in "123":
        project.run(*RUN, f"--toolspec-shard={part}/3", f"--toolspec-report=json:{part}.json")

    merge = ["merge", "3.json", "1.json", "2.json", *asking("merged", "--report")]

    assert CliRunner().invoke(main, merge).exit_code == 1
    assert written(project, "merged") == written(project, "whole")


def test_github_is_told_without_being_asked(project, github, monkeypatch):
    commit(project.path, {"api/pets.json": json.dumps(SPEC, indent=2)})
    monkeypatch.chdir("api")

    (error, warning), summary = github("--toolspec=pets.json", "--toolspec-examples=0")

    assert error.startswith("::error file=api/pets.json,line=")
    assert ",title=description::" in warning
    assert summary.startswith("## ❌ toolspec: failed")
    assert "3 tools, about " in summary


def test_a_pull_request_is_told_only_what_it_changed(project, github):
    commit(project.path, {"api/pets.json": json.dumps(SPEC, indent=2)})
    added = {"operationId": "listToys", "summary": "List the toys"}
    project.spec(
        pets(all={**LIST, "summary": "List every pet"}, one=FIND, toys=added), "api/pets.json"
    )

    annotations, summary = github(*RUN, "--toolspec-base=HEAD")

    for said in ("Added** (1): `listToys`", "Removed** (1): `listOwners`", "(1): `listPets`"):
        assert said in summary
    assert "**Tokens**" in summary
    assert "example-validity" not in summary
    (error,) = (line for line in annotations if line.startswith("::error"))
    assert error.startswith("::error file=api/pets.json,")
    assert "listOwners" in error


def test_an_unreadable_spec_is_reported_on_its_line(project, github, workers):
    project.write("api/pets.json", '{\n"openapi": "3.0.3",\n"paths": {]\n}')

    (error,), summary = github(*RUN, *asking("out"), workers)

    assert error.startswith("::error file=api/pets.json,line=3,title=spec-valid::")
    assert summary.startswith("## ⚠️ toolspec: incomplete")
    assert json.loads(written(project, "out")["json"])["verdict"] == "incomplete"


def test_a_report_that_cannot_be_written_fails_a_clean_run(project):
    project.spec(pets(all=LIST), "api/pets.json")

    result = project.run(*RUN, "--toolspec-report=html:api/pets.json/report.html")

    assert result.ret == pytest.ExitCode.TESTS_FAILED
    result.stdout.fnmatch_lines(["ERROR: *the html report cannot be written*"])


def test_two_reports_cannot_share_a_path(project):
    project.spec(one_operation())
    reports = ("--toolspec-report=json:out", "--toolspec-report=html:./out")

    result = project.run("--toolspec=openapi.json", *reports)

    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines(["*the json and html reports have the same path"])
