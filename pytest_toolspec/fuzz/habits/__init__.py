"""The ways in which models write calls. Each habit knows what must come of it."""

from pytest_toolspec.fuzz.habits.model import (
    LEFT_OUT,
    Change,
    Draft,
    Habit,
    Spot,
    text_habit,
    value_habit,
)

__all__ = ["LEFT_OUT", "Change", "Draft", "Habit", "Spot", "text_habit", "value_habit"]
