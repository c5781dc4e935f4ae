"""Where a run keeps its plan, apart from the plan itself so that looking costs no import."""

from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from pytest_toolspec.plugin.plan import Plan

PLAN: "pytest.StashKey[Plan]" = pytest.StashKey()
"""In `config.stash`, if the run knows of a subject."""
