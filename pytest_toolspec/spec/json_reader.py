"""JSON to values. Lines are worked out only when one is asked for."""

import bisect
import json
import math
import re
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate

import msgspec

from pytest_toolspec import limits
from pytest_toolspec.errors import SpecError
from pytest_toolspec.files import decode
from pytest_toolspec.spec.documents import Document, RepeatedKey
from pytest_toolspec.spec.locations import Location
from pytest_toolspec.values import Json

_SEPARATORS = re.compile(r"[\s,:]*")
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}:'))
_DEPTH_CHANGES = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_DECODER = json.JSONDecoder(strict=False)


class JsonDocument(Document):
    def __init__(self, data: bytes, file: str) -> None:
        """`data` is UTF-8. Raises SpecError."""
        skeleton = _skeleton(data)
        changes = memoryview(skeleton.translate(_DEPTH_CHANGES, b':"')).cast("b")
        if max(accumulate(changes), default=0) > limits.NESTING:
            raise SpecError(f"is nested past the limit of {limits.NESTING} levels", file)
        try:
            value = msgspec.json.decode(data)
        except (msgspec.MsgspecError, UnicodeError):
            value = _read_leniently(decode(data, file), file)
        super().__init__(value, file)
        self._data = data
        self._key_count = skeleton.count(b":")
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
        # Where no key repeats, the value has as many as the file. That is quick to count.
        if _skeleton(msgspec.json.encode(self.value)).count(b":") == self._key_count:
            return []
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
    def _text(self) -> str:
        return self._data.decode()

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


def _skeleton(data: bytes) -> bytes:
    """The brackets and colons outside strings. It is far quicker to get than a walk of values."""
    marks = re.sub(rb"\\.", b"", data).translate(None, _NOT_STRUCTURE).replace(b'""', b"")
    return re.sub(rb'"[^"]*"', b"", marks)


def _read_leniently(text: str, file: str) -> Json:
    """Takes raw line breaks in strings, and keeps a number that JSON cannot hold as text."""
    try:
        value = json.loads(text, strict=False, parse_constant=str, parse_float=_finite)
    except json.JSONDecodeError as error:
        reason = f"not valid JSON: {error.msg.removesuffix(' at')} at column {error.colno}"
        raise SpecError(reason, file, error.lineno) from None
    except ValueError:
        raise SpecError("holds a number with too many digits", file) from None
    # Half of a surrogate pair cannot be written as UTF-8, so no provider would take it.
    return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))


def _finite(spelling: str) -> float | str:
    return float(spelling) if math.isfinite(float(spelling)) else spelling
