"""The cases of a file of tool definitions, whoever wrote it."""

from collections.abc import Sequence
from functools import partial

from pytest_toolspec.checks.definitions import ReviewedTool, review_file
from pytest_toolspec.findings import Finding
from pytest_toolspec.plugin.cases import Case, Observed, Suite
from pytest_toolspec.plugin.plan import Plan
from pytest_toolspec.plugin.scope import Subject
from pytest_toolspec.reports.model import SpecRecord, ToolRecord
from pytest_toolspec.values import estimate_tokens


def open_tools(subject: Subject, plan: Plan) -> Suite:
    toolset = plan.toolset(plan.scope.specs[0]) if plan.scope.specs else None
    review = review_file(subject.source, plan.settings(subject), toolset)
    cases = _cases(None, review.checks, review.overall)
    for tool in review.tools:
        cases += _cases(tool.label, tool.checks, tool.findings)
    tools = tuple(map(_record, review.tools))
    return Suite(SpecRecord(path=subject.label, tools=tools), cases)


def _record(tool: ReviewedTool) -> ToolRecord:
    definition = tool.definition if isinstance(tool.definition, dict) else {}
    return ToolRecord(name=tool.label, tokens=estimate_tokens(definition), definition=definition)


def _cases(tool: str | None, checks: Sequence[str], findings: Sequence[Finding]) -> list[Case]:
    def observe(check: str) -> Observed:
        return Observed(findings=[finding for finding in findings if finding.check == check])

    return [Case(tool, check, partial(observe, check), static=True) for check in checks]
