"""The conformance cases: what each provider accepts, from its docs, SDK or error reports."""

import json

import pytest

from pytest_toolspec import check_definitions
from tests.support import ROOT

CASES = json.loads((ROOT / "corpora/cases/provider-verdicts.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("case", CASES, ids=[case["id"] for case in CASES])
def test_an_error_is_reported_exactly_when_the_provider_rejects(case):
    findings = check_definitions(case["tools"], case["target"])

    errors = [finding.message for finding in findings if finding.severity == "error"]
    assert (not errors) == case["accepted"], (case["rule"], errors)
