"""Unions whose branches are encoded differently. A written value must show which one it is of."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import combinations
from typing import NamedTuple

from pytest_toolspec.errors import Fault
from pytest_toolspec.providers.codecs import (
    MARK_LIKE,
    SAME,
    Codec,
    Field,
    Keys,
    Named,
    Record,
    unquoted,
)
from pytest_toolspec.providers.strict.variants import Variant, fields_of
from pytest_toolspec.schemas import Defs, Validator, validator
from pytest_toolspec.tools.table import SchemaTable
from pytest_toolspec.values import Json, JsonObject, json_type, same_json

_WRITTEN_TYPES = {"record": "object", "pairs": "array", "list": "array", "text": "string"}
_MOST_RECORDS = 400
"""Records are compared in pairs."""


@dataclass(frozen=True)
class Option:
    """One branch of a union."""

    plain_type: str
    written_type: str
    codec: Codec
    keys: frozenset[str]
    required: frozenset[str]
    tags: Mapping[str, frozenset[str]]
    """The properties that can hold only a few scalars, and those, folded."""
    validator: Callable[[], Validator] = field(compare=False)
    """Of the written schema. It is compiled late, since only encoding needs it."""

    def likeness(self, value: Json) -> tuple[bool, bool, bool, int, int]:
        """Greatest for the branch that a value was written for, and lenient with slips."""
        if not isinstance(value, dict):
            return (True, True, True, 0, 0)
        given = ((value.get(name), allowed) for name, allowed in self.tags.items())
        tagged = all(tag is None or _folded(tag) in allowed for tag, allowed in given)
        known = len(value.keys() & self.keys)
        return (known == len(value), tagged, self.required <= value.keys(), known, -len(self.keys))


@dataclass(frozen=True)
class Choice(Codec):
    options: tuple[Option, ...]

    def encode(self, value: Json) -> Json:
        typed = [option for option in self.options if option.plain_type == _kind(value)]
        if len(typed) < 2:
            return typed[0].codec.encode(value) if typed else value
        attempts = []
        for option in sorted(typed, key=lambda option: option.likeness(value), reverse=True):
            attempts.append(written := option.codec.encode(value))
            if option.validator().is_valid(written) and same_json(
                self.decode(written, (), []), value
            ):
                return written
        return attempts[0]

    def decode(self, value: Json, keys: Keys, faults: list[Fault]) -> Json:
        if not any(option.written_type == "string" for option in self.options):
            value = unquoted(value, "[{")
        typed = [option for option in self.options if option.written_type == _kind(value)]
        if not typed and isinstance(value, dict):
            typed = [option for option in self.options if option.written_type == "array"]
        if not typed:
            return value
        best = max(typed, key=lambda option: option.likeness(value))
        return best.codec.decode(value, keys, faults)


class Branch(NamedTuple):
    variant: Variant
    schema: JsonObject
    """As written."""
    codec: Codec


def union_codec(
    branches: Sequence[Branch], table: SchemaTable, defs: Defs, all_required: bool
) -> Codec | None:
    """None if some written value could be decoded in two ways. `defs` are the written ones."""
    if len(branches) == 1:
        return branches[0].codec
    if all(branch.codec is SAME for branch in branches):
        return SAME
    options = tuple(_option(branch, table, defs) for branch in branches)
    alike = defaultdict(list)
    for option in options:
        alike[option.written_type].append(option)
    for kind, (first, *others) in alike.items():
        if all(other.codec == first.codec for other in others):
            continue
        if kind != "object" or len(others) >= _MOST_RECORDS:
            return None
        if not all(_told_apart(*pair, all_required) for pair in combinations(alike[kind], 2)):
            return None
    return Choice(options)


def _option(branch: Branch, table: SchemaTable, defs: Defs) -> Option:
    variant = branch.variant
    plain_type = "number" if variant.type == "integer" else variant.type
    fields = fields_of(variant.schema, table)[0] if variant.form == "record" else {}
    required = frozenset(variant.schema.get("required", ())).intersection(fields)
    return Option(
        plain_type,
        _WRITTEN_TYPES.get(variant.form, plain_type),
        branch.codec,
        frozenset(fields),
        required,
        dict(_tags(fields, table)),
        cache(lambda: validator(branch.schema, defs)),
    )


def _tags(fields: JsonObject, table: SchemaTable) -> Iterator[tuple[str, frozenset[str]]]:
    for name, reference in fields.items():
        schema = table.target(reference)
        values = [schema["const"]] if "const" in schema else schema.get("enum")
        if values and not any(isinstance(value, dict | list) for value in values):
            yield name, frozenset(map(_folded, values))


def _folded(tag: Json) -> str:
    """The same for all the spellings that the caster reads as one value."""
    if isinstance(tag, float) and tag.is_integer():
        return str(int(tag))
    return "none" if MARK_LIKE.fullmatch(text := str(tag)) else text.casefold()


def _told_apart(first: Option, second: Option, all_required: bool) -> bool:
    """Whether every written object decodes in one way, whichever of the two it was written for."""
    if all_required and first.keys != second.keys:
        return True
    if not (first.required <= second.keys and second.required <= first.keys):
        return True
    for name in first.required & second.required & first.tags.keys() & second.tags.keys():
        if first.tags[name].isdisjoint(second.tags[name]):
            return True
    if first.codec == second.codec:
        return True
    ours, theirs = _as_record(first), _as_record(second)
    return (
        ours is not None
        and theirs is not None
        and ours.rest == theirs.rest
        and all(ours.fields[name] == theirs.fields[name] for name in first.keys & second.keys)
    )


def _as_record(option: Option) -> Record | None:
    """None for a recursive one that is still being written."""
    codec = option.codec
    found = codec.codecs.get(codec.name) if isinstance(codec, Named) else codec
    if found is SAME:
        return Record(dict.fromkeys(option.keys, Field(SAME)))
    return found if isinstance(found, Record) else None


def _kind(value: Json) -> str:
    return "number" if (name := json_type(value)) == "integer" else name
