"""The hooks that a conftest.py or another plugin can implement."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from pytest_toolspec.checks import Check
    from pytest_toolspec.fuzz.habits import Habit


def pytest_toolspec_checks(config: pytest.Config) -> "Iterable[Check] | None":
    """Return checks of your own, made with `tool_check` or `spec_check`."""


def pytest_toolspec_habits(config: pytest.Config) -> "Iterable[Habit] | None":
    """Return habits of your own, for the fuzzer to vary calls with."""
