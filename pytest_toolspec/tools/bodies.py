"""A request body as the model writes it."""

from pytest_toolspec.schemas import branches_of, types_of
from pytest_toolspec.spec.locations import Schema, located, origin
from pytest_toolspec.spec.media import MULTIPART, essence
from pytest_toolspec.spec.model import Body
from pytest_toolspec.tools.cleaning import is_union
from pytest_toolspec.tools.model import BodyFormat
from pytest_toolspec.tools.table import SchemaTable
from pytest_toolspec.values import JsonObject

_CONCRETE = {
    "json": "application/json",
    "multipart": MULTIPART,
    "text": "text/plain",
    "binary": "application/octet-stream",
}
_BASE64 = "The file's content, in base64."


def offer_body(body: Body, schema: Schema, table: SchemaTable) -> tuple[BodyFormat, Schema]:
    """How the body is sent, and the schema of its argument. `schema` is the cleaned one."""
    media_type = _CONCRETE[body.kind] if "*" in essence(body.media_type) else body.media_type
    target = table.target(schema)
    files: list[str] = []
    if body.kind == "binary":
        schema = _as_base64({**target, **schema})
    elif body.kind == "text" and types_of(target) != ["string"]:
        text = f"The {essence(media_type)} document, as text. {_outline(target)}".strip()
        schema = located({"type": "string", "description": text}, body.at)
    elif body.kind in ("form", "multipart"):
        schema = _with_files(schema, table, files if body.kind == "multipart" else None)
    body_format = BodyFormat(
        media_type=media_type,
        kind=body.kind,
        required=body.required,
        encoding=body.encoding if body.kind in ("form", "multipart") else {},
        files=tuple(dict.fromkeys(files)),
    )
    return body_format, schema


def _outline(schema: JsonObject) -> str:
    names = list(schema.get("properties", ()))
    fields = f"Its fields: {', '.join(names)}." if names else ""
    return f"{schema.get('description', '')} {fields}".strip()


def _as_base64(schema: JsonObject) -> Schema:
    description = f"{schema.get('description', '')} {_BASE64}".strip()
    kind = ["string", "null"] if "null" in types_of(schema) else "string"
    keywords = {"type": kind, "contentEncoding": "base64", "description": description}
    return located(keywords, origin(schema))


def _with_files(
    schema: JsonObject, table: SchemaTable, files: list[str] | None, hops: int = 4
) -> Schema:
    """Fields make an object. In multipart, each that holds a file becomes base64 text."""
    whole = table.resolved(schema)
    if is_union(whole) and hops:
        keyword = "oneOf" if "oneOf" in whole else "anyOf"
        whole[keyword] = [_with_files(branch, table, files, hops - 1) for branch in whole[keyword]]
    elif "type" not in whole and not is_union(whole):
        whole["type"] = "object"
    elif files is not None and "properties" in whole:
        whole["properties"] = dict(whole["properties"])
        for name, field in whole["properties"].items():
            if (encoded := _file_field(field, table)) is not None:
                whole["properties"][name] = encoded
                files.append(name)
    return whole


def _file_field(schema: JsonObject, table: SchemaTable, hops: int = 3) -> Schema | None:
    field = located(table.resolved(schema), origin(schema))
    is_raw = "contentMediaType" in field and "contentEncoding" not in field
    is_binary = "binary" in (field.get("format"), field.get("contentEncoding"))
    if (is_binary or is_raw) and "array" not in types_of(field):
        return _as_base64(field)
    if "items" in field and hops and (items := _file_field(field["items"], table, hops - 1)):
        return located({**field, "items": items}, field.at)
    if is_union(field) and hops:
        branches = [(b, _file_field(b, table, hops - 1)) for b in branches_of(field)]
        # Beside a file, plain text could not be told from base64.
        if all(encoded or branch.get("type") == "null" for branch, encoded in branches):
            field.pop("oneOf", None)
            return located({**field, "anyOf": [e or b for b, e in branches]}, field.at)
    return None
