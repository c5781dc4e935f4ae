"""Runs a static check without pytest's setup and teardown, which cost several times the check.

A marker on the item, or a plugin that takes part in running items, brings them back.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Literal

import pytest

from pytest_toolspec.plugin.nodes import Check

_HOOKS = (
    *("pytest_runtest_protocol", "pytest_runtest_setup", "pytest_runtest_call"),
    *("pytest_runtest_teardown", "pytest_runtest_logreport", "pytest_exception_interact"),
    # A team's own check may print or log, which only the whole protocol captures.
    "pytest_toolspec_checks",
)
_ANNOUNCEMENTS = ("pytest_runtest_logstart", "pytest_runtest_logfinish")
# xdist's worker runs as __channelexec__. Hypothesis looks only at its own tests.
_INDIFFERENT = ("_pytest", "pytest_toolspec", "__channelexec__", "_hypothesis_pytestplugin")
_WATCHING_OPTIONS = ("usepdb", "setuponly", "setupshow")


class Shortcut:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._set_up: set[object] = set()
        """The collectors that pytest left set up, and that only its own teardown can leave."""

    def pytest_runtest_protocol(
        self, item: pytest.Item, nextitem: pytest.Item | None
    ) -> bool | None:
        staying: set[object] = set(nextitem.listchain() if nextitem else ())
        if not (_is_plain(item) and self._set_up <= staying and self._unwatched):
            self._set_up = staying.intersection(item.listchain())
            return None
        hook = self._config.hook
        if self._announces:
            hook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        _report(item, "call", item.runtest)
        if self._config.getoption("xmlpath", None):
            # JUnit takes an item's properties from this report.
            _report(item, "teardown", item.teardown)
        if self._announces:
            hook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        return True

    @cached_property
    def _unwatched(self) -> bool:
        """Asked after collection, when every conftest.py has been loaded."""
        if any(self._config.getoption(name, False) for name in _WATCHING_OPTIONS):
            return False
        return self._are_indifferent(_HOOKS)

    @cached_property
    def _announces(self) -> bool:
        """From an xdist worker, an item's start and finish are two of its three messages."""
        is_quiet_worker = hasattr(self._config, "workerinput") and self._config.get_verbosity() <= 0
        return not (is_quiet_worker and self._are_indifferent(_ANNOUNCEMENTS))

    def _are_indifferent(self, names: tuple[str, ...]) -> bool:
        hooks = (getattr(self._config.hook, name) for name in names)
        modules = {each.function.__module__ for hook in hooks for each in hook.get_hookimpls()}
        return all(str(module).partition(".")[0] in _INDIFFERENT for module in modules)


def _is_plain(item: pytest.Item) -> bool:
    static = isinstance(item, Check) and item.case.static
    return static and all(mark.name == "toolspec" for mark in item.iter_markers())


def _report(item: pytest.Item, when: Literal["call", "teardown"], run: Callable[[], None]) -> None:
    hook = item.ihook
    call = pytest.CallInfo.from_call(run, when, reraise=(KeyboardInterrupt, pytest.exit.Exception))
    hook.pytest_runtest_logreport(report=hook.pytest_runtest_makereport(item=item, call=call))
