"""What a finished run means for its baseline files: stale entries, or an update."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from pytest_toolspec.gate.baseline import Judged, read_baseline
from pytest_toolspec.plugin.cases import fails
from pytest_toolspec.plugin.plan import Plan
from pytest_toolspec.plugin.scope import Subject, spelled
from pytest_toolspec.reports.model import Run
from pytest_toolspec.reports.verdict import counted

_STALE_NAMED = 10
_Needless = Mapping[str, Mapping[str, Sequence[str]]]


def reconciled(run: Run, needless: _Needless, plan: Plan) -> Run:
    """`run` with a note on each baseline, which is written first if asked. Raises SpecError."""
    records = {record.path: record for record in run.specs}
    sharing: dict[str, list[Subject]] = defaultdict(list)
    for subject in plan.scope.subjects:
        record = records.get(subject.label)
        if record and not record.problem and (path := plan.settings(subject).baseline):
            sharing[spelled(path, plan.folder)].append(subject)
    for path, subjects in sharing.items():
        judged = [each for subject in subjects for each in _judged(run, needless, subject, plan)]
        tools = {s.source: [tool.name for tool in records[s.label].tools] for s in subjects}
        with plan.at_home():
            notes = tuple(_notes(path, judged, tools, plan))
        record = records[subjects[0].label]
        records[record.path] = replace(record, notes=record.notes + notes)
    return replace(run, specs=tuple(records.values()))


def _judged(run: Run, needless: _Needless, subject: Subject, plan: Plan) -> Iterator[Judged]:
    settings = plan.settings(subject)
    for result in run.results:
        if result.spec == subject.label and result.outcome not in ("skipped", "crashed"):
            failing = [each for each in result.findings + result.known if fails(each, settings)]
            yield Judged(subject.source, result.tool, result.check, failing)
    for tool, checks in ({} if run.cut_short else needless.get(subject.label, {})).items():
        yield from (Judged(subject.source, tool or None, check, ()) for check in checks)


def _notes(
    path: str, judged: Sequence[Judged], tools: Mapping[str, Sequence[str]], plan: Plan
) -> Iterator[str]:
    baseline = read_baseline(plan.folder / path, missing_ok=plan.update_baseline)
    if plan.update_baseline:
        (written := baseline.updated(judged, tools)).write()
        yield f"Wrote {counted(len(written), 'known finding')} to {path}."
    elif stale := baseline.stale(judged, tools):
        remedy = "--toolspec-baseline-update removes such stale entries"
        yield f"{path} lists {counted(len(stale), 'finding')} no longer found; {remedy}."
        yield from (f"Stale: {key}" for key in stale[:_STALE_NAMED])
