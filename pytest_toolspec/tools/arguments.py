"""An operation's parameters and body as the arguments of a tool."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from pytest_toolspec.errors import SettingsError
from pytest_toolspec.settings import Settings, ToolSettings
from pytest_toolspec.spec.keywords import ANNOTATIONS
from pytest_toolspec.spec.locations import Location, Node, Schema, located, origin
from pytest_toolspec.spec.model import Body, Credential, Operation, Parameter
from pytest_toolspec.spec.reader import Spec
from pytest_toolspec.tools.bodies import offer_body
from pytest_toolspec.tools.cleaning import Cleaner
from pytest_toolspec.tools.credentials import classify
from pytest_toolspec.tools.model import Argument, BodyFormat
from pytest_toolspec.tools.naming import argument_names
from pytest_toolspec.tools.selection import misuse
from pytest_toolspec.tools.shaping import (
    UNSHAPED,
    Place,
    Shape,
    shape_of,
    shapes_arguments,
    written_shape,
)
from pytest_toolspec.values import JsonObject

_STRUCTURE = ANNOTATIONS | {"type", "properties", "additionalProperties"}


class Slot(NamedTuple):
    """An argument with its schema and the spec's examples for it."""

    argument: Argument
    schema: JsonObject
    examples: tuple[Node, ...] = ()


class Signature(NamedTuple):
    slots: list[Slot]
    body: BodyFormat | None
    credentials: list[Credential]


@dataclass
class ArgumentReader:
    spec: Spec
    settings: Settings
    cleaner: Cleaner

    def __post_init__(self) -> None:
        # Most parameters are shared components, and need cleaning only once.
        self._schemas: dict[Location, Schema] = {}

    def signature(self, operation: Operation, own: ToolSettings) -> Signature:
        shaped = shapes_arguments(self.settings, own)
        slots: list[Slot] = []
        credentials: list[Credential] = []
        for parameter in operation.parameters:
            shape = self._written_shape(parameter)
            if shaped:
                shape = shape_of(
                    Place(parameter.location, parameter.name), shape, self.settings, own
                )
            schema = self._parameter_schema(parameter, shape)
            if credential := self._credential(parameter, schema, shape, operation):
                credentials += [credential] if not _is_sent_by_scheme(credential, operation) else []
            else:
                slots.append(self._parameter_slot(parameter, schema, shape))
        body = self._add_body(operation, own, slots, credentials) if operation.body else None
        return Signature(_named(slots), body, credentials)

    def places(self, operations: Iterable[Operation]) -> Iterator[Place]:
        """All that a setting may name in these operations."""
        for operation in operations:
            yield from (Place(each.location, each.name) for each in operation.parameters)
            if operation.body:
                schema = self.cleaner.table.target(self.cleaner.clean(operation.body.schema))
                yield Place("body", "body")
                yield from (Place("field", name) for name in schema.get("properties", ()))

    def _written_shape(self, parameter: Parameter) -> Shape:
        try:
            return written_shape(parameter.extensions) if parameter.extensions else UNSHAPED
        except SettingsError as error:
            raise misuse(error.reason, self.spec, parameter.at) from None

    def _parameter_schema(self, parameter: Parameter, shape: Shape) -> Schema:
        if parameter.at not in self._schemas:
            self._schemas[parameter.at] = self.cleaner.clean(parameter.schema)
        schema = (
            self._override(shape, parameter.at) if shape.schema else self._schemas[parameter.at]
        )
        schema = self._described(schema, parameter.description)
        return (
            located({**schema, "deprecated": True}, schema.at) if parameter.deprecated else schema
        )

    def _override(self, shape: Shape, at: Location) -> Schema:
        return self.cleaner.clean(self.spec.translate(Node(shape.schema, at)))

    def _described(self, schema: Schema, description: str) -> Schema:
        if not description:
            return schema
        own = schema.get("description") or self.cleaner.table.target(schema).get("description", "")
        text = description if own.strip() in description else f"{description}\n\n{own}"
        return located({**schema, "description": own if description in own else text}, schema.at)

    def _credential(
        self, parameter: Parameter, schema: Schema, shape: Shape, operation: Operation
    ) -> Credential | None:
        location, name = parameter.location, parameter.name
        for scheme in (
            *(c for each in operation.security for c in each),
            *self.spec.schemes.values(),
        ):
            is_overruled = shape.credential is False and not _is_sent_by_scheme(scheme, operation)
            if _same_place(scheme, location, name) and not is_overruled:
                return scheme
        is_credential = shape.credential
        if is_credential is None and location != "path" and shape.fixed is None:
            target = self.cleaner.table.target(schema)
            is_credential = classify(name, target, schema.get("description", "")) == "credential"
        return Credential(key=name, location=location, name=name) if is_credential else None

    def _parameter_slot(self, parameter: Parameter, schema: Schema, shape: Shape) -> Slot:
        argument = Argument(
            name=shape.name or parameter.name,
            wire_name=parameter.name,
            location=parameter.location,
            required=parameter.required,
            style=parameter.style,
            explode=parameter.explode,
            allow_reserved=parameter.allow_reserved,
            multi_segment=parameter.multi_segment or shape.multi_segment,
            media_type=parameter.media_type,
        )
        is_hidden = shape.hide or (parameter.location in ("header", "cookie") and not shape.expose)
        if is_hidden or shape.fixed is not None:
            argument = self._withheld(argument, schema, shape, parameter.at)
        return Slot(argument, schema, parameter.examples)

    def _withheld(
        self, argument: Argument, schema: JsonObject, shape: Shape, at: Location
    ) -> Argument:
        if shape.fixed is not None:
            return replace(argument, supplier="fixed", value=shape.fixed)
        whole = {**self.cleaner.table.target(schema), **schema}
        only = whole["enum"][0] if len(whole.get("enum", ())) == 1 else whole.get("const")
        if argument.required and (value := whole.get("default", only)) is not None:
            return replace(argument, supplier="default", value=value)
        if argument.required and argument.location not in ("header", "cookie"):
            reason = f"{argument.wire_name!r} is required, so hiding it needs a value in 'fixed'"
            raise misuse(reason, self.spec, at)
        return replace(argument, supplier="caller")

    def _add_body(
        self,
        operation: Operation,
        own: ToolSettings,
        slots: list[Slot],
        credentials: list[Credential],
    ) -> BodyFormat:
        body, table = operation.bodies[0], self.cleaner.table
        shape = shape_of(Place("body", "body"), UNSHAPED, self.settings, own)
        cleaned = (
            self._override(shape, body.at) if shape.schema else self.cleaner.clean(body.schema)
        )
        body_format, schema = offer_body(body, cleaned, table)
        whole = Argument(
            name=shape.name or "body", wire_name="body", location="body", required=body.required
        )
        if shape.hide or shape.fixed is not None or _says_nothing(body, table.target(schema)):
            slots.append(Slot(self._withheld(whole, schema, shape, body.at), schema))
            return body_format
        fields = self._fields(operation, body, table.target(schema), own, credentials)
        offered = {s.argument.wire_name: s for s in fields if s.argument.supplier == "model"}
        declared = table.target(schema).get("properties", {})
        if any(
            name not in offered or offered[name].schema is not declared[name] for name in declared
        ):
            schema = _with_only(table.target(schema), offered)
        target = table.target(schema)
        is_map = (
            isinstance(target.get("additionalProperties"), dict) or "patternProperties" in target
        )
        if (own.body or self.settings.body) == "flat" and declared and not is_map:
            slots += [_required_if(slot, body.required) for slot in fields]
            together = {key: value for key, value in target.items() if key not in _STRUCTURE}
            return replace(body_format, flat=together)
        slots += [slot for slot in fields if slot.argument.supplier != "model"]
        slots.append(Slot(whole, self._described(schema, body.description), body.examples))
        return body_format

    def _fields(
        self,
        operation: Operation,
        body: Body,
        schema: JsonObject,
        own: ToolSettings,
        credentials: list[Credential],
    ) -> list[Slot]:
        shaped, slots = shapes_arguments(self.settings, own), []
        # In JSON, a field called `key` or `token` is far more often data than the caller's key.
        keys = {c.name: c.key for each in operation.security for c in each if not c.http_scheme}
        keys = {
            n: k for n, k in keys.items() if body.kind != "json" or classify(n, {}) == "credential"
        }
        for name, field in schema.get("properties", {}).items():
            shape = (
                shape_of(Place("field", name), UNSHAPED, self.settings, own) if shaped else UNSHAPED
            )
            if shape.credential or (name in keys and shape.credential is None):
                credentials.append(
                    Credential(key=keys.get(name, name), location="field", name=name)
                )
                continue
            required = name in schema.get("required", ())
            argument = Argument(
                name=shape.name or name, wire_name=name, location="field", required=required
            )
            if shape.schema is not None:
                field = self._described(
                    self._override(shape, body.at), field.get("description", "")
                )
            if shape.hide or shape.fixed is not None:
                argument = self._withheld(argument, field, shape, origin(field) or body.at)
            slots.append(Slot(argument, field))
        return slots


def _same_place(credential: Credential, location: str, name: str) -> bool:
    if location == "header":
        return credential.location == location and credential.name.lower() == name.lower()
    return (credential.location, credential.name) == (location, name)


def _is_sent_by_scheme(credential: Credential, operation: Operation) -> bool:
    return any(credential.key == other.key for each in operation.security for other in each)


def _says_nothing(body: Body, schema: JsonObject) -> bool:
    """An optional form that can have no field is the same as no body."""
    is_closed = schema.get("additionalProperties") is False and "patternProperties" not in schema
    return body.kind == "form" and not body.required and is_closed and not schema.get("properties")


def _with_only(schema: JsonObject, offered: dict[str, Slot]) -> Schema:
    narrowed = located(schema, origin(schema))
    narrowed["properties"] = {name: slot.schema for name, slot in offered.items()}
    withheld = schema["properties"].keys() - offered.keys()
    if required := [name for name in narrowed.pop("required", ()) if name not in withheld]:
        narrowed["required"] = required
    return narrowed


def _required_if(slot: Slot, body_required: bool) -> Slot:
    required = slot.argument.required and body_required
    return slot._replace(argument=replace(slot.argument, required=required))


def _named(slots: list[Slot]) -> list[Slot]:
    offered = [slot.argument for slot in slots if slot.argument.supplier == "model"]
    names = iter(argument_names([(argument.location, argument.name) for argument in offered]))
    named = []
    for argument, schema, examples in slots:
        if argument.supplier == "model" and (name := next(names)) != argument.name:
            if not argument.name.isascii():
                text = f"{argument.name}: {schema.get('description', '')}".rstrip(": ")
                schema = located({**schema, "description": text}, origin(schema))
            argument = replace(argument, name=name)
        named.append(Slot(argument, schema, examples))
    return named
