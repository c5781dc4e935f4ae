"""A faultless converter that shares no code with ours, in layouts that invite a wrong guess."""

import json
from urllib.parse import quote

import httpx
from jsonschema import Draft202012Validator

from tests.converters.samples import WORDS, operation
from tests.support import document, parameter, record


def pets():
    number = parameter("id", "integer", "path")
    search = operation(
        "listPets",
        parameter("pageSize", "integer"),
        parameter("tag", WORDS),
        parameter("filter", record(status="string"), style="deepObject", explode=True),
    )
    pet = record(["petName"], petName="string", home=record(zipCode="string", city="string"))
    return document(
        {
            "/pets": {
                "get": search,
                "post": operation("addPet", parameter("dryRun", "boolean"), body=pet),
            },
            "/pets/{id}": {"put": operation("putPet", number, body=record(["id"], id="string"))},
            "/pets/{id}/tags": {"put": operation("setTags", number, body=WORDS)},
        }
    )


def _group():
    return {"type": "object", "properties": {}, "required": [], "additionalProperties": False}


def _checked(schema, value):
    for error in Draft202012Validator(schema).iter_errors(value):
        raise ValueError(error.message)
    return int(value) if isinstance(value, float) else value


def _text(value):
    return value if isinstance(value, str) else json.dumps(value)


class HomeMade:
    """A subclass says where each argument stands, and in what form."""

    refusals = (ValueError,)

    def __init__(self, api):
        self.server = api.server
        self.operations = {
            each["operationId"]: (method, path, each)
            for path, item in api.spec["paths"].items()
            for method, each in item.items()
        }

    def keys(self, location, name):
        return (name,)

    def shown(self, schema):
        return schema

    def read(self, schema, value):
        return value

    def slots(self, name):
        described = self.operations[name][2]
        for each in described.get("parameters", ()):
            yield each["in"], each["name"], each["schema"], each.get("required")
        if body := described.get("requestBody"):
            yield "body", "body", body["content"]["application/json"]["schema"], True

    def schema(self, tool):
        top = _group()
        for location, name, schema, required in self.slots(tool):
            holder, keys = top, self.keys(location, name)
            for depth, key in enumerate(keys, 1):
                holder["required"] += [key] * bool(required and key not in holder["required"])
                inner = self.shown(schema) if depth == len(keys) else _group()
                holder = holder["properties"].setdefault(key, inner)
        return top

    def definitions(self):
        return [{"name": name, "input_schema": self.schema(name)} for name in self.operations]

    def call(self, tool, arguments):
        _checked(self.schema(tool), arguments)
        (method, path, _), query, body = self.operations[tool], [], None
        for location, name, schema, _ in self.slots(tool):
            value = arguments
            for key in self.keys(location, name):
                value = (value or {}).get(key)
            if value is None:
                continue
            value = _checked(schema, self.read(schema, value))
            if location == "body":
                body = value
            elif location == "path":
                path = path.replace(f"{{{name}}}", quote(_text(value), safe=""))
            elif isinstance(value, dict):
                query += [(f"{name}[{key}]", _text(item)) for key, item in value.items()]
            else:
                query += [(name, _text(v)) for v in (value if isinstance(value, list) else [value])]
        return httpx.Request(method, self.server + path, params=query, json=body)


class Wrapped(HomeMade):
    def keys(self, location, name):
        return "input", {"body": "data"}.get(name, name)


class WrappedTwice(HomeMade):
    def keys(self, location, name):
        return ("request", "body") if location == "body" else ("request", location, name)


class OddlyGrouped(HomeMade):
    def keys(self, location, name):
        return {"path": ("route", name), "query": ("search", name), "body": ("json",)}[location]


class Boxed(HomeMade):
    def keys(self, location, name):
        return ("body", "content") if location == "body" else (name,)


class AsText(HomeMade):
    """Each value but a list of words is JSON in a string."""

    def shown(self, schema):
        return schema if schema == WORDS else {"type": "string"}

    def read(self, schema, value):
        return value if schema == WORDS else json.loads(value)


class Delimited(HomeMade):
    def shown(self, schema):
        return {"type": "string"} if schema is self.tag else schema

    def read(self, schema, value):
        return value.split(",") if schema is self.tag else value

    @property
    def tag(self):
        return self.operations["listPets"][2]["parameters"][1]["schema"]


class Renaming(HomeMade):
    def shown(self, schema):
        return json.loads(json.dumps(schema).replace("petName", "title").replace("zipCode", "zip"))

    def read(self, schema, value):
        if not isinstance(value, dict):
            return value
        back = {"title": "petName", "zip": "zipCode"}
        return {back.get(key, key): self.read(schema, item) for key, item in value.items()}
