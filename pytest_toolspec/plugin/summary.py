"""The closing summary: each spec, the findings by check and cause, and what fuzzing did."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pytest_toolspec.findings import Severity
from pytest_toolspec.plugin.wording import first_few, one_line, place
from pytest_toolspec.reports.model import Result, Run, SpecRecord
from pytest_toolspec.reports.verdict import Reported, by_cause, counted, reported, verdict_of

_FEW = 3
_CAUSES_OF_A_CHECK = 5
_COLOURS = {Severity.ERROR: "red", Severity.WARNING: "yellow"}


class Line(NamedTuple):
    text: str = ""
    markup: str = ""


def summary(run: Run, *, in_full: bool) -> Iterator[Line]:
    for spec in run.specs:
        yield from _spec(spec)
    yield from _fuzzing(run, in_full)
    by_check: dict[tuple[Severity, str], list[list[Reported]]] = defaultdict(list)
    unread = {spec.path for spec in run.specs if spec.problem}
    for group in by_cause(entry for entry in reported(run) if entry.spec not in unread):
        by_check[group[0].finding.severity, group[0].finding.check].append(group)
    for (severity, check), groups in by_check.items():
        yield Line()
        yield Line(f"{check}: {counted(sum(map(len, groups)), severity)}", _COLOURS[severity])
        shown = groups if in_full else groups[:_CAUSES_OF_A_CHECK]
        for group in shown:
            yield from _cause(group, in_full)
        if rest := groups[len(shown) :]:
            more = f"{sum(map(len, rest)):,} more, of {counted(len(rest), 'other cause')}"
            yield Line(f"  and {more} (-v lists all)")
    verdict = verdict_of(run)
    yield Line()
    yield Line(one_line(" ".join([verdict.summary, *verdict.gaps])), "bold")


def _spec(spec: SpecRecord) -> Iterator[Line]:
    facts = "not checked" if spec.problem else counted(len(spec.tools), "tool")
    if spec.operations:
        facts += f" from {counted(spec.operations, 'operation')}"
    if spec.converter:
        facts += f", made by {spec.converter}"
    yield Line(one_line(f"{spec.path}: {facts}"), "bold")
    if changes := spec.changes:
        kinds = {"added": changes.added, "removed": changes.removed, "changed": changes.changed}
        counts = [f"{len(names):,} {kind}" for kind, names in kinds.items() if names]
        counts.append(f"{changes.unchanged:,} unchanged and not checked again")
        yield Line("  " + one_line(f"Against {changes.base}: {', '.join(counts)}."))
    yield from (Line("  " + one_line(note)) for note in spec.notes)


def _cause(group: Sequence[Reported], in_full: bool) -> Iterator[Line]:
    """One finding stands for itself. Several are headed by their cause."""
    findings = [entry.finding for entry in group]
    indent, shown = "  ", findings
    if len(findings) > 1:
        indent = "    "
        yield Line(
            "  " + one_line(f"{len(findings):,} x {findings[0].cause or findings[0].message}")
        )
        shown = findings if in_full else first_few(findings, place, 1)[:_FEW]
    for finding in shown:
        tool = f"({finding.tool})" if finding.tool and finding.tool not in finding.message else ""
        yield Line(indent + one_line(" ".join([place(finding), finding.message, tool])))
    if left_out := len(findings) - len(shown):
        yield Line(f"{indent}and {left_out:,} more")
    # The fix of a lone error stands in its failure, just above.
    if findings[0].fix and (len(findings) > 1 or findings[0].severity == Severity.WARNING):
        yield Line("    fix: " + one_line(findings[0].fix))


def _fuzzing(run: Run, in_full: bool) -> Iterator[Line]:
    results = [result for result in run.results if result.check == "fuzz"]
    if fuzzed := [result for result in results if result.outcome != "skipped"]:
        counts = [
            counted(sum(result.examples for result in fuzzed), "example"),
            counted(sum(result.calls for result in fuzzed), "call"),
            counted(len({habit for result in fuzzed for habit in result.habits}), "habit"),
        ]
        yield Line(f"Fuzzed {counted(len(fuzzed), 'tool')}: {', '.join(counts)}, seed {run.seed}.")
    skipped: dict[tuple[str, str], list[Result]] = defaultdict(list)
    for result in run.results:
        if result.outcome == "skipped":
            skipped["fuzzed" if result.check == "fuzz" else "checked", result.reason].append(result)
    for (verb, reason), alike in skipped.items():
        names = list(dict.fromkeys(result.tool or result.check for result in alike))
        shown = names if in_full else names[: _FEW * _FEW]
        more = f" and {len(names) - len(shown):,} more" if shown != names else ""
        yield Line(one_line(f"Not {verb}: {', '.join(shown)}{more}: {reason}"), "yellow")
