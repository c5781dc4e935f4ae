"""Gathers the results of a run, from xdist's workers too, and tells them at the end."""

from collections import Counter, defaultdict
from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pytest

from pytest_toolspec.errors import SpecError
from pytest_toolspec.plugin import options
from pytest_toolspec.plugin.abridging import abridged
from pytest_toolspec.plugin.collecting import CARRIED, RESULT, Collecting
from pytest_toolspec.plugin.nodes import Check
from pytest_toolspec.plugin.plan import SEED_KEY, Plan
from pytest_toolspec.plugin.scope import Subject
from pytest_toolspec.plugin.summary import summary
from pytest_toolspec.plugin.wording import one_line
from pytest_toolspec.reports.model import Result, Run, SpecRecord, pack, unpack
from pytest_toolspec.reports.publishing import publish
from pytest_toolspec.reports.verdict import counted

_WORKER_OUTPUT = "toolspec"
_ADOPTING = (
    "To fail only on new findings, record these: "
    "--toolspec-baseline=FILE --toolspec-baseline-update"
)
_FINISHED = (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)


@dataclass(frozen=True)
class _Collected:
    """What only a process that collects can know. Under xdist, the controller is told."""

    specs: tuple[SpecRecord, ...] = ()
    selected: int = 0
    in_other_shards: int = 0
    without_checks: bool = False
    """Whether a subject that could be read gave nothing to check."""
    needless: Mapping[str, Mapping[str, Sequence[str]]] = field(default_factory=dict)
    """`Suite.needless`, for each subject of which no case was left out."""


class Recording:
    def __init__(self, plan: Plan, collecting: Collecting) -> None:
        self._plan = plan
        self._config = plan.config
        self._collecting = collecting
        self._collected = _Collected()
        self._results: dict[str, Result] = {}
        self._carried: dict[str, dict[str, str]] = defaultdict(dict)
        self._run: Run | None = None
        self._annotations: list[str] = []
        self._troubles: list[str] = []

    def pytest_report_header(self) -> list[str]:
        alike: dict[str, list[str]] = defaultdict(list)
        for subject in self._plan.scope.subjects:
            alike[_manner(subject, self._plan)].append(subject.label)
        return [one_line(f"toolspec: {', '.join(labels)}{how}") for how, labels in alike.items()]

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput[SEED_KEY] = self._plan.random_seed

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        suites = [file.suite for file in self._collecting.files]
        selected = Counter(i.judge.subject.label for i in session.items if isinstance(i, Check))
        whole = [suite for suite in suites if selected[suite.record.path] == len(suite.cases)]
        self._collected = _Collected(
            specs=tuple(suite.record for suite in suites),
            selected=selected.total(),
            in_other_shards=self._collecting.in_other_shards,
            without_checks=any(not (suite.cases or suite.record.problem) for suite in suites),
            needless={suite.record.path: suite.needless for suite in whole},
        )
        if hasattr(self._config, "workeroutput"):
            self._config.workeroutput[_WORKER_OUTPUT] = pack(self._collected)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        if packed := getattr(node, "workeroutput", {}).get(_WORKER_OUTPUT):
            self._collected = unpack(_Collected, packed)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if hasattr(report, RESULT) and not hasattr(self._config, "workerinput"):
            self._results[report.nodeid] = result = unpack(Result, getattr(report, RESULT))
            if carried := getattr(report, CARRIED):
                self._carried[result.spec][result.tool or ""] = carried

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if hasattr(self._config, "workerinput") or self._config.getoption("collectonly"):
            return
        if (
            self._collected.in_other_shards
            and session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED
        ):
            session.exitstatus = pytest.ExitCode.OK
        self._run = Run(
            specs=self._collected.specs,
            results=tuple(result for _, result in sorted(self._results.items())),
            seed=int(self._plan.settings(self._plan.scope.subjects[0]).seed),
            shard=self._plan.shard,
            cut_short=self._why_cut_short(session),
        )
        try:
            if session.exitstatus in _FINISHED:
                self._run = self._with_updates(self._run)
        except SpecError as error:
            self._troubles.append(str(error))
        try:
            self._annotations = publish(self._run, self._plan.reports, self._plan.folder)
        except SpecError as error:
            self._troubles.append(str(error))
        self._troubles += self._idle_corpora(self._run)
        if self._troubles:
            session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(
        self, terminalreporter: pytest.TerminalReporter
    ) -> Generator[None, None, None]:
        terminal = terminalreporter
        in_full = self._config.get_verbosity() > 0
        with abridged(terminal, self._results, in_full=in_full) as unlisted:
            yield
        if unlisted and not terminal.no_summary:
            terminal.write_line(f"and {counted(unlisted, 'more failure')} (-v lists all)")
        if self._run and self._has_news(self._run) and not terminal.no_summary:
            terminal.write_sep("=", "toolspec")
            for text, markup in summary(self._run, in_full=in_full):
                terminal.write_line(text, **({markup: True} if markup else {}))
            if unlisted and any(
                self._plan.settings(s).baseline is None for s in self._plan.scope.specs
            ):
                terminal.write_line(_ADOPTING)
        for trouble in self._troubles:
            terminal.write_line(one_line(f"ERROR: {trouble}"), red=True)
        for annotation in self._annotations:
            terminal.write_line(annotation)

    def _has_news(self, run: Run) -> bool:
        """A run in which `-k` chose only the user's own tests has none."""
        return bool(run.results or self._collected.without_checks)

    def _with_updates(self, run: Run) -> Run:
        """Bring baselines and corpora up to date, and note what was done. Raises SpecError."""
        plan = self._plan
        if any(plan.settings(subject).baseline for subject in plan.scope.subjects):
            from pytest_toolspec.plugin.baselines import reconciled

            run = reconciled(run, self._collected.needless, plan)
        if not options.read(self._config, "toolspec_corpus_update")[0]:
            return run
        from pytest_toolspec.plugin.corpus import finish_corpus

        with plan.at_home():
            notes = {
                corpus.label: tuple(finish_corpus(corpus, self._carried[corpus.label], plan))
                for corpus in plan.scope.subjects
                if corpus.option == "toolspec_corpus"
            }
        specs = [replace(spec, notes=spec.notes + notes.get(spec.path, ())) for spec in run.specs]
        return replace(run, specs=tuple(specs))

    def _idle_corpora(self, run: Run) -> Iterator[str]:
        """Those of which every spec was skipped. For shards, it is their merge that can tell."""
        for corpus in self._plan.scope.subjects:
            if corpus.option == "toolspec_corpus" and not run.shard:
                outcomes = {result.outcome for result in run.results if result.spec == corpus.label}
                if outcomes == {"skipped"}:
                    yield f"no spec of {corpus.label} was checked, which proves nothing."

    def _why_cut_short(self, session: pytest.Session) -> str:
        if (unrun := self._collected.selected - len(self._results)) > 0:
            return f"{counted(unrun, 'check')} did not run"
        if session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
            return "no check was selected"
        return "" if session.exitstatus in _FINISHED and not unrun else "pytest was stopped"


def _manner(subject: Subject, plan: Plan) -> str:
    if subject.option == "toolspec_corpus":
        return ""
    settings = plan.settings(subject)
    fuzzed = settings.examples and subject.option == "toolspec"
    return f"; for {', '.join(settings.targets)}" + (f"; seed {settings.seed}" if fuzzed else "")
