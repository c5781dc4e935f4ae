"""Helpers for JSON values, and for quoting them in messages."""

import difflib
import json
import re
from collections.abc import Iterable
from typing import Any, TypeAlias

Json: TypeAlias = Any
JsonObject: TypeAlias = dict[str, Any]

_TYPE_NAMES = {
    type(None): "null",
    bool: "boolean",
    int: "integer",
    float: "number",
    str: "string",
    list: "array",
}


def json_type(value: Json) -> str:
    """The JSON Schema name of a value's type. `3.0` is a number here."""
    return _TYPE_NAMES.get(type(value)) or ("number" if isinstance(value, float) else "object")


def same_json(left: Json, right: Json) -> bool:
    """Equality as JSON Schema has it: `1` equals `1.0`, but not `true`."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(same_json(v, right[k]) for k, v in left.items())
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(same_json, left, right))
    return isinstance(left, bool) == isinstance(right, bool) and bool(left == right)


def copy_json(value: Json) -> Json:
    """A deep copy made of the plain built-in types."""
    if isinstance(value, dict):
        return {key: copy_json(item) for key, item in value.items()}
    if isinstance(value, list):
        return [item if type(item) is str else copy_json(item) for item in value]
    return float(value) if isinstance(value, float) else value


compact = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def estimate_tokens(value: Json) -> int:
    """Tokens in a definition, at the 4.5 characters per o200k token measured on GitHub's tools."""
    return round(len(compact(value)) / 4.5)


def shorten(text: str, width: int = 80) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."


def brief(value: Json, width: int = 80) -> str:
    """A value as one short line of JSON."""
    text = shorten(json.dumps(value, ensure_ascii=False, default=str), width)
    return text.encode(errors="backslashreplace").decode()


def folded(name: str) -> str:
    """What `userId`, `user_id` and `User-ID` have in common."""
    return re.sub(r"[\W_]", "", name.casefold())


def suggestion(word: str, known: Iterable[str]) -> str:
    """` Did you mean ...?` with the nearest known words, or nothing."""
    by_folded = {name.casefold(): name for name in known}
    nearest = difflib.get_close_matches(word[:200].casefold(), by_folded, n=3)
    if not nearest:
        return ""
    return f" Did you mean {' or '.join(repr(by_folded[name]) for name in nearest)}?"


def path_text(keys: Iterable[str | int]) -> str:
    """Like `body.items[0].id`."""
    parts = (f"[{key}]" if isinstance(key, int) else f".{shorten(key)}" for key in keys)
    return "".join(parts).removeprefix(".")
