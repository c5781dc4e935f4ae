"""Run the tools that were tested. Nothing here imports pytest or Hypothesis."""

from pytest_toolspec.runtime.batches import Event
from pytest_toolspec.runtime.engine import Engine
from pytest_toolspec.runtime.functions import function_tools
from pytest_toolspec.runtime.messages import assemble
from pytest_toolspec.runtime.plans import Plan, PlanError, PlanResult, Ref, Step
from pytest_toolspec.runtime.policies import Ask, Deny, Policy
from pytest_toolspec.runtime.results import Result

__all__ = [
    "Ask",
    "Deny",
    "Engine",
    "Event",
    "Plan",
    "PlanError",
    "PlanResult",
    "Policy",
    "Ref",
    "Result",
    "Step",
    "assemble",
    "function_tools",
]
