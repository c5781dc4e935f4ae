"""A spec's schemas in the form that dialects and the caster work on.

A cleaned schema is one of:

- a reference into the table, with annotations beside it;
- a union, `anyOf` or `oneOf`, with annotations beside it, each branch complete in itself;
- a plain schema, with `allOf` merged and `readOnly` properties hidden. Conditions that cannot
  be merged, such as `not` or "one of these properties is required", stay on it as they are.
"""

import hashlib
import math
from collections.abc import Iterator, Sequence

from pytest_toolspec import limits
from pytest_toolspec.errors import SpecError
from pytest_toolspec.schemas import (
    DEFS_PREFIX,
    Defs,
    branches_of,
    is_marked,
    map_children,
    ref_name,
)
from pytest_toolspec.spec.keywords import ANNOTATIONS
from pytest_toolspec.spec.locations import Location, Schema, located, origin
from pytest_toolspec.tools.finishing import NOT_LEAF, finished, untitled
from pytest_toolspec.tools.merging import merge_plain
from pytest_toolspec.tools.model import READ_ONLY
from pytest_toolspec.tools.table import SchemaTable
from pytest_toolspec.values import Json, JsonObject

Parts = Sequence[JsonObject]
"""Schemas that all apply to one value."""

_COMBINING = frozenset({"$ref", "allOf", "anyOf", "oneOf"})
_CONDITIONS = (
    ("not",),
    ("if", "then", "else"),
    ("contains", "minContains", "maxContains"),
    ("propertyNames",),
    ("dependentSchemas",),
)
_MAX_BRANCHES = 256


def is_union(schema: JsonObject) -> bool:
    return "type" not in schema and ("anyOf" in schema or "oneOf" in schema)


def is_never(schema: JsonObject) -> bool:
    return schema.get("not") == {}


def is_anything(schema: JsonObject) -> bool:
    return schema.keys() <= ANNOTATIONS


class Cleaner:
    """`hidden` is `readOnly` for requests and `writeOnly` for responses."""

    def __init__(self, source: Defs, hidden: str = "readOnly") -> None:
        self.table = SchemaTable()
        self._source = source
        self._hidden = hidden
        self._names: dict[tuple[int | str, ...], str] = {}
        self._taken: set[str] = set()
        self._pending: list[tuple[str, Parts]] = []
        # Each entry holds on to the schema too, so that its id is not reused.
        self._splits: dict[int, tuple[JsonObject, list[JsonObject]]] = {}
        self._bare: dict[int, tuple[JsonObject, JsonObject]] = {}
        self._steps = 0

    def clean(self, schema: JsonObject) -> Schema:
        """The cleaned schema. All that it refers to is then in `table`."""
        self._steps = 0
        cleaned = self._clean([schema])
        while self._pending:
            name, parts = self._pending.pop()
            self.table[name] = self._combine(self._atoms(parts, follow=True), origin(parts[0]))
        return cleaned

    def _clean(self, parts: Parts) -> Schema:
        at = origin(parts[-1])
        if len(parts) == 1 and NOT_LEAF.isdisjoint(parts[0]) and "const" not in parts[0]:
            return finished(dict(parts[0]), at)
        atoms = self._atoms(parts, follow=False)
        if not any("$ref" in atom for atom in atoms):
            return self._combine(atoms, at)
        # Whatever involves a reference gets a name and waits its turn, which ends any recursion.
        binding = [self._without_notes(atom) for atom in atoms if not is_anything(atom)]
        return located({"$ref": DEFS_PREFIX + self._named(binding), **_notes(atoms)}, at)

    def _named(self, atoms: Parts) -> str:
        key = tuple(dict.fromkeys(ref_name(atom) if "$ref" in atom else id(atom) for atom in atoms))
        if key not in self._names:
            name = next(part for part in reversed(key) if isinstance(part, str))
            if len(key) > 1:
                places = [(origin(atom) or Location("")).pointer for atom in atoms]
                while name in self._taken or name in self._source:
                    name += "_" + hashlib.sha256(f"{name}{places!a}".encode()).hexdigest()[:4]
            self._taken.add(name)
            self._names[key] = name
            parts = [self._source[ref_name(atom)] if "$ref" in atom else atom for atom in atoms]
            self._pending.append((name, parts))
        return self._names[key]

    def _atoms(self, parts: Parts, follow: bool) -> list[JsonObject]:
        """Flatten `allOf`, to pieces that are each a reference, a union or plain keywords."""
        atoms, seen, pending = [], set(), list(reversed(parts))
        while pending:
            if id(part := pending.pop()) in seen:
                continue
            seen.add(id(part))
            if _COMBINING.isdisjoint(part) or (len(part) == 1 and "allOf" not in part):
                if follow and "$ref" in part:
                    pending.append(self._source[ref_name(part)])
                else:
                    atoms.append(part)
            else:
                pending += reversed(self._split(part))
        self._steps += len(seen)
        if self._steps > limits.MERGE_STEPS:
            reason = f"its allOf and unions expand past the limit of {limits.MERGE_STEPS:,} schemas"
            at = origin(parts[0]) or Location("")
            raise SpecError(f"#{at.pointer}: {reason}", at.file)
        return atoms

    def _split(self, schema: JsonObject) -> list[JsonObject]:
        if id(schema) not in self._splits:
            at = origin(schema)
            pieces: list[JsonObject] = [
                located({key: schema[key]}, at)
                for key in ("$ref", "oneOf", "anyOf")
                if key in schema
            ]
            own = located({k: v for k, v in schema.items() if k not in _COMBINING}, at)
            self._splits[id(schema)] = schema, [*pieces, *schema.get("allOf", ()), own]
        return self._splits[id(schema)][1]

    def _without_notes(self, atom: JsonObject) -> JsonObject:
        if id(atom) not in self._bare:
            bare = {key: value for key, value in atom.items() if key not in ANNOTATIONS}
            same = len(bare) == len(atom)
            self._bare[id(atom)] = atom, atom if same else located(bare, origin(atom))
        return self._bare[id(atom)][1]

    def _combine(self, atoms: Parts, at: Location | None) -> Schema:
        unions = [atom for atom in atoms if branches_of(atom)]
        plain = [atom for atom in atoms if not branches_of(atom)]
        described = any("properties" in atom for atom in plain)
        choices = [union for union in unions if not (described and _only_requires(union))]
        if choices:
            return self._union(choices, atoms, at)
        if (merged := merge_plain(plain)) is None or any(map(is_never, plain)):
            return located({"not": {}, **_notes(atoms)}, at)
        self._add_properties(merged, plain)
        self._add_items(merged, plain)
        hidden = set(merged.get(READ_ONLY, ()))
        for condition in self._conditions(plain):
            _add_condition(merged, condition)
        for union in unions:
            keyword = next(iter(union))
            needs = [[n for n in b.get("required", ()) if n not in hidden] for b in union[keyword]]
            if all(needs):
                _add_condition(merged, {keyword: [{"required": names} for names in needs]})
        return finished(merged, at)

    def _union(self, choices: Parts, atoms: Parts, at: Location | None) -> Schema:
        """Give each branch of the first union all that applies beside it."""
        first, keyword = choices[0], next(iter(choices[0]))
        if len(choices) > 1 and math.prod(len(branches_of(c)) for c in choices) > _MAX_BRANCHES:
            # Multiplied out these would be too many, so the others only constrain.
            apart = {id(choice) for choice in choices[1:]}
            atoms = [{"if": a, "else": {"not": {}}} if id(a) in apart else a for a in atoms]
        rest = [self._without_notes(a) for a in atoms if a is not first and not is_anything(a)]
        branches: list[JsonObject] = []
        for branch in first[keyword]:
            cleaned = self._clean([*rest, branch])
            if cleaned.keys() == {keyword} and keyword == "anyOf":
                branches += cleaned[keyword]
            elif not is_never(cleaned):
                branches.append(cleaned)
        union: JsonObject = {keyword: branches} if branches else {"not": {}}
        return located({**_notes(atoms), **union}, at)

    def _add_properties(self, merged: JsonObject, parts: Parts) -> None:
        declared = _gathered(parts, "properties")
        hidden = [name for name, schemas in declared.items() if self._is_hidden(schemas)]
        for name in hidden:
            del declared[name]
        properties = {name: untitled(self._clean(s), name) for name, s in declared.items()}
        if patterns := _gathered(parts, "patternProperties"):
            merged["patternProperties"] = {p: self._clean(s) for p, s in patterns.items()}
        # Read strictly, one closed part forbids the other parts' properties. No author means it.
        others = self._limit(parts, "additionalProperties", "unevaluatedProperties")
        if required := [name for name in merged.pop("required", ()) if name not in hidden]:
            if others is not False and not patterns and "object" in merged.get("type", "object"):
                undeclared = others if isinstance(others, dict) else located({}, origin(parts[-1]))
                if others is None and not declared and not hidden:
                    # It is free-form, and must not come to look like a record of just these.
                    others = True
                properties |= {name: undeclared for name in required if name not in properties}
            merged["required"] = required
        if properties or hidden or any("properties" in part for part in parts):
            merged["properties"] = properties
        if others is not None:
            merged["additionalProperties"] = others
        if hidden:
            merged[READ_ONLY] = hidden
            if needs := merged.get("dependentRequired"):
                merged["dependentRequired"] = {
                    name: [other for other in needs[name] if other not in hidden] for name in needs
                }

    def _add_items(self, merged: JsonObject, parts: Parts) -> None:
        if tuples := [part["prefixItems"] for part in parts if "prefixItems" in part]:
            places = range(max(map(len, tuples)))
            merged["prefixItems"] = [
                self._clean([t[i] for t in tuples if i < len(t)]) for i in places
            ]
        items = self._limit(parts, "items", "unevaluatedItems")
        if items is False:
            merged["maxItems"] = len(merged.get("prefixItems", ()))
        elif isinstance(items, dict):
            merged["items"] = items

    def _limit(self, parts: Parts, *keywords: str) -> Json:
        """What the parts together allow under these keywords: a schema, a boolean or None."""
        stated = [part[key] for part in parts for key in keywords if key in part]
        if not stated or any(value is False for value in stated):
            return False if stated else None
        schemas = [value for value in stated if value is not True]
        cleaned = self._clean(schemas) if schemas else {}
        return False if is_never(cleaned) else cleaned or True

    def _conditions(self, parts: Parts) -> Iterator[JsonObject]:
        for part in parts:
            for keywords in _CONDITIONS:
                if keywords[0] in part:
                    condition = {key: part[key] for key in keywords if key in part}
                    yield map_children(condition, lambda child: self._clean([child]))

    def _is_hidden(self, parts: Parts) -> bool:
        return any(is_marked(self._hidden, part, self._source) for part in parts)


def _gathered(parts: Parts, keyword: str) -> dict[str, list[JsonObject]]:
    gathered: dict[str, list[JsonObject]] = {}
    for part in parts:
        for name, schema in part.get(keyword, {}).items():
            gathered.setdefault(name, []).append(schema)
    return gathered


def _only_requires(union: JsonObject) -> bool:
    allowed = ANNOTATIONS | {"required", "type"}
    return all(
        b.keys() <= allowed and b.get("type", "object") == "object" for b in branches_of(union)
    )


def _add_condition(schema: JsonObject, condition: JsonObject) -> None:
    if next(iter(condition)) in schema:
        schema["allOf"] = [*schema.get("allOf", ()), condition]
    else:
        schema.update(condition)


def _notes(atoms: Parts) -> JsonObject:
    """The annotations worth showing beside a reference or a union."""
    shown = ("title", "description", "default", "deprecated")
    notes = {key: atom[key] for atom in atoms for key in shown if key in atom}
    if notes.get("default", "") is None:
        del notes["default"]
    return notes
