import json

import pytest

from pytest_toolspec.reports.model import Changes, Result, pack, unpack
from pytest_toolspec.reports.verdict import reported, verdict_of
from tests.reports.runs import UNFINISHED, finding, outcome, report, result_of, run_of

WARNING = finding(severity="warning")


@pytest.mark.parametrize(
    ("run", "status"),
    [
        (run_of(outcome()), "passed"),
        (run_of(result_of(WARNING)), "passed"),
        (run_of(outcome("known", known=(finding(),))), "passed"),
        (run_of(spec={"changes": Changes(base="main", unchanged=2)}), "passed"),
        (run_of(shard=(3, 3)), "passed"),
        (run_of(result_of(finding())), "failed"),
        (run_of(result_of(WARNING, outcome="failed")), "failed"),
        (run_of(outcome("crashed")), "failed"),
        (run_of(result_of(finding()), cut_short="-x"), "failed"),
        (run_of(spec={"changes": Changes(base="main")}, cut_short="interrupted"), "incomplete"),
    ],
)
def test_status(run, status):
    assert verdict_of(run).status == status


@pytest.mark.parametrize("run", UNFINISHED.values(), ids=UNFINISHED)
def test_an_unfinished_run_reads_as_passed_in_no_format(run, tmp_path):
    (sarif,) = json.loads(report("sarif", run, tmp_path))["runs"]

    assert json.loads(report("json", run, tmp_path))["verdict"] == "incomplete"
    assert sarif["invocations"][0]["executionSuccessful"] is False
    assert [result["level"] for result in sarif["results"]] == ["error"]
    assert len(json.loads(report("gitlab", run, tmp_path))) == 1
    assert report("markdown", run, tmp_path).startswith("## ⚠️ toolspec: incomplete")
    assert "<h1>Incomplete</h1>" in report("html", run, tmp_path)


def test_a_corpus_with_no_spec_at_hand_is_not_hidden_by_a_spec_that_passed():
    skipped = Result(spec="corpus.toml", tool="box", check="corpus-drift", outcome="skipped")

    verdict = verdict_of(run_of(outcome(), skipped))

    assert (verdict.status, verdict.gaps) == (
        "incomplete",
        ("Nothing in corpus.toml was checked.",),
    )


def test_a_crash_is_listed_although_it_has_no_finding():
    (entry,) = reported(run_of(outcome("crashed", reason="KeyError: 'id'\nin a team's check")))

    assert (entry.finding.severity, entry.finding.message) == ("error", "KeyError: 'id'")


def test_the_summary_counts_what_ran():
    run = run_of(
        result_of(finding(), WARNING, WARNING),
        outcome("known", "listPets", known=(finding(),)),
        outcome("skipped", check="fuzz"),
    )

    assert verdict_of(run).summary == (
        "1 error and 2 warnings in 2 checks of 2 tools. 1 known finding excused. 1 check skipped."
    )


def test_a_record_travels_as_ascii():
    result = result_of(finding(message="語 \ud800"), habits=("fenced",))

    assert pack(result).isascii()
    assert unpack(Result, pack(result)) == result
