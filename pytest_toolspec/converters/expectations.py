"""Whether a request is the one that a case expects, and both of them in words."""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from urllib.parse import parse_qsl, unquote, urlsplit

import httpx

from pytest_toolspec.converters.tracing import multipart_fields
from pytest_toolspec.spec.media import essence
from pytest_toolspec.values import JsonObject, compact


def is_expected(request: httpx.Request, expected: JsonObject) -> bool:
    """Percent-encoding and the order of different names are the sender's to choose."""
    return (
        request.method == expected["method"]
        and _decoded(str(request.url)) == _decoded(expected["url"])
        and all(_header(request, name) == v for name, v in expected.get("headers", {}).items())
        and _has_body(request, expected)
    )


def sent_in_words(request: httpx.Request, headers: Iterable[str] = ()) -> str:
    """One line, with those of `headers` that it has."""
    media_type = _header(request, "Content-Type") or ""
    body = request.content.decode(errors="replace")
    if media_type.startswith("multipart/"):
        body = _pairs_in_words(multipart_fields(request))
    elif media_type.endswith("urlencoded"):
        body = _pairs_in_words(parse_qsl(body, keep_blank_values=True))
    elif media_type.endswith("json"):
        with suppress(ValueError):
            body = compact(json.loads(body))
    shown = {name: request.headers[name] for name in headers if name in request.headers}
    return _in_words(request.method, str(request.url), shown, body)


def expected_in_words(expected: JsonObject) -> str:
    pairs = _pairs_in_words(expected.get("form") or expected.get("multipart") or ())
    body = compact(expected["json"]) if "json" in expected else expected.get("text", pairs)
    return _in_words(expected["method"], expected["url"], expected.get("headers", {}), body)


def _in_words(method: str, url: str, headers: JsonObject, body: str) -> str:
    lines = (f"[{name}: {value}]" for name, value in headers.items())
    return " ".join([method, url.removeprefix("https://api.example.test"), *lines, body]).strip()


def _pairs_in_words(pairs: Iterable[Sequence[str]]) -> str:
    return "&".join(map("=".join, pairs))


def _header(request: httpx.Request, name: str) -> str | None:
    value: str | None = request.headers.get(name)
    return essence(value) if value and name == "Content-Type" else value


def _decoded(url: str) -> object:
    parts = urlsplit(url)
    segments = [unquote(segment) for segment in parts.path.split("/")]
    return parts.netloc, segments, _by_name(parse_qsl(parts.query, keep_blank_values=True))


def _by_name(pairs: Iterable[Sequence[str]]) -> list[tuple[str, ...]]:
    return sorted(map(tuple, pairs), key=lambda pair: pair[0])


def _has_body(request: httpx.Request, expected: JsonObject) -> bool:
    text = request.content.decode(errors="replace")
    if "json" in expected:
        try:
            sent = json.loads(text)
        except ValueError:
            return False
        # As text, so that 3.0 is not 3 and false is not 0.
        return json.dumps(sent, sort_keys=True) == json.dumps(expected["json"], sort_keys=True)
    if "form" in expected:
        return _by_name(parse_qsl(text, keep_blank_values=True)) == _by_name(expected["form"])
    if "multipart" in expected:
        return _by_name(multipart_fields(request)) == _by_name(expected["multipart"])
    return text == str(expected.get("text", ""))
