"""The files that `toolspec generate` writes. A manifest is all that production needs."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import MISSING, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from pytest_toolspec.errors import SpecError
from pytest_toolspec.files import read_bytes
from pytest_toolspec.schemas import ref_name, validator, walk
from pytest_toolspec.spec.model import Credential, Encoding
from pytest_toolspec.spec.parsing import from_value, parse
from pytest_toolspec.spec.sources import Source
from pytest_toolspec.tools.model import Argument, BodyFormat, Tool
from pytest_toolspec.tools.table import SchemaTable
from pytest_toolspec.values import Json, JsonObject, copy_json

if TYPE_CHECKING:
    from pytest_toolspec.toolset import Toolset

VERSION = 1
_NOT_STORED = ("defs", "operation")


class Manifest(NamedTuple):
    target: str
    timezone: str
    tools: list[Tool]


def generated_files(toolset: "Toolset", targets: Sequence[str]) -> dict[str, str]:
    """Relative path to text. With several targets, each has a folder."""
    files = {}
    for target in targets:
        folder = f"{target}/" if len(targets) > 1 else ""
        files[f"{folder}tools.json"] = _text(toolset.definitions(target))
        files[f"{folder}manifest.json"] = _text(toolset.manifest(target))
    return files


def _text(value: Json) -> str:
    return json.dumps(value, ensure_ascii=False, indent=2) + "\n"


def write_manifest(manifest: Manifest) -> JsonObject:
    return {
        "version": VERSION,
        "target": manifest.target,
        "timezone": manifest.timezone,
        "tools": [_stored(tool) for tool in manifest.tools],
        "$defs": copy_json(dict(sorted(_reached(manifest.tools).items()))),
    }


def _reached(tools: Iterable[Tool]) -> JsonObject:
    reached: JsonObject = {}
    for tool in tools:
        pending = [ref_name(node) for node in walk(tool.parameters) if "$ref" in node]
        if tool.body and tool.body.flat:
            pending += [ref_name(node) for node in walk(tool.body.flat) if "$ref" in node]
        while pending:
            if (name := pending.pop()) not in reached:
                reached[name] = tool.defs[name]
                pending += tool.defs.outline(name).references
    return reached


def _stored(value: Any) -> Json:
    """A value as JSON, less the fields that have their defaults."""
    if isinstance(value, Tool | Argument | BodyFormat | Credential | Encoding):
        always = ("servers", "security", "tags", "arguments") if isinstance(value, Tool) else ()
        return {
            field.name: _stored(getattr(value, field.name))
            for field in fields(value)
            if field.name not in _NOT_STORED
            and (
                field.name in always
                or field.default is MISSING
                or getattr(value, field.name) != field.default
            )
        }
    if isinstance(value, Mapping):
        return {key: _stored(item) for key, item in value.items()}
    return [_stored(item) for item in value] if isinstance(value, tuple | list) else value


def read_manifest(source: Source) -> Manifest:
    """Raises SpecError if it is not a manifest, or is of a newer version."""
    if isinstance(source, Mapping):
        document = from_value(source, "<manifest>")
    else:
        document = parse(read_bytes(Path(source)), str(source))
    data, file = document.value, document.file
    if not isinstance(data, dict) or type(data.get("version")) is not int or "tools" not in data:
        raise SpecError("is not a manifest; `toolspec generate` writes one as manifest.json", file)
    if data["version"] != VERSION:
        reason = f"is a version {data['version']} manifest; upgrade pytest-toolspec to read it"
        raise SpecError(reason, file, document.line("/version"))
    pointer = ""
    try:
        table, tools = SchemaTable(data["$defs"]), []
        for index, entry in enumerate(data["tools"]):
            pointer = f"/tools/{index}"
            tools.append(_tool(entry, table))
        pointer = "/$defs"
        validator({"anyOf": [{}, *(t.parameters for t in tools)], "$defs": _reached(tools)})
        return Manifest(data["target"], data["timezone"], tools)
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        reason = f"the manifest is damaged ({str(error).splitlines()[0][:200]}); generate it again"
        raise SpecError(reason, file, document.line(pointer)) from None


def _tool(entry: JsonObject, table: SchemaTable) -> Tool:
    def credentials(stored: list[JsonObject]) -> tuple[Credential, ...]:
        return tuple(Credential(**_with_tuples(each, "scopes")) for each in stored)

    values = _with_tuples(entry, "servers", "tags", "examples")
    values["arguments"] = tuple(Argument(**each) for each in entry["arguments"])
    values["security"] = tuple(map(credentials, entry["security"]))
    values["credentials"] = credentials(entry.get("credentials", []))
    if body := entry.get("body"):
        encoding = {name: Encoding(**each) for name, each in body["encoding"].items()}
        values["body"] = BodyFormat(**{**_with_tuples(body, "files"), "encoding": encoding})
    return Tool(**values, defs=table)


def _with_tuples(entry: JsonObject, *names: str) -> JsonObject:
    return {key: tuple(value) if key in names else value for key, value in entry.items()}
