"""A spec's cases against a base: none for tools that did not change, and `breaking-change`."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial

from pytest_toolspec.errors import SpecError
from pytest_toolspec.findings import Finding
from pytest_toolspec.gate.base import Base, open_base
from pytest_toolspec.gate.comparison import Comparison, compare_with_base
from pytest_toolspec.gate.inherited import split_inherited
from pytest_toolspec.plugin.cases import Case, Observed, Suite
from pytest_toolspec.plugin.examining import Examiner
from pytest_toolspec.plugin.plan import Plan
from pytest_toolspec.plugin.scope import Subject, spelled
from pytest_toolspec.reports.model import Changes, SpecRecord
from pytest_toolspec.spec.sources import is_url
from pytest_toolspec.toolset import Toolset

BREAKING = "breaking-change"


def gated(suite: Suite, examiner: Examiner, subject: Subject, plan: Plan) -> Suite:
    """Raises SpecError."""
    comparison = _compare(_base(subject, plan), subject, examiner.toolset, plan)
    examiner_of = cache(partial(Examiner, plan=plan))

    def without_inherited(case: Case) -> Observed:
        def on_base(old: Toolset, tool: str | None) -> Sequence[Finding]:
            return examiner_of(old).found(tool, case.check)

        observed = case.run()
        new, inherited = split_inherited(comparison, observed.findings, on_base)
        excused = [(finding, f"already in {comparison.base}") for finding in inherited]
        return replace(observed, findings=new, excused=excused)

    cases = [
        case._replace(run=partial(without_inherited, case))
        for case in suite.cases
        if case.tool not in comparison.unchanged
    ]
    if examiner.checker.is_on(BREAKING):
        cases += _breaks(comparison, examiner.checker.settle)
    return replace(suite, record=replace(suite.record, changes=_changes(comparison)), cases=cases)


def deleted_suite(subject: Subject, plan: Plan) -> Suite | None:
    """The loss of all its tools, if the change deleted this spec. Raises SpecError."""
    if is_url(subject.source) or os.path.exists(subject.source):
        return None
    if not (base := _base(subject, plan)).is_deleted(subject.source):
        return None
    comparison = _compare(base, subject, None, plan)
    record = SpecRecord(
        path=subject.label, changes=_changes(comparison), notes=("The change deleted it.",)
    )
    return Suite(record, list(_breaks(comparison, list)))


def unlisted_deletions(plan: Plan) -> list[Subject]:
    """Specs that the change deleted together with their entries in the settings."""
    scope = plan.scope
    base = plan.overrides.get("base") or scope.file.shared.base
    if not (base and scope.all_listed):
        return []
    try:
        with plan.at_home():
            paths = open_base(base, scope.start).deleted_specs(scope.start)
    except SpecError:
        # Each listed spec is about to say the same.
        return []
    labels = [spelled(path, plan.folder) for path in paths if path not in scope.file.specs]
    return [Subject("toolspec", label, label) for label in labels]


def _base(subject: Subject, plan: Plan) -> Base:
    folder = plan.folder if is_url(subject.source) else (plan.folder / subject.source).parent
    return open_base(str(plan.settings(subject).base), folder)


def _compare(base: Base, subject: Subject, new: Toolset | None, plan: Plan) -> Comparison:
    settings = plan.settings(subject)
    flags = {**plan.overrides, "seed": settings.seed}
    return compare_with_base(
        base, subject.source, new, settings, start=plan.scope.start, flags=flags
    )


def _breaks(
    comparison: Comparison, settle: Callable[[Iterable[Finding]], list[Finding]]
) -> Iterator[Case]:
    findings, accepted = defaultdict(list), defaultdict(list)
    for finding in settle(comparison.findings):
        findings[finding.tool].append(finding)
    for finding, reason in comparison.accepted:
        accepted[finding.tool].append((finding, f"accepted: {reason}"))
    for tool in dict.fromkeys([None, *comparison.compared, *findings]):
        yield Case(
            tool, BREAKING, partial(Observed, findings=findings[tool], excused=accepted[tool])
        )


def _changes(comparison: Comparison) -> Changes:
    def named(*kinds: str) -> tuple[str, ...]:
        return tuple(change.name for change in comparison.changes if change.kind in kinds)

    former = tuple(change.former_name for change in comparison.changes if change.former_name)
    return Changes(
        base=comparison.base,
        added=named("added", "renamed"),
        removed=named("removed") + former,
        changed=named("changed"),
        unchanged=len(comparison.unchanged),
        tokens_before=comparison.tokens_before,
        tokens_after=comparison.tokens_after,
    )
