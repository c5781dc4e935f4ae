"""Valid values for a schema, as a Hypothesis strategy or as a repeatable sample."""

from collections.abc import Hashable
from contextlib import suppress
from itertools import chain, repeat

from hypothesis import reject
from hypothesis import strategies as st

from pytest_toolspec.fuzz.drawing.drawer import Appetite, Drawer, NoValue
from pytest_toolspec.fuzz.drawing.replay import draws
from pytest_toolspec.fuzz.shapes import Shape, shape_of
from pytest_toolspec.fuzz.validity import Direction, TooIntricate
from pytest_toolspec.schemas import Defs
from pytest_toolspec.values import Json, JsonObject, compact

_OPENING = (Appetite.FULL, Appetite.FALSY, Appetite.MINIMAL)
_SIMPLEST_FIRST = st.sampled_from([Appetite.MINIMAL, Appetite.MIXED, Appetite.FALSY, Appetite.FULL])
_MISSES = 4
"""Draws in a row that may be invalid, or no different from an earlier one."""


def values(
    schema: JsonObject, defs: Defs, *, direction: Direction = "request"
) -> st.SearchStrategy[Json]:
    """A request holds no `readOnly` property, and a response no `writeOnly` one."""
    try:
        return values_of(shape_of(schema, defs, direction))
    except TooIntricate:
        return st.nothing()


def sample(
    schema: JsonObject,
    defs: Defs,
    count: int,
    seed: int | str = 0,
    *,
    direction: Direction = "request",
) -> list[Json]:
    """Up to `count` different values: a full one, a falsy one, a minimal one, then mixed ones."""
    try:
        return sample_of(shape_of(schema, defs, direction), count, seed)
    except (NoValue, TooIntricate):
        return []


@st.composite
def values_of(draw: st.DrawFn, shape: Shape) -> Json:
    with suppress(NoValue):
        value = Drawer(draw, set()).value(shape, draw(_SIMPLEST_FIRST))
        if shape.accepts(value):
            return value
    reject()


def sample_of(shape: Shape, count: int, seed: int | str) -> list[Json]:
    """Raises NoValue if there is not even one."""
    appetites = chain(_OPENING, repeat(Appetite.MIXED))
    source = draws(_attempts(shape, appetites, set()), seed)
    found: dict[str, Json] = {}
    failure, misses = NoValue(()), -len(_OPENING)
    while len(found) < count and misses < _MISSES:
        misses += 1
        for value in next(source):
            if isinstance(value, NoValue):
                failure = value
            elif shape.accepts(value) and (key := compact(value)) not in found:
                found[key], misses = value, min(misses, 0)
    if count and not found:
        raise failure
    return list(found.values())


@st.composite
def _attempts(
    draw: st.DrawFn, shape: Shape, appetites: "chain[Appetite]", tried: set[Hashable]
) -> Json:
    try:
        return Drawer(draw, tried).value(shape, next(appetites))
    except NoValue as failure:
        return failure
