import subprocess
import sys

import pytest_toolspec


def test_the_exported_names_are_pinned():
    assert pytest_toolspec.__all__ == [
        "CallRefused",
        "Finding",
        "SettingsError",
        "SpecError",
        "Toolset",
        "check",
        "check_definitions",
        "load",
    ]
    assert all(callable(getattr(pytest_toolspec, name)) for name in pytest_toolspec.__all__)


def test_the_library_imports_no_test_tool():
    code = "import sys; from pytest_toolspec import *; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pytest", "hypothesis", "respx"} & set(imported)
