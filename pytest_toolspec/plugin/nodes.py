"""The collection tree: a node for each subject, under it one for each tool, and an item a check."""

import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pytest

from pytest_toolspec.errors import SpecError
from pytest_toolspec.findings import Finding, Severity
from pytest_toolspec.plugin.cases import Case, Suite
from pytest_toolspec.plugin.judging import Judge
from pytest_toolspec.plugin.plan import Plan
from pytest_toolspec.plugin.scope import Subject
from pytest_toolspec.plugin.wording import failure_text, one_line, printable
from pytest_toolspec.reports.model import Result, SpecRecord
from pytest_toolspec.reports.verdict import FAILURES


def _suite(subject: Subject, plan: Plan) -> Suite:
    """Each kind of subject imports its own machinery, so that a run pays only for what it uses."""
    if subject.option == "toolspec_corpus":
        from pytest_toolspec.plugin.corpus import open_corpus

        return open_corpus(subject, plan)
    if subject.option == "toolspec_tools":
        from pytest_toolspec.plugin.tools_suite import open_tools

        return open_tools(subject, plan)
    if plan.settings(subject).converter:
        from pytest_toolspec.plugin.converter import open_converter

        return open_converter(subject, plan)
    from pytest_toolspec.plugin.spec_suite import open_spec

    return open_spec(subject, plan)


class CheckFailed(Exception):
    """Carries the whole text of a failure, which needs no traceback."""


class ToolspecFile(pytest.Collector):
    """Not a pytest.File, since it may be a URL, or a spec that the change deleted."""

    def __init__(self, *, subject: Subject, plan: Plan, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.subject = subject
        self.plan = plan
        self.suite: Suite | None = None
        self.add_marker("toolspec")

    def collect(self) -> Iterator[pytest.Item | pytest.Collector]:
        self._open()
        assert self.suite
        by_tool: dict[str | None, list[Case]] = {}
        for case in filter(self._is_chosen, self.suite.cases):
            by_tool.setdefault(case.tool, []).append(case)
        for case in by_tool.pop(None, []):
            yield Check.from_parent(self, name=case.check, case=case, judge=self.judge)
        for tool, cases in by_tool.items():
            yield Tool.from_parent(self, name=tool, cases=cases, judge=self.judge)

    def _open(self) -> None:
        try:
            with self.plan.at_home():
                self.suite = _suite(self.subject, self.plan)
                self.judge = Judge(self.subject, self.plan)
        except SpecError as error:
            problem = Finding(
                check="spec-valid",
                severity=Severity.ERROR,
                message=error.reason,
                file=error.file,
                line=error.line,
            )
            self.suite = Suite(SpecRecord(path=self.subject.label, problem=problem), ())
            raise self.CollectError(printable(str(error))) from None

    def _is_chosen(self, case: Case) -> bool:
        part, parts = self.plan.shard or (1, 1)
        # By name, so that a tool's shard is the same whatever else each machine selects.
        in_shard = zlib.crc32(case.names[0].encode(errors="replace")) % parts == part - 1
        return in_shard and any(case.names[: len(names)] == names for names in self.subject.wanted)


class Tool(pytest.Collector):
    def __init__(self, *, cases: Sequence[Case], judge: Judge, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._cases = cases
        self._judge = judge

    def collect(self) -> Iterator[pytest.Item]:
        for case in self._cases:
            yield Check.from_parent(self, name=case.check, case=case, judge=self._judge)


class Check(pytest.Item):
    def __init__(self, *, case: Case, judge: Judge, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.case = case
        self.judge = judge
        self.result: Result | None = None
        self.carried = ""
        if case.tool is not None:
            self.user_properties.append(("tool", case.tool))
        self.user_properties.append(("check", case.check))
        if case.check == "fuzz":
            self.add_marker("toolspec_fuzz")

    def runtest(self) -> None:
        observed = self.judge.observe(self.case)
        self.carried = observed.carried
        self.result = result = self.judge.result(self.case, observed)
        if result.findings:
            errors = any(finding.severity == Severity.ERROR for finding in result.findings)
            self.user_properties.append(("severity", "error" if errors else "warning"))
        if result.outcome in FAILURES:
            raise CheckFailed(failure_text(result))
        if result.outcome == "known":
            pytest.xfail(one_line(result.reason))
        if result.outcome == "skipped":
            pytest.skip(one_line(result.reason))

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> str:
        if isinstance(excinfo.value, CheckFailed | pytest.xfail.Exception):
            return str(excinfo.value)
        # A bug, of ours or in a user's hook, keeps its traceback.
        headline = one_line(f"the check crashed: {excinfo.exconly()}")
        trace = excinfo.traceback.cut(path=Path(__file__))
        excinfo.traceback = trace
        return printable(f"{headline}\n\n{excinfo.getrepr(style='short')}")

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, ": ".join(self.case.names)
