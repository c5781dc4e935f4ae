"""One JSON or YAML file: its value, and the line that each part stands on."""

import bisect
import json
import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from pytest_toolspec import limits
from pytest_toolspec.errors import SpecError
from pytest_toolspec.files import decode
from pytest_toolspec.spec.locations import Location
from pytest_toolspec.values import Json

_SEPARATORS = re.compile(r"[\s,:]*")
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
# NaN and Infinity are not JSON, and must not reach a definition as numbers.
_DECODER = json.JSONDecoder(strict=False, parse_constant=str)


class RepeatedKey(NamedTuple):
    """A key written twice in one object. The last value counts."""

    at: Location
    first_line: int


class Document:
    """A parsed file, or a value that came from none."""

    def __init__(self, value: Json, file: str) -> None:
        self.value = value
        self.file = file

    def line(self, pointer: str) -> int | None:
        """The line of the key at `pointer`, or of its nearest ancestor that exists."""
        return None

    def repeated_keys(self) -> list[RepeatedKey]:
        return []


def parse(data: bytes, file: str) -> Document:
    """Parse JSON or YAML, whatever the file is called. Raises SpecError."""
    text = decode(data, file)
    if not re.match(r"\s*[{\[]", text):
        return _YamlDocument(text, file)
    try:
        return _JsonDocument(text, file)
    except SpecError:
        if file.lower().endswith((".yaml", ".yml")):
            return _YamlDocument(text, file)
        raise


def from_value(value: Json, file: str) -> Document:
    """A private copy of an in-memory spec, with keys and dates as text."""
    try:
        text = json.dumps(_with_text_keys(value), default=_as_text)
    except RecursionError:
        raise SpecError(f"is nested past the limit of {limits.NESTING} levels", file) from None
    return Document(_JsonDocument(text, file).value, file)


def _with_text_keys(value: Json) -> Json:
    if hasattr(value, "items"):
        return {
            key if isinstance(key, str | int | float) else _as_text(key): _with_text_keys(item)
            for key, item in value.items()
        }
    return [_with_text_keys(item) for item in value] if isinstance(value, list | tuple) else value


def _as_text(value: Json) -> str:
    return value.isoformat().replace("+00:00", "Z") if hasattr(value, "isoformat") else str(value)


class _YamlDocument(Document):
    def __init__(self, text: str, file: str) -> None:
        # Imported here, so that JSON specs do not pay for PyYAML.
        from pytest_toolspec.spec.yaml_reader import YamlReader

        reader = YamlReader(text, file)
        super().__init__(reader.value, file)
        self._lines, self._repeated = reader.lines, reader.repeated

    def line(self, pointer: str) -> int:
        value, line = self.value, 1
        for key in Location(self.file, pointer).keys:
            if not isinstance(value, dict | list) or key not in self._lines[id(value)]:
                break
            line = self._lines[id(value)][key]
            value = value[key] if isinstance(value, dict) else value[int(key)]
        return line

    def repeated_keys(self) -> list[RepeatedKey]:
        return [RepeatedKey(Location(self.file).below(keys), line) for keys, line in self._repeated]


class _JsonDocument(Document):
    def __init__(self, text: str, file: str) -> None:
        if _nested_too_deeply(text):
            raise SpecError(f"is nested past the limit of {limits.NESTING} levels", file)
        try:
            value = _DECODER.decode(text)
        except json.JSONDecodeError as error:
            reason = f"not valid JSON: {error.msg.removesuffix(' at')} at column {error.colno}"
            raise SpecError(reason, file, error.lineno) from None
        except ValueError:
            raise SpecError("holds a number with too many digits", file) from None
        if _SURROGATE_ESCAPE.search(text):
            # Half of a surrogate pair cannot be written as UTF-8, so no provider would take it.
            value = json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
        super().__init__(value, file)
        self._text = text
        self._members: dict[int, dict[str, tuple[int, int]]] = {}

    def line(self, pointer: str) -> int:
        shown = start = self._skip(0)
        for key in Location(self.file, pointer).keys:
            if start not in self._members:
                self._members[start] = {name: place for name, place, _ in self._scan(start)}
            if key not in self._members[start]:
                break
            shown, start = self._members[start][key]
        return self._line_at(shown)

    def repeated_keys(self) -> list[RepeatedKey]:
        return list(self._repeated_in(self._skip(0), Location(self.file)))

    def _repeated_in(self, start: int, at: Location) -> Iterator[RepeatedKey]:
        first: dict[str, int] = {}
        for name, (key_start, value_start), repeats in self._scan(start, _REPEAT_FINDER):
            if first.setdefault(name, key_start) != key_start:
                yield RepeatedKey(at / name, self._line_at(first[name]))
            if _holds_repeat(repeats):
                yield from self._repeated_in(value_start, at / name)

    def _scan(
        self, start: int, decoder: json.JSONDecoder = _DECODER
    ) -> Iterator[tuple[str, tuple[int, int], Json]]:
        """Each member of the container at `start`: name, offsets of key and value, and value."""
        text, index = self._text, 0
        if text[start] not in "[{":
            return
        position = self._skip(start + 1)
        while text[position] not in "]}":
            name, key_start = str(index), position
            if text[start] == "{":
                name, position = decoder.raw_decode(text, position)
                position = self._skip(position)
            value, end = decoder.raw_decode(text, position)
            yield name, (key_start, position), value
            position, index = self._skip(end), index + 1

    def _skip(self, position: int) -> int:
        match = _SEPARATORS.match(self._text, position)
        return match.end() if match else position

    def _line_at(self, offset: int) -> int:
        return bisect.bisect_left(self._line_ends, offset) + 1

    @cached_property
    def _line_ends(self) -> list[int]:
        return [match.start() for match in re.finditer("\n", self._text)]


_REPEAT = object()


def _holds_repeat(value: Json) -> bool:
    return value is _REPEAT or (type(value) is list and any(map(_holds_repeat, value)))


def _mark_repeats(pairs: list[tuple[str, Json]]) -> object:
    """Stands in for an object: `_REPEAT` if a key is repeated in it or below it."""
    members = dict(pairs)
    repeats = len(members) < len(pairs) or any(map(_holds_repeat, members.values()))
    return _REPEAT if repeats else None


_REPEAT_FINDER = json.JSONDecoder(strict=False, object_pairs_hook=_mark_repeats)


def _nested_too_deeply(text: str) -> bool:
    """Looks at the brackets alone, which is far quicker than walking the parsed value."""
    data = text.encode(errors="replace").replace(b"\\\\", b"").replace(b'\\"', b"")
    data = data.translate(bytes.maketrans(b"{}", b"[]"), _NOT_STRUCTURE).replace(b'""', b"")
    brackets = re.sub(rb'"[^"]*"', b"", data)
    depth = 0
    for opened, closed in re.findall(rb"(\[+)([^\[]*)", brackets):
        depth += len(opened)
        if depth > limits.NESTING:
            return True
        depth -= len(closed)
    return False
