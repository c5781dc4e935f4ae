"""The files that `toolspec generate` writes. A manifest is all that production needs."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import msgspec

from pytest_toolspec.manifest.format import Manifest
from pytest_toolspec.manifest.reading import read_manifest
from pytest_toolspec.manifest.writing import encoded, write_manifest
from pytest_toolspec.values import Json, compact

if TYPE_CHECKING:
    from pytest_toolspec.toolset import Toolset

__all__ = ["Manifest", "generated_files", "indented", "read_manifest", "write_manifest"]


def generated_files(toolset: "Toolset", targets: Sequence[str]) -> dict[str, str]:
    """Relative path to text. With several targets, each has a folder."""
    files = {}
    for target in targets:
        folder = f"{target}/" if len(targets) > 1 else ""
        files[f"{folder}tools.json"] = indented(toolset.definitions(target)) + "\n"
        manifest = encoded(Manifest(target, toolset.settings.timezone, list(toolset)))
        files[f"{folder}manifest.json"] = msgspec.json.format(manifest, indent=2).decode() + "\n"
    return files


def indented(value: Json) -> str:
    """As `json.dumps(indent=2)` writes it, several times as fast."""
    return msgspec.json.format(compact(value), indent=2)
