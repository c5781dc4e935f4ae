"""A file, or a value in memory, as a document."""

import json
import re

from pytest_toolspec import limits
from pytest_toolspec.errors import SpecError
from pytest_toolspec.files import decode
from pytest_toolspec.spec.documents import Document
from pytest_toolspec.spec.json_reader import JsonDocument
from pytest_toolspec.values import Json

__all__ = ["Document", "from_value", "parse"]

_JSON_IN_UTF8 = re.compile(rb"\s*[{\[](?!\0)")
_SLIPS = {
    rb"(?m)^(<{7}|={7}|>{7})": "Resolve the merge conflict.",
    rb"(?m)^```": "Remove the Markdown code fence.",
    rb"(?m)^[ \t]*+/[/*] ": "Remove the comment: JSON has none, and YAML's start with #.",
    rb",\s*+[\]}]": "Remove the comma before the closing bracket.",
    rb"\xc2\xa0": "Replace the no-break space with a plain one.",
    rb'(?m)^ *+\t++[^\s"\[\]{}]': "Indent with spaces, not tabs.",
}


def parse(data: bytes, file: str) -> Document:
    """Parse JSON or YAML, whatever the file is called. Raises SpecError."""
    if not _JSON_IN_UTF8.match(data):
        data = decode(data, file).encode()
    try:
        return _parse_utf8(data, file)
    except SpecError as error:
        if error.line is None or not error.reason.startswith("not valid"):
            raise
        # A parser often stops a line or two after the slip.
        near = b"\n".join(data.split(b"\n", error.line)[max(0, error.line - 3) : error.line])
        slips = (advice for pattern, advice in _SLIPS.items() if re.search(pattern, near))
        raise SpecError(". ".join([error.reason, *slips][:2]), file, error.line) from None


def _parse_utf8(data: bytes, file: str) -> Document:
    if _JSON_IN_UTF8.match(data):
        try:
            return JsonDocument(data, file)
        except SpecError:
            if not file.lower().endswith((".yaml", ".yml")):
                raise
    # Imported here, so that JSON specs do not pay for PyYAML.
    from pytest_toolspec.spec.yaml_reader import YamlDocument

    return YamlDocument(data, file)


def from_value(value: Json, file: str) -> Document:
    """A private copy of an in-memory spec, with keys and dates as text."""
    try:
        text = json.dumps(_with_text_keys(value), default=_as_text)
    except RecursionError:
        raise SpecError(f"is nested past the limit of {limits.NESTING} levels", file) from None
    return Document(JsonDocument(text.encode(), file).value, file)


def _with_text_keys(value: Json) -> Json:
    if isinstance(value, str):
        return value
    if hasattr(value, "model_dump"):
        # The providers' SDKs and FastAPI keep theirs as Pydantic models.
        return value.model_dump(mode="json", by_alias=True, exclude_none=True)
    if hasattr(value, "items"):
        return {
            key if isinstance(key, str | int | float) else _as_text(key): _with_text_keys(item)
            for key, item in value.items()
        }
    return [_with_text_keys(item) for item in value] if isinstance(value, list | tuple) else value


def _as_text(value: Json) -> str:
    return value.isoformat().replace("+00:00", "Z") if hasattr(value, "isoformat") else str(value)
