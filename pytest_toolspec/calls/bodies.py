"""Request bodies as bytes."""

import base64
import hashlib
import re
from collections.abc import Iterator
from typing import NamedTuple

from pytest_toolspec.calls import styles
from pytest_toolspec.calls.pruning import Keys, Pruner
from pytest_toolspec.calls.styles import Unwritable
from pytest_toolspec.errors import Fault
from pytest_toolspec.spec.media import is_json
from pytest_toolspec.spec.model import Encoding
from pytest_toolspec.tools.model import BodyFormat
from pytest_toolspec.values import Json, JsonObject, brief, compact, path_text

_UNSAID = Encoding()


class Content(NamedTuple):
    media_type: str
    data: bytes


class _Part(NamedTuple):
    name: str
    data: bytes
    media_type: str | None = None
    is_file: bool = False


def write_body(
    body: BodyFormat, value: Json, schema: JsonObject, keys: Keys, pruner: Pruner
) -> Content:
    """Faults in single fields go to the pruner's list. Raises Unwritable for the whole."""
    if body.kind == "json":
        return Content(body.media_type, compact(value).encode())
    if body.kind == "text":
        return _text(body.media_type, styles.scalar_text(value))
    if body.kind == "binary":
        return Content(body.media_type, _from_base64(value))
    if not isinstance(value, dict):
        raise Unwritable(f"expected an object of form fields, got {brief(value)}")
    pairs: styles.Pairs = []
    parts: list[_Part] = []
    for name, given in value.items():
        encoding = body.encoding.get(name, _UNSAID)
        member = pruner.member(schema, value, keys, name)
        as_json = given is not None and _is_written_as_json(body, encoding, given)
        try:
            if (
                item := given if as_json else _pruned(body, encoding, given, member, pruner)
            ) is None:
                continue
            if body.kind == "multipart":
                parts += _parts(name, item, encoding, name in body.files, as_json)
            else:
                written = _form_pairs(name, item, encoding, as_json)
                if any(key != name for key, _ in written):
                    require_own_names(written, name, value.keys() | _declared(schema, pruner))
                pairs += written
        except Unwritable as error:
            pruner.faults.append(Fault(path_text(member[1]), str(error)))
    if body.kind == "multipart":
        return _multipart(body.media_type, parts)
    return Content(body.media_type, styles.query_text(pairs).encode())


def require_own_names(pairs: styles.Pairs, own: str, others: set[str]) -> None:
    """The keys of an exploded object must not pass for something else in the request."""
    foreign = [name for name, _ in pairs if name != own]
    taken = {name.casefold() for name in others - {own}} if foreign else ()
    for name in foreign:
        is_bracketed = name.startswith(f"{own}[")
        if name.casefold() in taken or (
            not is_bracketed and name.partition("[")[0].casefold() in taken
        ):
            raise Unwritable(f"the key {brief(name)} is the name of another parameter; remove it")


def _declared(schema: JsonObject, pruner: Pruner) -> set[str]:
    tool = pruner.tool
    withheld = [a.wire_name for a in tool.arguments if a.location == "field"]
    secrets = [credential.name for credential in tool.credentials]
    return {*tool.defs.target(schema).get("properties", ()), *withheld, *secrets}


def _is_styled(encoding: Encoding) -> bool:
    """With any of these, the Specification says to ignore `contentType`."""
    return bool(encoding.style or encoding.explode is not None or encoding.allow_reserved)


def _is_written_as_json(body: BodyFormat, encoding: Encoding, value: Json) -> bool:
    if _is_styled(encoding):
        return False
    stated = is_json(_first_type(encoding) or "")
    if body.kind == "form":
        return stated
    is_listed = isinstance(value, list) and any(isinstance(item, dict) for item in value)
    return isinstance(value, dict) or (stated and not is_listed)


def _pruned(
    body: BodyFormat,
    encoding: Encoding,
    value: Json,
    member: tuple[JsonObject, Keys, bool],
    pruner: Pruner,
) -> Json:
    if body.kind == "multipart" and not _is_styled(encoding) and styles.is_nested(value):
        # Each item is a JSON part, so whatever it holds arrives.
        return value
    return pruner.pruned(value, *member)


def _form_pairs(name: str, value: Json, encoding: Encoding, as_json: bool) -> styles.Pairs:
    if as_json:
        return [(name, styles.escape(compact(value)))]
    encode = styles.escape_keeping_reserved if encoding.allow_reserved else styles.escape
    return _styled(name, value, encoding, encode)


def _styled(name: str, value: Json, encoding: Encoding, encode: styles.Escape) -> styles.Pairs:
    bracketed = isinstance(value, dict) and not _is_styled(encoding)
    style = encoding.style or ("deepObject" if bracketed else "form")
    explode = style == "form" if encoding.explode is None else encoding.explode
    return styles.form_pairs(name, value, style, explode, encode)


def _parts(
    name: str, value: Json, encoding: Encoding, is_file: bool, as_json: bool
) -> Iterator[_Part]:
    stated = _first_type(encoding)
    if _is_styled(encoding) and not is_file:
        yield from (_Part(key, text.encode()) for key, text in _styled(name, value, encoding, str))
        return
    for item in value if isinstance(value, list) and (is_file or not as_json) else [value]:
        if is_file and not isinstance(item, dict):
            yield _Part(name, _from_base64(item), stated or "application/octet-stream", True)
        elif as_json or isinstance(item, dict | list) or item is None:
            media_type = stated if stated and is_json(stated) else "application/json"
            yield _Part(name, compact(item).encode(), media_type)
        else:
            yield _Part(name, styles.scalar_text(item).encode(), stated)


def _first_type(encoding: Encoding) -> str | None:
    listed = (name.strip() for name in (encoding.content_type or "").split(","))
    return next((n for n in listed if n and "*" not in n and styles.is_header_safe(n)), None)


def _multipart(media_type: str, parts: list[_Part]) -> Content:
    # A digest of the parts cannot occur in them, and keeps requests the same from run to run.
    boundary = hashlib.sha256(b"".join(p.name.encode() + p.data for p in parts)).hexdigest()[:32]
    data = bytearray()
    for part in parts:
        name = re.sub(r'["\r\n]', lambda match: f"%{ord(match[0]):02X}", part.name)
        name = name.replace("\\", "\\\\")
        head = f'--{boundary}\r\nContent-Disposition: form-data; name="{name}"'
        head += f'; filename="{name}"' if part.is_file else ""
        head += f"\r\nContent-Type: {part.media_type}" if part.media_type else ""
        data += head.encode() + b"\r\n\r\n" + part.data + b"\r\n"
    data += f"--{boundary}--\r\n".encode()
    return Content(f"{media_type.partition(';')[0]}; boundary={boundary}", bytes(data))


def _text(media_type: str, text: str) -> Content:
    charset = re.search(r'(?i)charset="?([\w-]+)', media_type)
    try:
        return Content(media_type, text.encode(charset[1] if charset else "utf-8"))
    except (LookupError, UnicodeError):
        raise Unwritable(
            f"the text cannot be written in the character set of {media_type}"
        ) from None


def _from_base64(value: Json) -> bytes:
    try:
        return base64.b64decode("".join(value.split()), validate=True)
    except (ValueError, AttributeError):
        raise Unwritable(f"expected the content itself in base64, got {brief(value, 40)}") from None
