"""What a strict dialect cannot say in its own shape."""

from collections import defaultdict
from collections.abc import Iterator

from pytest_toolspec.checks.model import Audit, Flaw, tool_check
from pytest_toolspec.checks.places import cause_at
from pytest_toolspec.providers.dialect import Loss
from pytest_toolspec.providers.rules import rulebook
from pytest_toolspec.tools.model import Tool
from pytest_toolspec.values import shorten

# The id of the rule by which a provider sets the limit behind each kind of loss.
_LIMITS = {"depth": "depth", "size": "size", "cut": "size"}
_TOO_LARGE = (
    "a schema past the size limits",
    "Offer less of it, with the setting `hide` or `schemas`.",
)
_ADVICE = {
    "depth": (
        "a value nested too deep",
        "Flatten it, or hide the deep part with the setting `hide`.",
    ),
    "size": _TOO_LARGE,
    "cut": _TOO_LARGE,
    "map": ("a map is re-encoded", "If its keys are known, declare them as properties."),
    "free-form": (
        "a free-form value is re-encoded",
        "Give it a type, and an object its properties.",
    ),
    "recursion": ("a recursive value is re-encoded", "Spell out as many levels as calls need."),
    "ambiguous": ("a union is re-encoded", "Give each branch a required property of its own."),
}


def _has_strict_arguments(tool: Tool, audit: Audit) -> bool:
    return bool(tool.parameters.get("properties") and audit.once(_strict_targets))


@tool_check(applies=_has_strict_arguments)
def strict_nesting(tool: Tool, audit: Audit) -> Iterator[Flaw]:
    """Part of a tool's arguments does not fit a strict target.

    In strict mode every object is closed, and depth and size are limited. Our tools lose no call
    to this: what does not fit is offered as key and value pairs or as JSON text, and decoded
    again. But the provider no longer holds the model to the schema of that part.

    - Error: the arguments are past a strict target's limits on depth or size; in definitions
      under test, an object is open or a property optional, at any depth.
    - Warning: a map, a free-form value or a recursive one had to be re-encoded.

    Bad:

    ```yaml
    /cats:
      post:
        requestBody:
          content:
            application/json:
              schema: {type: object}
    ```

    Good:

    ```yaml
    /cats:
      post:
        requestBody:
          content:
            application/json:
              schema: {type: object, properties: {name: {type: string}}}
    ```
    """
    # A shared schema may be met by many paths and targets, and is mended once.
    alike: dict[object, list[tuple[str, Loss]]] = defaultdict(list)
    for target in audit.once(_strict_targets):
        for loss in audit.toolset.written(tool.name, target).losses:
            alike[loss.kind, loss.at or loss.path].append((target, loss))
    return (_flaw(losses, tool, audit) for losses in alike.values())


def _flaw(losses: list[tuple[str, Loss]], tool: Tool, audit: Audit) -> Flaw:
    rules = audit.once(_strict_targets)
    past_limit = [each for each in losses if _LIMITS.get(each[1].kind) in rules[each[0]]]
    losses = past_limit or losses
    loss = min((loss for _, loss in losses), key=lambda loss: (len(loss.path), loss.path))
    targets = ", ".join(dict.fromkeys(target for target, _ in losses))
    cause, fix = _ADVICE[loss.kind]
    return Flaw(
        f"{shorten(loss.path, 160)!r}: {loss.detail}" if loss.path else loss.detail,
        fix=fix,
        at=loss.at,
        evidence=f"for {targets}",
        cause=cause_at(cause, loss.at, tool, audit),
        subject=f"{loss.kind} {loss.path}".strip(),
        severity="error" if past_limit else "warning",
    )


def _strict_targets(audit: Audit) -> dict[str, set[str]]:
    """Each with the ids of its provider's rules."""
    books = map(rulebook, audit.targets)
    return {book.target: {rule.id for _, rule in book.rules} for book in books if book.strict}
