"""Making a failing trial smaller, for as long as it fails in the same way.

Hypothesis's shrinker works inside its engine, whose draws depend on what the process imports.
"""

from collections.abc import Iterator
from dataclasses import replace

from pytest_toolspec.fuzz.bench import Bench, Exchange
from pytest_toolspec.fuzz.contract import Keys, places
from pytest_toolspec.fuzz.habits.model import LEFT_OUT
from pytest_toolspec.fuzz.planning import edit_at
from pytest_toolspec.fuzz.spots import spots_in
from pytest_toolspec.fuzz.trials import Trial, replaced
from pytest_toolspec.fuzz.verdict import Fault, faults
from pytest_toolspec.values import JsonObject, compact

_SIMPLEST = {str: "a", int: 1, float: 1.5}


class Shrinker:
    """`calls` is how many it may make in all."""

    def __init__(self, bench: Bench, calls: int) -> None:
        self._bench = bench
        self._calls = calls

    def shrunk(self, exchange: Exchange, fault: Fault) -> tuple[Exchange, Fault]:
        tried = set()
        candidates = self._smaller(exchange.trial, fault.keys)
        while self._calls > 0 and (trial := next(candidates, None)):
            key = compact(trial.call), tuple(edit.keys for edit in trial.edits), trial.retelling
            if key in tried:
                continue
            tried.add(key)
            self._calls -= 1
            again = self._bench.exchange(trial)
            for found in faults(self._bench, again) if again else ():
                if (
                    again
                    and (found.kind, found.keys[:1]) == (fault.kind, fault.keys[:1])
                    and found.keys[1:2] in (fault.keys[1:2], ())
                ):
                    exchange, fault = again, found
                    candidates = self._smaller(trial, fault.keys)
                    break
        return exchange, fault

    def _smaller(self, trial: Trial, suspect: Keys) -> Iterator[Trial]:
        if trial.retelling:
            yield replace(trial, retelling=None)
        if trial.edits:
            yield replace(trial, edits=())
        if len(trial.edits) > 1:
            edits = sorted(trial.edits, key=lambda edit: edit.keys[:2] != suspect[:2])
            yield from (replace(trial, edits=(edit,)) for edit in edits)
        kept = [suspect, *(edit.keys for edit in trial.edits)]
        for call in self._smaller_calls(trial.call, kept):
            if smaller := self._moved(trial, call):
                yield smaller

    def _smaller_calls(self, call: JsonObject, kept: list[Keys]) -> Iterator[JsonObject]:
        """First with all left out that has no part in the fault, then one step at a time."""
        is_sound = self._bench.is_sound
        spots = [(keys, value) for keys, value in places(call) if keys]
        least = call
        for keys, _ in reversed(spots):
            if not any(keys[: len(each)] == each[: len(keys)] for each in kept if each):
                moves_kept = any(keys[:-1] == each[: len(keys) - 1] for each in kept if each)
                if not (isinstance(keys[-1], int) and moves_kept) and is_sound(
                    smaller := replaced(least, keys, LEFT_OUT)
                ):
                    least = smaller
        yield from [least] if least is not call else []
        yield from filter(is_sound, (replaced(call, keys, LEFT_OUT) for keys, _ in spots))
        for keys, value in spots:
            simplest = _SIMPLEST.get(type(value), value)
            if len(str(simplest)) < len(str(value)) and is_sound(
                smaller := replaced(call, keys, simplest)
            ):
                yield smaller

    def _moved(self, trial: Trial, call: JsonObject) -> Trial | None:
        """The same habits, at the same places of another call."""
        bench = self._bench
        spots = (
            {s.keys: s for s in spots_in(call, bench.shape, bench.subject)} if trial.edits else {}
        )
        edits = []
        for edit in trial.edits:
            if edit.keys[0] in bench.exposed:
                edits.append(edit)
            elif edit.keys in spots and (again := edit_at(edit.habit, spots[edit.keys])):
                change = replace(
                    again.change, outcome=edit.change.outcome, conventional=edit.change.conventional
                )
                edits.append(again._replace(change=change))
            else:
                return None
        moved = replace(trial, call=call, edits=tuple(edits))
        must_arrive = all(edit.change.outcome == "arrives" for edit in edits)
        return moved if not must_arrive or bench.is_sound(moved.meant) else None
