"""Puts the subjects of a plan into pytest's collection, and their results on its reports."""

import os
from collections.abc import Generator
from dataclasses import replace
from pathlib import Path

import pytest

from pytest_toolspec.plugin.nodes import Check, ToolspecFile
from pytest_toolspec.plugin.plan import Plan
from pytest_toolspec.plugin.scope import Subject, spelled
from pytest_toolspec.reports.model import Result, pack
from pytest_toolspec.spec.sources import is_url
from pytest_toolspec.values import suggestion

RESULT = "toolspec_result"
"""The attribute of a test report that holds its packed Result."""
CARRIED = "toolspec_carried"
"""The one that holds `Observed.carried`."""


class Collecting:
    """The part of the plugin that runs wherever items do."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self.files: list[ToolspecFile] = []

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        if isinstance(collector, pytest.Session):
            # Added here, so that no rule about which paths hold tests can pass a spec over.
            subjects = _subjects(self._plan)
            self.files = [self._file(subject, collector) for subject in subjects]
            report.result += self.files
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self) -> None:
        for file in self.files:
            if file.suite and not file.suite.record.problem:
                _require_wanted(file.subject, {case.names for case in file.suite.cases})

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if isinstance(item, Check) and (report.when == "call" or not report.passed):
            setattr(report, RESULT, pack(_result(item, report)))
            setattr(report, CARRIED, item.carried)
        return report

    def _file(self, subject: Subject, session: pytest.Session) -> ToolspecFile:
        root = self._plan.config.rootpath
        if is_url(subject.source):
            nodeid, path = subject.label.replace("::", "%3A%3A"), root / subject.label
        else:
            path = Path(os.path.abspath(self._plan.folder / subject.source))
            nodeid = spelled(str(path), root)
        return ToolspecFile.from_parent(
            session, name=path.name, path=path, nodeid=nodeid, subject=subject, plan=self._plan
        )


def _subjects(plan: Plan) -> list[Subject]:
    if not (plan.overrides.get("base") or plan.scope.file.shared.base):
        return list(plan.scope.subjects)
    from pytest_toolspec.plugin.gating import unlisted_deletions

    return [*plan.scope.subjects, *unlisted_deletions(plan)]


def _require_wanted(subject: Subject, cases: set[tuple[str, ...]]) -> None:
    known = cases | {names[:1] for names in cases}
    for names in subject.wanted:
        if names and names not in known:
            hint = suggestion("::".join(names), map("::".join, sorted(known)))
            raise pytest.UsageError(f"not found: {'::'.join([subject.label, *names])}.{hint}")


def _result(item: Check, report: pytest.TestReport) -> Result:
    """The item's own result, unless a marker, a hook or a crash had the last word."""
    result = item.result or Result(
        spec=item.judge.subject.label,
        tool=item.case.tool,
        check=item.case.check,
        outcome="crashed",
        reason=report.longreprtext,
        rerun=item.judge.rerun(item.case),
    )
    if isinstance(report.longrepr, tuple):
        reason = report.longrepr[2].removeprefix("Skipped: ")
        report.longrepr = (str(item.path), 1, reason)
        return replace(result, outcome="skipped", reason=result.reason if item.result else reason)
    if report.skipped and result.outcome != "known":
        return replace(result, outcome="known", findings=(), known=result.known + result.findings)
    return result
