"""Media types: what kind of body each is, and which is preferred."""

from collections.abc import Iterable

from pytest_toolspec.schemas import Defs, branches_of, ref_name, types_of
from pytest_toolspec.spec.model import Body, BodyKind
from pytest_toolspec.values import JsonObject

FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"

_PREFERENCE = ("json", "form", "multipart", "text", "binary")
_TEXT_SUBTYPES = frozenset(
    {"xml", "yaml", "x-yaml", "graphql", "sql", "javascript", "jwt", "sdp", "csv"}
    | {"x-ndjson", "ndjson", "jsonl", "json-seq", "jsonlines", "x-jsonlines"}
)


def essence(media_type: str) -> str:
    """`application/json` for `Application/JSON; charset=utf-8`."""
    return media_type.partition(";")[0].strip().lower()


def is_json(media_type: str) -> bool:
    subtype = essence(media_type).rpartition("/")[2]
    return subtype in ("json", "x-json") or subtype.endswith("+json") or "amz-json" in subtype


def body_kind(media_type: str, schema: JsonObject, defs: Defs) -> BodyKind:
    family, _, subtype = essence(media_type).partition("/")
    if is_json(media_type):
        return "json"
    if essence(media_type) == FORM:
        return "form" if _content(schema, defs) in ("object", "any") else "text"
    if family == "multipart":
        return "multipart" if _content(schema, defs) in ("object", "any") else "binary"
    content = _content(schema, defs)
    if subtype == "*" and family in ("*", "application"):
        return "binary" if content in ("binary", "any") else "text" if content == "text" else "json"
    if family == "text" or subtype.rpartition("+")[2] in _TEXT_SUBTYPES:
        return "binary" if content == "binary" and family != "text" else "text"
    return "binary"


def by_preference(bodies: Iterable[Body]) -> tuple[Body, ...]:
    def rank(body: Body) -> tuple[int, bool, bool, str]:
        name = essence(body.media_type)
        # Ties go by name, so that reordering a spec never changes a request.
        return _PREFERENCE.index(body.kind), "*" in name, name != "application/json", name

    return tuple(sorted(bodies, key=rank))


def _content(schema: JsonObject, defs: Defs, hops: int = 8) -> str:
    """What a schema describes: `object`, `text`, `binary`, `other` or `any`."""
    types = types_of(schema)
    if schema.get("format") == "binary":
        return "binary"
    if "object" in types or "properties" in schema or "additionalProperties" in schema:
        return "object"
    if types and types != ["null"]:
        return "text" if "string" in types else "other"
    parts = [*schema.get("allOf", ()), *branches_of(schema)][:4]
    parts += [defs[ref_name(schema)]] if "$ref" in schema else []
    found = (_content(part, defs, hops - 1) for part in parts if hops)
    return next((content for content in found if content != "any"), "any")
