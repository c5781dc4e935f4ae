"""The flags, and their twins in pytest's ini file."""

from pathlib import Path
from typing import Any, Literal

import pytest

SUBJECTS = ("toolspec", "toolspec_tools", "toolspec_corpus")
"""The options that name something to check."""

_Kind = Literal["string", "int", "args", "bool"]
_ACTIONS = {"args": "append", "bool": "store_true"}
_OPTIONS: dict[str, tuple[_Kind, str, str]] = {
    "toolspec": (
        "args",
        "SPEC",
        "Generate, check and fuzz the tools of this OpenAPI file or URL. Repeats.",
    ),
    "toolspec_tools": (
        "args",
        "FILE",
        "Judge the tool definitions in this file by the targets' rules. Repeats.",
    ),
    "toolspec_corpus": (
        "args",
        "FILE",
        "Fail if a spec that this corpus pins no longer gives its recorded results. Repeats.",
    ),
    "toolspec_corpus_update": ("bool", "", "Record this run's results in the corpus file."),
    "toolspec_corpus_require": ("bool", "", "Fail on a pinned spec that is not at hand."),
    "toolspec_target": (
        "args",
        "TARGET",
        "Check for this provider. Repeats, or takes commas. "
        "Default: openai-strict, anthropic, deepseek.",
    ),
    "toolspec_examples": (
        "int",
        "N",
        "Draw this many examples to fuzz each tool; 0 turns fuzzing off. Default: 10.",
    ),
    "toolspec_seed": ("string", "N|random", "The fuzzer's seed. Default: 0."),
    "toolspec_fail_on": (
        "string",
        "error|warning",
        "The least severity that fails a check. Default: error.",
    ),
    "toolspec_converter": (
        "string",
        "NAME|module:object",
        "Check and fuzz the tools that this converter makes, in place of ours.",
    ),
    "toolspec_base": (
        "string",
        "REF|FILE",
        "Compare with the spec at this git ref or in this file, and fail only on what changed.",
    ),
    "toolspec_baseline": ("string", "FILE", "Expect the known findings listed in this file."),
    "toolspec_baseline_update": ("bool", "", "Write this run's findings to the baseline file."),
    "toolspec_report": (
        "args",
        "FORMAT:PATH",
        "Write a report: json, sarif, gitlab, markdown or html. Repeats.",
    ),
    "toolspec_shard": ("string", "I/N", "Run only the Ith of N parts of the checks, from 1."),
}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


FLAGS = {flag(name): kind for name, (kind, _, _) in _OPTIONS.items()}


def declare(parser: pytest.Parser) -> None:
    group = parser.getgroup("toolspec", "function-calling tools of an OpenAPI spec")
    for name, (kind, metavar, purpose) in _OPTIONS.items():
        details: dict[str, Any] = {"metavar": metavar} if metavar else {}
        details |= {"type": int} if kind == "int" else {}
        action = _ACTIONS.get(kind, "store")
        group.addoption(flag(name), action=action, default=None, help=purpose, **details)
        parser.addini(name, f"Default for {flag(name)}.", type=kind, default=None)


def read(config: pytest.Config, name: str) -> tuple[Any, Path]:
    """The flag's value, else its twin's, else None; and the folder that its paths start from."""
    if (value := config.getoption(name)) is not None:
        if value == "" or (isinstance(value, list) and "" in value):
            raise pytest.UsageError(f"{flag(name)} needs a value. Is a variable unset?")
        return value, config.invocation_params.dir
    try:
        value = config.getini(name)
    except (TypeError, ValueError) as error:
        raise pytest.UsageError(f"{name}: {error}") from None
    folder = config.inipath.parent if config.inipath else config.invocation_params.dir
    return None if value in ("", []) else value, folder
