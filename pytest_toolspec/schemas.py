"""The vocabulary of JSON Schema 2020-12: where subschemas stand, and how to validate."""

import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import TypeAlias

import jsonschema_rs

from pytest_toolspec.values import Json, JsonObject

Defs: TypeAlias = Mapping[str, JsonObject]
"""Named schemas. `{"$ref": "#/$defs/Pet"}` stands for `defs["Pet"]`."""
Validator: TypeAlias = jsonschema_rs.Draft202012Validator

DEFS_PREFIX = "#/$defs/"
HOLDS_ONE = frozenset(
    {"items", "additionalProperties", "propertyNames", "contains", "not", "if", "then", "else"}
    | {"unevaluatedItems", "unevaluatedProperties"}
)
HOLDS_LIST = frozenset({"allOf", "anyOf", "oneOf", "prefixItems"})
HOLDS_MAP = frozenset({"properties", "patternProperties", "dependentSchemas", "$defs"})
HOLDERS = HOLDS_ONE | HOLDS_LIST | HOLDS_MAP

ENFORCED_FORMATS = frozenset(
    {"date-time", "date", "time", "duration", "email", "hostname", "ipv4", "ipv6", "uri", "uuid"}
)
"""The string formats that a call must keep to. Any other is a note for the model."""


def children(schema: JsonObject) -> Iterator[tuple[tuple[str | int, ...], JsonObject]]:
    """Each direct subschema, with the keys that lead to it. Tolerates malformed schemas."""
    for keyword, value in schema.items():
        if keyword not in HOLDERS:
            continue
        if keyword in HOLDS_ONE and isinstance(value, dict):
            yield (keyword,), value
        elif isinstance(value, dict | list):
            for key, child in value.items() if isinstance(value, dict) else enumerate(value):
                if isinstance(child, dict):
                    yield (keyword, key), child


def walk(schema: JsonObject, defs: Defs | None = None) -> Iterator[JsonObject]:
    """A schema and all below it. With `defs`, also each named schema that it reaches, once."""
    pending, seen = [schema], set()
    while pending:
        node = pending.pop()
        yield node
        if not HOLDERS.isdisjoint(node):
            pending += reversed([child for _, child in children(node)])
        if defs is not None and "$ref" in node and (name := ref_name(node)) not in seen:
            seen.add(name)
            pending.append(defs[name])


def map_children(schema: JsonObject, change: Callable[[JsonObject], Json]) -> JsonObject:
    """A shallow copy of a well-formed schema, with `change` applied to each direct subschema."""
    result = dict(schema)
    for keyword in schema:
        if keyword not in HOLDERS:
            continue
        value = schema[keyword]
        if keyword in HOLDS_MAP:
            result[keyword] = {name: change(child) for name, child in value.items()}
        elif keyword in HOLDS_LIST:
            result[keyword] = [change(child) for child in value]
        elif isinstance(value, dict):
            result[keyword] = change(value)
    return result


def ref_name(schema: JsonObject) -> str:
    return str(schema["$ref"])[len(DEFS_PREFIX) :]


def types_of(schema: JsonObject) -> list[str]:
    """The declared types; empty where any is allowed."""
    declared = schema.get("type", [])
    return [declared] if isinstance(declared, str) else list(declared)


def listed_values(schema: JsonObject) -> list[Json]:
    """Those of its `const` or `enum`; empty where it has neither."""
    return [schema["const"]] if "const" in schema else schema.get("enum", [])


def branches_of(schema: JsonObject) -> list[JsonObject]:
    """The alternatives of a union; empty for any other schema."""
    return schema.get("oneOf") or schema.get("anyOf") or []


def is_marked(flag: str, schema: JsonObject, defs: Defs) -> bool:
    """Whether `readOnly` or its like holds: on the schema, a part of it, or X in "X or null"."""
    if "$ref" not in schema and HOLDS_LIST.isdisjoint(schema):
        return flag in schema
    pending, seen = [schema], set()
    for part in pending:
        if flag in part:
            return True
        if "$ref" in part and (name := ref_name(part)) not in seen:
            seen.add(name)
            pending.append(defs[name])
        pending += part.get("allOf", ())
        if len(branches := branches_of(part)) == 2:
            values = [branch for branch in branches if branch.get("type") != "null"]
            pending += values if len(values) == 1 else ()
    return False


def reached_defs(schema: JsonObject, defs: Defs) -> dict[str, JsonObject]:
    """The named schemas that `schema` refers to, at any distance."""
    names = (ref_name(node) for node in walk(schema, defs) if "$ref" in node)
    return {name: defs[name] for name in names}


def validator(schema: JsonObject, defs: Defs | None = None, *, formats: bool = False) -> Validator:
    """Compile a schema, offline. Raises ValueError if it is not a valid one."""
    if defs is not None and (reached := reached_defs(schema, defs)):
        schema = {**schema, "$defs": reached}
    return jsonschema_rs.Draft202012Validator(
        schema,
        validate_formats=formats,
        offline=True,
        pattern_options=jsonschema_rs.FancyRegexOptions(backtrack_limit=100_000),
    )


@lru_cache(maxsize=4096)
def pattern_validator(pattern: str) -> Validator | None:
    """Matches strings against an ECMA 262 pattern in bounded time; None if it does not compile."""
    try:
        return validator({"pattern": pattern})
    except ValueError:
        return None


def matches(pattern: str, text: str) -> bool:
    compiled = pattern_validator(pattern)
    return compiled is not None and compiled.is_valid(text)


@lru_cache(maxsize=4096)
def compiles_in_python(pattern: str) -> bool:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            re.compile(pattern)
        except (re.error, OverflowError, RecursionError):
            return False
    return True
