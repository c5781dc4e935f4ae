"""Static checks on a toolset, and the means to write more."""

from pytest_toolspec.checks.checker import check
from pytest_toolspec.checks.model import Audit, Check, Flaw, spec_check, tool_check

__all__ = ["Audit", "Check", "Flaw", "check", "spec_check", "tool_check"]
