"""What an adapter needs in order to have a converter graded. docs/converters.md is the manual."""

from pytest_toolspec.converters.adapters.toolspec import builder, caster
from pytest_toolspec.converters.protocol import Api, Converter

__all__ = ["Api", "Converter", "builder", "caster"]
