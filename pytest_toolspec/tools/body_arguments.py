"""An operation's body as one argument, or as one for each field."""

from dataclasses import replace

from pytest_toolspec.settings import ToolSettings
from pytest_toolspec.spec.keywords import ANNOTATIONS
from pytest_toolspec.spec.locations import Schema, located, origin
from pytest_toolspec.spec.model import Body, Credential, Operation
from pytest_toolspec.tools.bodies import offer_body
from pytest_toolspec.tools.credentials import classify
from pytest_toolspec.tools.model import Argument
from pytest_toolspec.tools.shaping import UNSHAPED, Place, shape_of, shapes_arguments
from pytest_toolspec.tools.slots import Signature, Slot, Workshop
from pytest_toolspec.values import JsonObject

_STRUCTURE = ANNOTATIONS | {"type", "properties", "additionalProperties"}


def body_signature(operation: Operation, own: ToolSettings, shop: Workshop) -> Signature:
    if (body := operation.body) is None:
        return Signature([], [])
    table = shop.cleaner.table
    shape = shape_of(Place("body", "body"), UNSHAPED, shop.settings, own)
    body_format, schema = offer_body(body, shop.schema(body.schema, shape), table)
    whole = Argument(
        name=shape.name or "body", wire_name="body", location="body", required=body.required
    )
    target = table.target(schema)
    if shape.hide or shape.fixed is not None or _says_nothing(body, target):
        unseen = Slot(shop.withheld(whole, schema, shape, body.at), schema)
        return Signature([unseen], [], body_format)

    fields, credentials, _ = _fields(operation, body, target, own, shop)
    offered = {s.argument.wire_name: s.schema for s in fields if s.argument.supplier == "model"}
    declared = target.get("properties", {})
    if any(offered.get(name) is not field for name, field in declared.items()):
        schema = target = _with_only(target, offered)
    is_map = isinstance(target.get("additionalProperties"), dict) or "patternProperties" in target
    if (own.body or shop.settings.body) == "flat" and declared and not is_map:
        together = {key: value for key, value in target.items() if key not in _STRUCTURE}
        slots = fields if body.required else [_optional(slot) for slot in fields]
        return Signature(slots, credentials, replace(body_format, flat=together))
    slots = [slot for slot in fields if slot.argument.supplier != "model"]
    slots.append(Slot(whole, shop.described(schema, body.description), body.examples))
    return Signature(slots, credentials, body_format)


def _fields(
    operation: Operation, body: Body, schema: JsonObject, own: ToolSettings, shop: Workshop
) -> Signature:
    # In JSON, a field called `key` or `token` is far more often data than the caller's key.
    keys = {
        scheme.name: scheme.key
        for group in operation.security
        for scheme in group
        if not scheme.http_scheme
        and (body.kind != "json" or classify(scheme.name, {}) == "credential")
    }
    is_shaped, required = shapes_arguments(shop.settings, own), set(schema.get("required", ()))
    slots, credentials = [], []
    for name, field in schema.get("properties", {}).items():
        place = Place("field", name)
        shape = shape_of(place, UNSHAPED, shop.settings, own) if is_shaped else UNSHAPED
        if shape.credential or (name in keys and shape.credential is None):
            credentials.append(Credential(key=keys.get(name, name), location="field", name=name))
            continue
        argument = Argument(
            name=shape.name or name, wire_name=name, location="field", required=name in required
        )
        if shape.schema is not None:
            field = shop.described(shop.override(shape, body.at), field.get("description", ""))
        if shape.hide or shape.fixed is not None:
            argument = shop.withheld(argument, field, shape, origin(field) or body.at)
        slots.append(Slot(argument, field))
    return Signature(slots, credentials)


def _says_nothing(body: Body, schema: JsonObject) -> bool:
    """An optional form that can have no field is the same as no body."""
    is_closed = schema.get("additionalProperties") is False and "patternProperties" not in schema
    return body.kind == "form" and not body.required and is_closed and not schema.get("properties")


def _with_only(schema: JsonObject, offered: JsonObject) -> Schema:
    narrowed = located({**schema, "properties": offered}, origin(schema))
    withheld = schema["properties"].keys() - offered.keys()
    if required := [name for name in narrowed.pop("required", ()) if name not in withheld]:
        narrowed["required"] = required
    return narrowed


def _optional(slot: Slot) -> Slot:
    return slot._replace(argument=replace(slot.argument, required=False))
