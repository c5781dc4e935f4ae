"""Running a plan: each step as soon as those that it needs are done."""

import hashlib
import json
from collections.abc import Mapping
from functools import partial

import anyio

from pytest_toolspec.model_json import SpelledFloat
from pytest_toolspec.providers.targets import ToolCall
from pytest_toolspec.runtime.checkpoints import Checkpoints, Key
from pytest_toolspec.runtime.executor import Executor
from pytest_toolspec.runtime.masking import MASK, mask_of
from pytest_toolspec.runtime.plans import (
    INPUT,
    Plan,
    PlanError,
    PlanResult,
    Ref,
    Step,
    choices,
    filled,
    needs_of,
    references,
)
from pytest_toolspec.runtime.policies import Action
from pytest_toolspec.runtime.results import Outcome, Result, data_of
from pytest_toolspec.runtime.waiting import AWAITING
from pytest_toolspec.tools.model import IDEMPOTENT_METHODS
from pytest_toolspec.toolset import Toolset
from pytest_toolspec.values import Json, compact, suggestion

_PLAIN = "openai"
_INTERRUPTED = "The step was under way when an earlier run stopped, and was not sent again."


def require_runnable(plan: Plan, toolset: Toolset, inputs: Mapping[str, Json]) -> None:
    for name, step in plan.steps.items():
        for tool in (choice.tool for choice in choices(step) if choice.tool not in toolset):
            hint = suggestion(tool, (each.name for each in toolset))
            raise PlanError(f"the step {name!r} calls {tool!r}, which is no tool.{hint}")
    refs = (ref for step in plan.steps.values() for ref in references(step))
    wanted = {ref.keys[0] for ref in refs if ref.step == INPUT and ref.keys}
    if missing := sorted(map(repr, wanted - inputs.keys())):
        raise PlanError(f"the plan needs the input {' and '.join(missing)}")


def as_outcome(done: PlanResult) -> Outcome:
    """A plan's result as that of one tool: the data of each step, or why it has none."""
    steps = done.steps.items()
    body = compact(
        {name: each.data if each.ok else {"error": each.content} for name, each in steps}
    )
    if done.ok:
        return Outcome(body=body)
    failed = {name: each for name, each in steps if each.error not in (None, "skipped")}
    heading = f"These steps failed: {', '.join(failed)}. Those that succeeded were not undone."
    error = next(iter(failed.values())).error
    unanswered = any(each.uncertain for each in failed.values())
    return Outcome(heading=heading, body=body, error=error, unanswered=unanswered)


class PlanRun:
    def __init__(
        self,
        executor: Executor,
        plan: Plan,
        inputs: Mapping[str, Json],
        checkpoints: Checkpoints | None,
        limit: int,
    ) -> None:
        self._executor = executor
        self._plan = plan
        self._checkpoints = checkpoints
        self._inputs = inputs
        self._slots = anyio.Semaphore(limit)
        self._done = {name: anyio.Event() for name in plan.steps}
        self._results: dict[str, Result] = {}
        self._data: dict[str, Json] = {INPUT: inputs}
        self._earlier: dict[Key, Result | None] = {}

    async def run(self) -> PlanResult:
        if self._checkpoints:
            self._earlier = await AWAITING.call(partial(self._checkpoints.begin, self._digest()))
        try:
            async with anyio.create_task_group() as group:
                for name, step in self._plan.steps.items():
                    group.start_soon(self._run_step, name, step)
        except* PlanError as errors:
            raise errors.exceptions[0] from None
        return PlanResult({name: self._results[name] for name in self._plan.steps})

    def _digest(self) -> str:
        steps = {
            name: [needs_of(step), *([c.tool, c.arguments] for c in choices(step))]
            for name, step in self._plan.steps.items()
        }
        text = json.dumps(filled([steps, self._inputs], repr), sort_keys=True, default=repr)
        return hashlib.sha256(mask_of(self._executor.secrets()).body(text).encode()).hexdigest()

    async def _run_step(self, name: str, step: Step) -> None:
        needs = needs_of(step)
        for need in needs:
            await self._done[need].wait()
        if failed := [need for need in needs if not self._results[need].ok]:
            content = f"The step was skipped, because {' and '.join(failed)} did not succeed."
            self._results[name] = Result(name=step.tool, content=content, error="skipped")
        else:
            async with self._slots:
                self._results[name] = await self._first_success(name, step)
        self._done[name].set()

    async def _first_success(self, name: str, step: Step) -> Result:
        uncertain = None
        for index, choice in enumerate(choices(step)):
            # If the first did take effect, a second way to the same end would do it twice.
            if uncertain and not self._is_idempotent(choice):
                return uncertain
            result = await self._result((name, index), choice)
            if result.ok or result.error == "interrupted":
                break
            uncertain = result if result.uncertain else uncertain
        return result

    async def _result(self, key: Key, step: Step) -> Result:
        if finished := self._earlier.get(key):
            return finished
        if key in self._earlier:
            return Result(name=step.tool, content=_INTERRUPTED, error="interrupted", uncertain=True)
        try:
            call = ToolCall(None, step.tool, filled(step.arguments, self._resolve))
        except LookupError as error:
            content = f"The call to {step.tool} was not sent: {error}."
            return Result(name=step.tool, content=content, error="refused")
        store = self._checkpoints
        once = partial(_once, store, key) if store and not self._is_idempotent(step) else None
        result = await self._executor.execute(call, _PLAIN, AWAITING, once)
        # A step that was denied has not been made, and may be approved by the next run.
        is_open = result.error == "denied" and not result.attempts and step.fallback is None
        if store and not is_open and result.error != "interrupted":
            with anyio.CancelScope(shield=True):
                await AWAITING.call(partial(store.finish, key, result))
        return result

    def _is_idempotent(self, step: Step) -> bool:
        return self._executor.toolset[step.tool].method in IDEMPOTENT_METHODS

    def _resolve(self, ref: Ref) -> Json:
        if ref.step not in self._data:
            # So that a version such as 1.10 is passed on as it was written.
            self._data[ref.step] = data_of(self._results[ref.step].body, SpelledFloat.of)
        value = self._data[ref.step]
        try:
            for key in ref.keys:
                value = (None if isinstance(value, str) else value)[key]  # type: ignore[index]
        except (LookupError, TypeError):
            raise LookupError(f"there is no {ref}") from None
        if ref.step != INPUT and MASK in compact(value):
            raise LookupError(f"{ref} held a credential, which is masked")
        return value


async def _once(store: Checkpoints, key: Key, action: Action) -> Outcome:
    if await AWAITING.call(partial(store.claim, key)):
        return await action()
    return Outcome(heading=_INTERRUPTED, error="interrupted", unanswered=True)
