"""Strict dialects: every object closed, and what they cannot say re-encoded so none is lost."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from itertools import combinations
from typing import NamedTuple

from pytest_toolspec import limits
from pytest_toolspec.providers import codecs
from pytest_toolspec.providers.codecs import NULL_MARK, SAME, Codec, Field, Option
from pytest_toolspec.providers.dialect import Loss, LossKind, Written, add_note, cut
from pytest_toolspec.providers.notes import constraint_notes, text_note
from pytest_toolspec.providers.variants import (
    Variant,
    allowed_values,
    can_be_told_apart,
    description_of,
    map_values,
    variants_of,
)
from pytest_toolspec.schemas import DEFS_PREFIX, reached_defs, validator
from pytest_toolspec.spec.locations import origin
from pytest_toolspec.tools.bundling import Layout, lay_out
from pytest_toolspec.tools.model import Tool
from pytest_toolspec.values import Json, JsonObject, compact

_REST = "additional_properties"
_WRITTEN_TYPES = {"record": "object", "pairs": "array", "list": "array", "text": "string"}
_FALLBACK_DEPTHS = (6, 4, 3, 2, 1)


@dataclass(frozen=True, kw_only=True)
class StrictDialect:
    keeps: Callable[[str, Json, str], bool]
    """Whether a keyword with this value can stand on this type. If not, it is described."""
    all_required: bool = True
    """Optional properties are spelled as required and nullable."""
    references: bool = False
    max_depth: int = limits.DEFINITION_NESTING
    """Nested objects, the root being the first."""
    max_properties: int = limits.DEFINITION_SCHEMAS
    max_enum_values: int | None = None
    max_characters: int | None = None
    """Over property names, definition names and enum values."""
    enum_fits: Callable[[list[Json]], bool] = lambda values: True

    def __call__(self, tool: Tool) -> Written:
        layout = lay_out(tool.parameters, tool.defs)
        # Too large a schema gives up its deepest levels first.
        for depth in (self.max_depth, *_FALLBACK_DEPTHS[3 * layout.is_cut :]):
            try:
                if depth != self.max_depth or not layout.is_cut:
                    return _Writer(self, tool, layout, depth).write()
            except _TooLarge:
                continue
        raise AssertionError("a depth of one always fits")


class _TooLarge(Exception):
    pass


class _Place(NamedTuple):
    path: str
    depth: int
    """Objects around the value."""
    open: tuple[int, ...]
    """The ids of the schemas around the value."""

    def inside(self, variant: Variant, step: str, objects: int) -> "_Place":
        path = f"{self.path}{step}".removeprefix(".")
        return _Place(path, self.depth + objects, (*self.open, id(variant.schema)))


class _Part(NamedTuple):
    branches: list[JsonObject]
    codec: Codec
    description: str = ""
    takes_text: bool = False


@dataclass
class _Writer:
    dialect: StrictDialect
    tool: Tool
    layout: Layout
    max_depth: int
    losses: list[Loss] = field(default_factory=list)
    defs: dict[str, JsonObject] = field(default_factory=dict)
    named: dict[str, Codec] = field(default_factory=dict)
    names: dict[tuple[int, int], str] = field(default_factory=dict)
    schemas: int = 0
    enum_values: int = 0
    characters: int = 0

    def write(self) -> Written:
        root = Variant(self.tool.parameters, "object", "record")
        schema, codec = self._record(root, _Place("", 0, ()))
        if self.defs and (used := reached_defs(schema, self.defs)):
            schema["$defs"] = used
        return Written(schema, codec, (*cut(self.tool, self.layout), *dict.fromkeys(self.losses)))

    def _value(self, schema: JsonObject, place: _Place) -> _Part:
        variants = variants_of(schema, self.tool.defs, self.layout)
        self._spend(len(variants), 0)
        description = description_of(schema, self.tool.defs)
        losses_before = len(self.losses)
        for variant in variants:
            self._settle_form(variant, place)
        if any(variant.type == "any" for variant in variants):
            del self.losses[losses_before:]
            self._lose("free-form", place, schema, "a free-form value is written as JSON text")
            return self._whole_as_text(schema, description)
        written = [self._variant(variant, place) for variant in variants]
        branches = [branch for branch, _ in written]
        if len(written) == 1:
            codec = written[0][1]
        elif all(each is SAME for _, each in written):
            codec = SAME
        else:
            options = [self._option(v, c) for v, (_, c) in zip(variants, written, strict=True)]
            required = self.dialect.all_required
            if not all(can_be_told_apart(*pair, required) for pair in combinations(options, 2)):
                del self.losses[losses_before:]
                detail = "a union whose branches would look alike is written as JSON text"
                self._lose("ambiguous", place, schema, detail)
                return self._whole_as_text(schema, description)
            codec = codecs.Choice(tuple(options))
        if "default" in schema and all(v.schema is not schema for v in variants):
            description = f"{description} (default: {compact(schema['default'])})".lstrip()
        takes_text = any(v.type == "string" for v in variants)
        return _Part(branches, codec, description, takes_text)

    def _whole_as_text(self, schema: JsonObject, description: str) -> _Part:
        text = {"type": "string", "description": text_note(schema, self.tool.defs)}
        return _Part([text], codecs.JsonText(), description, takes_text=True)

    def _settle_form(self, variant: Variant, place: _Place) -> None:
        """Turn to text what would not fit, and record each re-encoding."""
        schema = variant.schema
        if variant.form == "scalar":
            return
        if variant.form == "text":
            if schema.get("additionalProperties") is not False and variant.name in (
                None,
                *self.layout.spelled_out,
            ):
                self._lose("free-form", place, schema, "a free-form value is written as JSON text")
        elif self._def_key(variant, place) in self.names:
            return
        elif id(schema) in place.open:
            variant.form = "text"
            self._lose("recursion", place, schema, "a recursive value is written as JSON text")
        elif len(place.open) >= limits.DEFINITION_NESTING or (
            place.depth >= self.max_depth and (variant.form != "list" or self.max_depth == 1)
        ):
            variant.form = "text"
            self._lose_depth(place, schema)
        elif variant.form == "pairs":
            self._lose("map", place, schema, "a map is written as a list of key and value pairs")

    def _lose_depth(self, place: _Place, schema: JsonObject) -> None:
        if self.max_depth == self.dialect.max_depth:
            limit = min(self.max_depth, len(place.open))
            detail = f"it is nested past the limit of {limit} levels, so is written as JSON text"
            self._lose("depth", place, schema, detail)
        elif not self.layout.is_cut:
            detail = "the schema is past the size limit, so its deepest parts are JSON text"
            self._lose("size", place._replace(path=""), self.tool.parameters, detail)

    def _variant(self, variant: Variant, place: _Place) -> tuple[JsonObject, Codec]:
        if variant.form == "text":
            note = text_note(variant.schema, self.tool.defs, variant.name)
            written, codec = {"type": "string", "description": note}, codecs.JsonText()
            return _labelled(written, variant.label), codec
        if variant.form == "scalar":
            return _labelled(
                self._constrained({"type": variant.type}, variant, place), variant.label
            ), SAME
        if (key := self._def_key(variant, place)) is None:
            schema, own = self._container(variant, place)
            return _labelled(schema, variant.label), own
        if key not in self.names:
            name = str(variant.name)
            name += f"_{len(self.names)}" if name in self.names.values() else ""
            self.names[key] = name
            self._spend(0, len(name))
            self.defs[name], self.named[name] = self._container(variant, place)
        name = self.names[key]
        return {"$ref": DEFS_PREFIX + name}, codecs.Named(name, self.named)

    def _def_key(self, variant: Variant, place: _Place) -> tuple[int, int] | None:
        """A shared schema is written once per depth, so that its depth is counted truly."""
        if not self.dialect.references or variant.name not in self.layout.shared:
            return None
        return id(variant.schema), 0 if variant.name in self.layout.recursive else place.depth

    def _container(self, variant: Variant, place: _Place) -> tuple[JsonObject, Codec]:
        if variant.form == "record":
            return self._record(variant, place)
        if variant.form == "list":
            item = self._value(variant.schema["items"], place.inside(variant, "[]", 0))
            schema = self._constrained({"type": "array", "items": _joined(item)}, variant, place)
            return schema, SAME if item.codec is SAME else codecs.Items(item.codec)
        item = self._value(map_values(variant.schema) or {}, place.inside(variant, ".*", 1))
        self._spend(2, len("keyvalue"))
        pair = _closed({"key": {"type": "string"}, "value": _joined(item)}, ["key", "value"])
        schema = self._constrained({"type": "array", "items": pair}, variant, place)
        add_note(schema, "a map, as a list of entries")
        return schema, codecs.Pairs(item.codec)

    def _record(self, variant: Variant, place: _Place) -> tuple[JsonObject, Codec]:
        declared: Mapping[str, JsonObject] = variant.schema["properties"]
        required = variant.schema.get("required", ())
        rest = None
        if (others := map_values(variant.schema)) is not None:
            rest = _REST + "_" * max((len(n) for n in declared if n.startswith(_REST)), default=0)
            extra = {"type": "object", "additionalProperties": others or True}
            declared = {**declared, rest: extra | {"description": "Any other properties."}}
        properties, fields = {}, {}
        for name, schema in declared.items():
            part = self._value(schema, place.inside(variant, f".{name}", 1))
            if not part.branches:
                continue
            self._spend(0, len(name))
            omittable = self.dialect.all_required and name not in required
            nullable = any(branch.get("type") == "null" for branch in part.branches)
            marked = omittable and nullable and self._null_is_sent(place, name)
            if marked:
                self.enum_values += 1
                self._spend(0, len(NULL_MARK))
                note = f'(null leaves it out; "{NULL_MARK}" sets it to null)'
                part = part._replace(description=f"{part.description} {note}".lstrip())
                if {"type": "string"} not in part.branches:
                    part.branches.insert(0, {"type": "string", "enum": [NULL_MARK]})
            if omittable and not nullable:
                part.branches.append({"type": "null"})
            properties[name] = _joined(part)
            fields[name] = Field(part.codec, omittable, marked, part.takes_text)
        listed = [name for name in properties if self.dialect.all_required or name in required]
        schema = self._constrained(_closed(properties, listed), variant, place)
        unchanged = not rest and all(f.codec is SAME and not f.omittable for f in fields.values())
        return schema, SAME if unchanged else codecs.Record(fields, rest)

    def _null_is_sent(self, place: _Place, name: str) -> bool:
        """Outside JSON, null has no wire form."""
        body = self.tool.body
        in_json = body is not None and body.kind == "json"
        if place.depth == 0:
            location = next(a.location for a in self.tool.offered if a.name == name)
            return in_json and location in ("body", "field")
        return in_json or place.depth > 1 or place.path != "body"

    def _constrained(self, written: JsonObject, variant: Variant, place: _Place) -> JsonObject:
        """Add the keywords that the dialect has, and describe the rest."""
        values = allowed_values(variant.schema, variant.type)
        if variant.type == "null":
            return written
        kept = {"enum": values} if values and self._enum_fits(values, variant, place) else {}
        if variant.form in ("scalar", "list"):
            kept |= {
                keyword: value
                for keyword, value in variant.schema.items()
                if keyword != "enum" and self.dialect.keeps(keyword, value, variant.type)
            }
        written |= kept
        if notes := constraint_notes(variant, values, kept):
            add_note(written, notes)
        return written

    def _enum_fits(self, values: list[Json], variant: Variant, place: _Place) -> bool:
        dialect = self.dialect
        if variant.form != "scalar" or not dialect.keeps("enum", values, variant.type):
            return False
        size = sum(len(str(value)) for value in values)
        if (
            not dialect.enum_fits(values)
            or self.enum_values + len(values) > (dialect.max_enum_values or float("inf"))
            or self.characters + size > (dialect.max_characters or float("inf"))
        ):
            detail = f"its {len(values):,} values are past the enum limits, so are only described"
            self._lose("size", place, variant.schema, detail)
            return False
        self.enum_values += len(values)
        self.characters += size
        return True

    def _spend(self, schemas: int, characters: int) -> None:
        dialect = self.dialect
        self.schemas += schemas
        self.characters += characters
        if self.max_depth > 1 and (
            self.schemas
            > (dialect.max_properties // 5 if self.layout.is_cut else dialect.max_properties)
            or self.enum_values > (dialect.max_enum_values or self.enum_values)
            or self.characters > (dialect.max_characters or self.characters)
        ):
            raise _TooLarge

    def _option(self, variant: Variant, codec: Codec) -> Option:
        plain_type = "number" if variant.type == "integer" else variant.type
        written_type = _WRITTEN_TYPES.get(variant.form, plain_type)
        compiled = cache(lambda: validator(variant.schema, self.tool.defs))
        fields = variant.schema["properties"] if variant.form == "record" else {}
        targets = ((name, self.tool.defs.target(schema)) for name, schema in fields.items())
        has_rest = variant.form == "record" and map_values(variant.schema) is not None
        return Option(
            plain_type,
            written_type,
            codec,
            keys=frozenset([*fields, *[_REST] * has_rest]),
            required=frozenset(variant.schema.get("required", ()) if fields else ()),
            tags={
                name: [schema["const"]] if "const" in schema else schema["enum"]
                for name, schema in targets
                if "const" in schema or "enum" in schema
            },
            accepts=lambda value: compiled().is_valid(value),
        )

    def _lose(self, kind: LossKind, place: _Place, schema: JsonObject, detail: str) -> None:
        at = origin(self.tool.defs.target(schema)) or origin(self.tool.parameters)
        self.losses.append(Loss(kind, place.path, at, detail))


def _closed(properties: JsonObject, required: list[str]) -> JsonObject:
    schema = {"type": "object", "properties": properties, "required": required}
    return {**schema, "additionalProperties": False}


def _labelled(schema: JsonObject, label: str) -> JsonObject:
    if label and schema.get("type") != "null":
        schema["description"] = f"{label.rstrip()} {schema.get('description', '')}".rstrip()
    return schema


def _joined(part: _Part) -> JsonObject:
    """One schema for a list of branches, in the shortest form that all strict dialects read."""
    branches = part.branches or [{"type": "null"}]
    if len(branches) > 2:
        branches = list({compact(branch): branch for branch in branches}.values())
    real = [branch for branch in branches if branch.get("type") != "null"]
    if not real:
        return _labelled({"type": "null"}, "") | (
            {"description": part.description} if part.description else {}
        )
    if len(branches) == 1 and "$ref" not in real[0]:
        return _labelled(real[0], part.description)
    if len(real) == 1 and real[0].keys() <= {"type", "description"}:
        return _labelled({**real[0], "type": [real[0]["type"], "null"]}, part.description)
    if len(branches) == 1 and not part.description:
        return real[0]
    return _labelled({"anyOf": branches}, part.description)
