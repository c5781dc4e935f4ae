"""Static checks on a toolset or on definitions from anywhere, and the means to write more."""

from pytest_toolspec.checks.checker import check
from pytest_toolspec.checks.definitions import check_definitions
from pytest_toolspec.checks.model import Audit, Check, Flaw, spec_check, tool_check

__all__ = ["Audit", "Check", "Flaw", "check", "check_definitions", "spec_check", "tool_check"]
