"""An operation's parameters and body together, as the arguments of a tool."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from pytest_toolspec.settings import ToolSettings
from pytest_toolspec.spec.locations import located, origin
from pytest_toolspec.spec.model import Operation
from pytest_toolspec.tools.body_arguments import body_signature
from pytest_toolspec.tools.naming import argument_names
from pytest_toolspec.tools.parameters import parameter_signature
from pytest_toolspec.tools.selection import tool_settings
from pytest_toolspec.tools.shaping import UNSHAPED, Place
from pytest_toolspec.tools.slots import Signature, Slot, Workshop


def signature_of(operation: Operation, own: ToolSettings, shop: Workshop) -> Signature:
    head, body = parameter_signature(operation, own, shop), body_signature(operation, own, shop)
    slots = _named(head.slots + body.slots)
    return Signature(slots, head.credentials + body.credentials, body.body)


def places_in(operations: Iterable[Operation], shop: Workshop) -> Iterator[Place]:
    """All that a setting may name in these operations."""
    for operation in operations:
        yield from (Place(each.location, each.name) for each in operation.parameters)
        if operation.body:
            schema = shop.cleaner.table.target(shop.schema(operation.body.schema, UNSHAPED))
            layout = tool_settings(shop.spec, operation, shop.settings).body or shop.settings.body
            yield Place("body", "body")
            yield from (Place("field", n, layout != "flat") for n in schema.get("properties", ()))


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
