"""What a strict dialect cannot say in its own shape."""

from collections import defaultdict
from collections.abc import Iterator

from pytest_toolspec.checks.emitted import written
from pytest_toolspec.checks.model import Audit, Flaw, tool_check
from pytest_toolspec.checks.places import cause_at
from pytest_toolspec.providers.dialect import Loss
from pytest_toolspec.providers.rules import rulebook
from pytest_toolspec.tools.model import Tool
from pytest_toolspec.values import shorten

# By kind of loss, the limit behind it: the id of the rule by which a provider sets that.
_LIMITS = {"depth": "depth", "size": "size", "cut": "size"}
_FIXES = {
    "depth": "Flatten the deep part, or replace its schema with the tool's setting `schemas`.",
    "size": "Offer less of the schema, with the setting `hide` or the tool's setting `schemas`.",
    "map": "If its keys are known, declare them as properties.",
    "free-form": "Give it a type, and if it is an object, its properties.",
    "recursion": "Spell out as many levels as calls need.",
    "ambiguous": "Give each branch a required property of its own.",
}
_SCALARS = ("string", "integer", "number", "boolean")
_FEW = 100

_Losses = list[tuple[str, Loss]]
"""Each after its target."""


def _has_structure(tool: Tool, audit: Audit) -> bool:
    """Whether a strict target has more to write than a few plain values."""
    schemas = [tool.defs.target(each) for each in tool.parameters.get("properties", {}).values()]
    is_flat = all(schema.get("type") in _SCALARS for schema in schemas)
    is_small = sum(1 + len(schema.get("enum", ())) for schema in schemas) <= _FEW
    return bool(audit.once(_strict_targets)) and not (is_flat and is_small)


@tool_check(applies=_has_structure)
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
    # A limit is passed once, and a shared schema mended once, however many paths lead there.
    by_limit: dict[str, _Losses] = defaultdict(list)
    by_schema: dict[object, _Losses] = defaultdict(list)
    for target, rules in audit.once(_strict_targets).items():
        for loss in written(tool, target, audit).losses:
            if (limit := _LIMITS.get(loss.kind, "")) in rules:
                by_limit[limit].append((target, loss))
            else:
                by_schema[loss.kind, limit or loss.at or loss.path].append((target, loss))
    yield from (_past_limit(*entry, tool, audit) for entry in by_limit.items())
    yield from (_re_encoded(losses, tool, audit) for losses in by_schema.values())


def _past_limit(limit: str, losses: _Losses, tool: Tool, audit: Audit) -> Flaw:
    first, lines = _nearest(losses), sorted({_said(loss) for _, loss in losses})
    at = first.at if limit == "depth" or len(lines) == 1 else None
    return Flaw(
        f"the arguments are past the {limit} limit of {_targets(losses)}",
        fix=_FIXES[limit],
        at=at,
        evidence=_said(first) + (f"\nand {len(lines) - 1:,} more" if len(lines) > 1 else ""),
        cause=cause_at(f"past the {limit} limit", at, tool, audit),
        subject=limit,
    )


def _re_encoded(losses: _Losses, tool: Tool, audit: Audit) -> Flaw:
    first = _nearest(losses)
    return Flaw(
        _said(first),
        fix=_FIXES[_LIMITS.get(first.kind, first.kind)],
        at=first.at,
        evidence=f"for {_targets(losses)}",
        cause=cause_at(first.detail, first.at, tool, audit),
        subject=f"{first.kind} {first.path}".strip(),
        severity="warning",
    )


def _nearest(losses: _Losses) -> Loss:
    return min((loss for _, loss in losses), key=lambda loss: (len(loss.path), loss.path))


def _said(loss: Loss) -> str:
    return f"at {shorten(loss.path, 160)!r}, {loss.detail}" if loss.path else loss.detail


def _targets(losses: _Losses) -> str:
    return ", ".join(dict.fromkeys(target for target, _ in losses))


def _strict_targets(audit: Audit) -> dict[str, set[str]]:
    """Each with the ids of its provider's rules."""
    books = map(rulebook, audit.targets)
    return {book.target: {rule.id for _, rule in book.rules} for book in books if book.strict}
