"""An operation's body as one argument, or as one for each field."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from pytest_toolspec.schemas import types_of
from pytest_toolspec.settings import ToolSettings
from pytest_toolspec.spec.keywords import ANNOTATIONS
from pytest_toolspec.spec.locations import Schema, located, origin
from pytest_toolspec.spec.model import Body, Credential, Operation
from pytest_toolspec.tools.bodies import offer_body
from pytest_toolspec.tools.credentials import classify
from pytest_toolspec.tools.model import Argument
from pytest_toolspec.tools.selection import misuse
from pytest_toolspec.tools.shaping import UNSHAPED, Place, shape_of, shapes_arguments
from pytest_toolspec.tools.slots import Signature, Slot, Workshop
from pytest_toolspec.tools.table import SchemaTable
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
    if shape.hide or shape.fixed is not None or _says_nothing(body, table.target(schema)):
        unseen = Slot(shop.withheld(whole, schema, shape, body.at), schema)
        return Signature([unseen], [], body_format)

    forms = forms_of(schema, table)
    fields, credentials, _ = _fields(operation, body, forms, own, shop)
    unseen_fields = [slot for slot in fields if slot.argument.supplier != "model"]
    set_names = [s.argument.wire_name for s in unseen_fields if s.argument.supplier != "caller"]
    # A field with a set value is always sent, and with it the body.
    is_sent = body.required or bool(set_names)
    body_format = replace(body_format, required=is_sent)
    declared = any(form.get("properties") for form in forms)
    if credentials or unseen_fields or any(slot.is_retyped for slot in fields):
        supplied = {*set_names, *(credential.name for credential in credentials)}
        forms = [_as_offered(form, fields, supplied) for form in forms]
        notes = {key: value for key, value in table.resolved(schema).items() if key in ANNOTATIONS}
        # With a field gone, the forms may no longer exclude each other.
        schema = located(
            notes | (forms[0] if len(forms) == 1 else {"anyOf": forms}), origin(schema)
        )

    is_record = declared and len(forms) == 1 and not _is_map(forms[0])
    # With no field left to write, a nested body would be an argument that can only be `{}`.
    if is_record and ((own.body or shop.settings.body) == "flat" or not forms[0]["properties"]):
        together = {key: value for key, value in forms[0].items() if key not in _STRUCTURE}
        slots = fields if is_sent else [_optional(slot) for slot in fields]
        return Signature(slots, credentials, replace(body_format, flat=together))
    if set_names and not body.required:
        whole = replace(whole, required=all(form.get("required") for form in forms))
    offered = Slot(whole, shop.described(schema, body.description), body.examples)
    return Signature([*unseen_fields, offered], credentials, body_format)


def forms_of(schema: JsonObject, table: SchemaTable) -> list[JsonObject]:
    """What a body can be, other than null: the alternatives of a union, or else its one schema."""
    return [form for form in table.alternatives(schema) if types_of(form) != ["null"]]


def _fields(
    operation: Operation, body: Body, forms: list[JsonObject], own: ToolSettings, shop: Workshop
) -> Signature:
    # In JSON, a field called `key` or `token` is far more often data than the caller's key.
    keys = {
        scheme.name: scheme.key
        for group in operation.security
        for scheme in group
        if not scheme.http_scheme
        and (body.kind != "json" or classify(scheme.name, {}) == "credential")
    }
    is_shaped = shapes_arguments(shop.settings, own)
    if not (keys or is_shaped or (own.body or shop.settings.body) == "flat"):
        return Signature([], [])
    declared = {name: field for form in forms for name, field in form.get("properties", {}).items()}
    required = {name for form in forms for name in form.get("required", ())}
    slots, credentials = [], []
    for name, field in declared.items():
        place, at = Place("field", name), origin(field) or body.at
        shape = shape_of(place, UNSHAPED, shop.settings, own) if is_shaped else UNSHAPED
        is_common = all(name in form.get("properties", ()) for form in forms)
        is_set = shape.credential or shape.fixed is not None or (shape.hide and name in required)
        if is_set and not is_common:
            reason = f"{name!r} cannot always be sent: only some forms of the body have it"
            raise misuse(f"{operation.label}: {reason}", shop.spec, at)
        if shape.credential or (name in keys and is_common and shape.credential is None):
            credentials.append(Credential(key=keys.get(name, name), location="field", name=name))
            continue
        argument = Argument(
            name=shape.name or name, wire_name=name, location="field", required=name in required
        )
        if shape.schema is not None:
            field = shop.described(shop.override(shape, body.at), field.get("description", ""))
        if shape.hide or shape.fixed is not None:
            argument = shop.withheld(argument, field, shape, at)
        slots.append(Slot(argument, field, is_retyped=shape.schema is not None))
    return Signature(slots, credentials)


def _is_map(schema: JsonObject) -> bool:
    return isinstance(schema.get("additionalProperties"), dict) or "patternProperties" in schema


def _says_nothing(body: Body, schema: JsonObject) -> bool:
    """An optional form that can have no field is the same as no body."""
    is_closed = schema.get("additionalProperties") is False and "patternProperties" not in schema
    return body.kind == "form" and not body.required and is_closed and not schema.get("properties")


def _as_offered(form: JsonObject, fields: Iterable[Slot], supplied: Collection[str]) -> Schema:
    """What is left for the model to write. It need not meet a demand that `supplied` meets."""
    left = located(form, origin(form))
    if "properties" not in form:
        return left
    left["properties"] = {
        name: schema if is_retyped else form["properties"][name]
        for argument, schema, _, is_retyped in fields
        if argument.supplier == "model" and (name := argument.wire_name) in form["properties"]
    }
    if required := [name for name in left.pop("required", ()) if name not in supplied]:
        left["required"] = required
    for keyword in {"anyOf", "oneOf"} & left.keys():
        needs = [[n for n in b["required"] if n not in supplied] for b in left.pop(keyword)]
        if all(needs):
            left[keyword] = [{"required": names} for names in needs]
    for keyword in {"minProperties", "maxProperties"} & left.keys():
        left[keyword] = max(0, left[keyword] - len(supplied))
    return left


def _optional(slot: Slot) -> Slot:
    return slot._replace(argument=replace(slot.argument, required=False))
