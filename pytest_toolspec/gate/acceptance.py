"""Which values the cleaned schemas of one toolset take."""

from collections.abc import Iterator

from pytest_toolspec.schemas import ENFORCED_FORMATS, Validator, branches_of, matches, validator
from pytest_toolspec.spec.keywords import ANNOTATIONS
from pytest_toolspec.tools.cleaning import is_union
from pytest_toolspec.tools.model import READ_ONLY
from pytest_toolspec.tools.table import SchemaTable
from pytest_toolspec.values import Json, JsonObject

ANYTHING: JsonObject = {}
NOTHING: JsonObject = {"not": {}}

_ON_MEMBERS = {"properties", "patternProperties", "additionalProperties", "items", "prefixItems"}
_NOT_OWN = ANNOTATIONS | _ON_MEMBERS | {READ_ONLY}
# With one of these, an object may declare further properties elsewhere.
_DECLARING = ("additionalProperties", "allOf", "if", "dependentSchemas")


class Acceptance:
    """Follows the value, not the schema, so that the size of the table costs nothing."""

    def __init__(self, table: SchemaTable) -> None:
        self.table = table
        # Each entry holds on to the schema too, so that its id is not reused.
        self._validators: dict[int, tuple[JsonObject, Validator]] = {}

    def accepts(self, schema: JsonObject, value: Json, *, as_offered: bool = False) -> bool:
        """`as_offered` takes only the properties that a model is told of, as strict targets do."""
        schema = self.table.target(schema)
        if is_union(schema):
            branches = map(self.table.target, branches_of(schema))
            fitting = [b for b in branches if self.accepts(b, value, as_offered=as_offered)]
            needs = {frozenset(branch.get("required", ())) for branch in fitting}
            return len(needs) == 1 if "oneOf" in schema else bool(fitting)
        if schema is NOTHING or not self._validator(schema).is_valid(value):
            return False
        members = _members(schema, value, as_offered)
        return all(self.accepts(child, item, as_offered=as_offered) for child, item in members)

    def broken_keywords(self, schema: JsonObject, value: Json) -> list[str]:
        """The keywords of a plain schema that refuse a value, those on its members aside."""
        errors = self._validator(schema).iter_errors(value)
        return list(dict.fromkeys(str([*error.evaluation_path, "not"][0]) for error in errors))

    def alternatives(self, schema: JsonObject) -> list[JsonObject]:
        """The plain schemas that a schema chooses from."""
        found: dict[int, JsonObject] = {}
        pending = [schema]
        while pending:
            if id(schema := self.table.target(pending.pop())) not in found:
                found[id(schema)] = schema
                pending += reversed(branches_of(schema)) if is_union(schema) else ()
        return [schema for schema in found.values() if not is_union(schema)]

    def _validator(self, schema: JsonObject) -> Validator:
        if id(schema) not in self._validators:
            compiled = validator(own_keywords(schema), self.table, formats=True)
            self._validators[id(schema)] = schema, compiled
        return self._validators[id(schema)][1]


def own_keywords(schema: JsonObject) -> JsonObject:
    """What a plain schema demands of a value itself, as against its members."""
    own = {keyword: value for keyword, value in schema.items() if keyword not in _NOT_OWN}
    if own.get("format") not in ENFORCED_FORMATS or "enum" in own or "const" in own:
        own.pop("format", None)
    return own


def member(schema: JsonObject, key: str | int, *, as_offered: bool = False) -> JsonObject:
    """The schema of one property, or of the item at an index."""
    if isinstance(key, int):
        prefix = schema.get("prefixItems", ())
        found = prefix[key] if key < len(prefix) else schema.get("items", True)
    elif (found := schema.get("properties", {}).get(key)) is None:
        is_closed = as_offered and "properties" in schema and schema.keys().isdisjoint(_DECLARING)
        found = next(_by_pattern(schema, key), schema.get("additionalProperties", not is_closed))
    return found if isinstance(found, dict) else ANYTHING if found else NOTHING


def _by_pattern(schema: JsonObject, name: str) -> Iterator[JsonObject]:
    patterns = schema.get("patternProperties", {})
    return (child for pattern, child in patterns.items() if matches(pattern, name))


def _members(
    schema: JsonObject, value: Json, as_offered: bool
) -> Iterator[tuple[JsonObject, Json]]:
    if isinstance(value, dict):
        for name, item in value.items():
            yield member(schema, name, as_offered=as_offered), item
            yield from ((child, item) for child in _by_pattern(schema, name))
    elif isinstance(value, list):
        # A long list is most often one item repeated.
        start = len(schema.get("prefixItems", ()))
        distinct = {id(item): item for item in value[start:]}.values()
        yield from ((member(schema, i), item) for i, item in enumerate([*value[:start], *distinct]))
