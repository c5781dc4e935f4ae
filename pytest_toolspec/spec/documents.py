"""A parsed file: its value, and the line that each part stands on."""

from typing import NamedTuple

from pytest_toolspec.spec.locations import Location
from pytest_toolspec.values import Json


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
