"""Strict dialects: every object closed, and what they cannot say re-encoded so none is lost."""

from contextlib import suppress

from pytest_toolspec.providers.dialect import Dialect, Written
from pytest_toolspec.providers.strict.grammar import Grammar, TooLarge
from pytest_toolspec.providers.strict.writer import Writer
from pytest_toolspec.tools.bundling import lay_out
from pytest_toolspec.tools.model import Tool

__all__ = ["Grammar", "strict_dialect"]


def strict_dialect(grammar: Grammar) -> Dialect:
    def write(tool: Tool) -> Written:
        layout = lay_out(tool.parameters, tool.defs)
        # Too large a schema gives up its deepest levels first.
        for depth in (3, 2) if layout.is_cut else (grammar.max_depth, 6, 4, 3, 2):
            with suppress(TooLarge):
                return Writer(grammar, tool, layout, depth).write()
        return Writer(grammar, tool, layout, 1).write()

    return write
