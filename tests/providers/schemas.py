"""Seeded random schemas, dense with what strict dialects cannot say."""

import random

from tests.support import one_operation, parameter, ref

_NAMES = ("a", "b", "kind", "key", "value", "additional_properties")
_NAMED = ("One", "Two", "Three")
_LEAVES = (
    *({"type": kind} for kind in ("string", "string", "integer", "number", "boolean", "null")),
    {},
    {"type": "object"},
    {"type": "array"},
    {"type": "object", "additionalProperties": False},
    {"type": ["string", "null"]},
    {"type": ["integer", "string", "object"]},
    {"const": "x"},
    {"const": "y"},
    {"const": "X"},
    {"const": 1},
    {"const": True},
    {"const": {"a": None}},
    {"enum": ["", "null", "<null>", "\\<null>", "[1]", '{"a": null}', None]},
    {"enum": [1, 2.5, "1", False, [None], None]},
    {"type": "string", "format": "date", "description": "A day."},
    {"type": ["string", "null"], "pattern": "^[ab]{2}$"},
    {"type": "integer", "minimum": 2, "exclusiveMaximum": 9, "default": 3},
)


def random_schema(rng, depth):
    if depth == 0 or rng.random() < 0.15:
        return ref(rng.choice(_NAMED)) if rng.random() < 0.2 else dict(rng.choice(_LEAVES))

    def inner():
        return random_schema(rng, rng.randrange(depth))

    def record():
        names = rng.sample(_NAMES, rng.randint(1, 3))
        schema = {"type": "object", "properties": {name: inner() for name in names}}
        schema["required"] = [name for name in names if rng.random() < 0.4]
        if rng.random() < 0.3:
            schema["additionalProperties"] = rng.choice([False, True, inner()])
        return schema

    def several(make):
        return [make() for _ in range(rng.randint(2, 3))]

    return rng.choice(
        [
            record,
            record,
            record,
            lambda: {**record(), "type": ["object", "null"]},
            lambda: {"type": "array", "items": inner()},
            lambda: {"type": "array", "prefixItems": several(inner)},
            lambda: {"type": "object", "additionalProperties": inner()},
            lambda: {"type": "object", "patternProperties": {"^a": inner(), "^b": inner()}},
            lambda: {"anyOf": [inner(), {"type": "null"}]},
            lambda: {rng.choice(["anyOf", "oneOf"]): several(inner)},
            lambda: {rng.choice(["anyOf", "oneOf"]): several(record)},
            lambda: {"anyOf": [{"type": "array", "items": each} for each in several(record)]},
        ]
    )()


def random_spec(seed):
    rng = random.Random(seed)
    named = {name: {"anyOf": [random_schema(rng, 3)]} for name in _NAMED}
    return one_operation(
        parameter("q", rng.choice(_LEAVES)),
        body=random_schema(rng, 4),
        media_type=rng.choice([*["application/json"] * 5, "application/x-www-form-urlencoded"]),
        schemas={
            name: each["anyOf"][0] if "$ref" not in each["anyOf"][0] else {"type": "string"}
            for name, each in named.items()
        },
        version="3.1.0",
    )
