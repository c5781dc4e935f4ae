"""A small spec with an old fault in it, and ways to edit it."""

import json

from tests.support import document, parameter, record, ref

PET = "components schemas Pet"
LIST = "paths /pets get"
CREATE = "paths /pets post"
READ = "paths /pets/{id} get"
REMOVE = "paths /pets/{id} delete"


def shop():
    """`listPets` has an example that its schema refuses."""
    body = {"required": True, "content": {"application/json": {"schema": ref("Pet")}}}
    listing = [
        parameter("limit", {"type": "integer", "minimum": 1, "maximum": 100}, example=500),
        parameter("status", {"type": "string", "enum": ["free", "held", "sold"]}),
        parameter("tags", {"type": "array", "items": {"type": "string"}}),
    ]
    paths = {
        "/pets": {
            "get": {"operationId": "listPets", "summary": "List pets", "parameters": listing},
            "post": {"operationId": "createPet", "summary": "Add a pet", "requestBody": body},
        },
        "/pets/{id}": {
            "parameters": [parameter("id", "string", "path")],
            "get": {"operationId": "getPet", "summary": "Read a pet"},
            "delete": {
                "operationId": "deletePet",
                "summary": "Remove a pet",
                "security": [{"OAuth": ["write"]}],
            },
        },
    }
    schemas = {
        "Pet": record(
            ["name"],
            name={"type": "string", "maxLength": 100, "description": "What it answers to"},
            weight="number",
            note={"type": "string", "nullable": True},
            owner=record(address=record(zip={"type": "string", "pattern": "^[0-9]{4,5}$"})),
            visits={"type": "array", "items": record(["on"], on="string", vet="string")},
            labels={"type": "object", "additionalProperties": {"type": "string"}},
            payment={"oneOf": [ref("Card"), ref("Cash")]},
            parent=ref("Pet"),
        ),
        "Card": record(["number"], number="string"),
        "Cash": record(["coins"], coins="integer"),
    }
    flow = {"tokenUrl": "https://id.example.test", "scopes": {"write": "", "admin": ""}}
    schemes = {
        "Key": {"type": "apiKey", "in": "header", "name": "X-Key"},
        "OAuth": {"type": "oauth2", "flows": {"clientCredentials": flow}},
    }
    components = {"schemas": schemas, "securitySchemes": schemes}
    return json.loads(json.dumps(document(paths, security=[{"Key": []}], components=components)))


def at(spec, place):
    """What stands under these keys, which spaces separate."""
    for key in place.split():
        spec = spec[int(key) if isinstance(spec, list) else key]
    return spec


def put(place, **fields):
    return lambda spec: at(spec, place).update(fields)


def drop(place, key):
    return lambda spec: at(spec, place).pop(key)


def append(place, item):
    return lambda spec: at(spec, place).append(item)


def rekey(place, old, new):
    return lambda spec: at(spec, place).update({new: at(spec, place).pop(old)})


def extract(place, key, name):
    """Move a schema to the components."""

    def edit(spec):
        spec["components"]["schemas"][name] = at(spec, place)[key]
        at(spec, place)[key] = ref(name)

    return edit


def edited(*edits):
    spec = shop()
    for edit in edits:
        edit(spec)
    return spec


def reordered(value, key=""):
    """With every object, and every list whose order means nothing, reversed."""
    if isinstance(value, dict):
        return {name: reordered(item, name) for name, item in reversed(value.items())}
    if isinstance(value, list):
        items = [reordered(item) for item in value]
        return items[::-1] if key in ("parameters", "required", "enum", "oneOf") else items
    return value
