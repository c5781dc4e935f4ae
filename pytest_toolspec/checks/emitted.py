"""A tool's schema in each target's dialect, for the checks that look at what we emit."""

from collections.abc import Callable
from functools import lru_cache

from pytest_toolspec.checks.model import Audit
from pytest_toolspec.providers.dialect import Dialect, Written
from pytest_toolspec.providers.targets import get_target
from pytest_toolspec.tools.model import Tool


def written(tool: Tool, target: str, audit: Audit) -> Written:
    return audit.once(_writer)(get_target(target).dialect, tool)


def _writer(audit: Audit) -> Callable[[Dialect, Tool], Written]:
    # Checks go tool by tool. To keep every schema, as `Toolset.written` does, would take
    # gigabytes on the largest specs.
    return lru_cache(maxsize=len(audit.targets))(lambda dialect, tool: dialect(tool))
