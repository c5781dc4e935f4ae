"""Changing pins in a corpus file, with its comments and layout left as they are."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
import tomlkit
from tomlkit.items import Comment, Item, Table, Whitespace

from pytest_toolspec.corpus.model import VERSION, Pin
from pytest_toolspec.errors import SpecError
from pytest_toolspec.files import read_text, write_atomically
from pytest_toolspec.values import Json, JsonObject

_INLINE_DEPTH = 3
"""Below a spec's table, `expected.targets.anthropic` and its like stand on one line."""


def write_pins(path: Path, pins: Mapping[str, Pin]) -> None:
    """Add or replace `pins`, and keep every other entry. Raises SpecError."""
    text = read_text(path) if path.exists() else f"version = {VERSION}\n"
    document = tomlkit.parse(text.replace("\r\n", "\n").removesuffix("\n") + "\n")
    specs = document.setdefault("specs", tomlkit.table(is_super_table=True))
    for name, pin in pins.items():
        table = specs.setdefault(name, {})
        # Comments at the end of an entry introduce the next one, and must stay at the end.
        ending = _take_ending(table)
        _assign(table, msgspec.to_builtins(pin), depth=1)
        for item in ending:
            _last_table(table).raw_append(None, item)
    line_end = "\r\n" if "\r\n" in text else "\n"
    try:
        write_atomically(path, tomlkit.dumps(document).replace("\n", line_end))
    except OSError as error:
        raise SpecError(f"cannot be written: {error.strerror}", str(path)) from None


def _assign(table: Any, values: JsonObject, depth: int) -> None:
    for key in [key for key in table if key not in values]:
        del table[key]
    for key, value in values.items():
        if key == "settings" or table.get(key) == value:
            continue
        if isinstance(value, dict) and depth < _INLINE_DEPTH:
            _assign(table.setdefault(key, {}), value, depth + 1)
        else:
            table[key] = _item(value)


def _item(value: Json) -> Item:
    if not isinstance(value, dict):
        return tomlkit.item(str(value) if isinstance(value, str) else int(value))
    inline = tomlkit.inline_table()
    inline.update(value)
    return inline


def _take_ending(table: Any) -> list[Item]:
    if not isinstance(table, Table):
        return []
    body, ending = _last_table(table).value.body, list[Item]()
    while body and isinstance(body[-1][1], Comment | Whitespace):
        ending.insert(0, body.pop()[1])
    return ending


def _last_table(table: Table) -> Table:
    inner = [item for _, item in table.value.body if isinstance(item, Table)]
    return _last_table(inner[-1]) if inner else table
