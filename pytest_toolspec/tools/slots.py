"""What parameters and body fields have in common on their way to being arguments."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import jsonschema_rs

from pytest_toolspec.settings import Settings
from pytest_toolspec.spec.locations import Location, Node, Schema, located
from pytest_toolspec.spec.model import Credential
from pytest_toolspec.spec.reader import Spec
from pytest_toolspec.tools.cleaning import Cleaner
from pytest_toolspec.tools.model import Argument, BodyFormat
from pytest_toolspec.tools.selection import misuse
from pytest_toolspec.tools.shaping import Shape
from pytest_toolspec.values import JsonObject, path_text

_DRAFT = "https://json-schema.org/draft/2020-12/schema"


class Slot(NamedTuple):
    """An argument with its schema and the spec's examples for it."""

    argument: Argument
    schema: JsonObject
    examples: tuple[Node, ...] = ()
    is_retyped: bool = False
    """Whether a setting replaced the schema of this body field."""


class Signature(NamedTuple):
    slots: list[Slot]
    credentials: list[Credential]
    body: BodyFormat | None = None


@dataclass(frozen=True)
class Workshop:
    """What the tools of one spec are made with."""

    spec: Spec
    settings: Settings
    cleaner: Cleaner
    _cleaned: dict[int, Schema] = field(default_factory=dict)

    def schema(self, written: Schema, shape: Shape) -> Schema:
        """The cleaned schema of a parameter or body, or the one that replaces it."""
        if shape.schema is not None:
            return self.override(shape, written.at or self.spec.root.at)
        # Most parameters are shared components, and need cleaning only once.
        if id(written) not in self._cleaned:
            self._cleaned[id(written)] = self.cleaner.clean(written)
        return self._cleaned[id(written)]

    def override(self, shape: Shape, at: Location) -> Schema:
        # A spec's slips are passed over, but one in a correction would quietly undo it.
        try:
            jsonschema_rs.meta.validate({**shape.schema, "$schema": _DRAFT})
        except jsonschema_rs.ValidationError as error:
            place = path_text(error.instance_path)
            reason = f"the schema that replaces this one is no JSON Schema: its {place!r} is wrong"
            raise misuse(reason, self.spec, at) from None
        return self.cleaner.clean(self.spec.translate(Node(shape.schema, at)))

    def described(self, schema: Schema, description: str) -> Schema:
        if not description:
            return schema
        own = schema.get("description") or self.cleaner.table.target(schema).get("description", "")
        text = description if own.strip() in description else f"{description}\n\n{own}"
        return located({**schema, "description": own if description in own else text}, schema.at)

    def withheld(
        self, argument: Argument, schema: JsonObject, shape: Shape, at: Location
    ) -> Argument:
        """The argument with a supplier other than the model."""
        if shape.fixed is not None:
            return replace(argument, supplier="fixed", value=shape.fixed)
        whole = self.cleaner.table.resolved(schema)
        only = whole["enum"][0] if len(whole.get("enum", ())) == 1 else whole.get("const")
        if argument.required and (value := whole.get("default", only)) is not None:
            return replace(argument, supplier="default", value=value)
        if argument.required and argument.location not in ("header", "cookie"):
            reason = f"{argument.wire_name!r} is required, so hiding it needs a value in 'fixed'"
            raise misuse(reason, self.spec, at)
        return replace(argument, supplier="caller")
