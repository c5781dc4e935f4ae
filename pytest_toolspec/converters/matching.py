"""Which operation each of a converter's tools stands for."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain

from pytest_toolspec.converters.driver import Crash, Driver
from pytest_toolspec.converters.offers import NotGradable, Offer, folded, least_call
from pytest_toolspec.errors import SettingsError
from pytest_toolspec.fuzz.backend import find_operation
from pytest_toolspec.spec.model import Operation
from pytest_toolspec.spec.reader import Spec
from pytest_toolspec.values import compact, suggestion

_CUT_LENGTH = 30
"""A folded name shorter than this was not cut to fit a provider's limit."""


@dataclass(frozen=True)
class Matching:
    operations: Mapping[str, Operation]
    """By the converter's name for the tool."""
    doubts: Mapping[str, str]
    """Why a tool has no operation."""
    possible: frozenset[str]
    """The labels of the operations that one of those tools may stand for."""


def match_tools(offers: Sequence[Offer], spec: Spec, driver: Driver, server: str) -> Matching:
    """The adapter's word counts first, then a name with one reading, then a trial call."""
    matcher = _Matcher(spec, driver, server)
    counts = Counter(offer.name for offer in offers)
    operations, doubts, possible = {}, {}, set[str]()
    for offer in offers:
        if offer.name and counts[offer.name] == 1 and (operation := matcher.operation_of(offer)):
            operations[offer.name] = operation
            continue
        possible.update(each.label for each in matcher.namesakes(offer) or spec.operations)
        doubts[offer.name] = (
            "several tools have this name"
            if counts[offer.name] > 1
            else "neither its name nor a trial call shows its operation; "
            "the adapter can say it with operation()"
        )
    return Matching(operations, doubts, frozenset(possible))


class _Matcher:
    def __init__(self, spec: Spec, driver: Driver, server: str) -> None:
        self._spec = spec
        self._driver = driver
        self._server = server
        self._by_label = {operation.label: operation for operation in spec.operations}
        self._by_id: dict[str, list[Operation]] = {}
        for operation in spec.operations:
            self._by_id.setdefault(folded(operation.operation_id or ""), []).append(operation)
        self._by_id.pop("", None)

    def operation_of(self, offer: Offer) -> Operation | None:
        if (label := self._driver.ask("operation", offer.name)) is not None:
            if not isinstance(label, str) or label not in self._by_label:
                hint = suggestion(str(label), self._by_label)
                said = f"the adapter says that {offer.name} is {label!r}"
                raise SettingsError(f"{said}, which is no operation of the spec.{hint}")
            return self._by_label[label]
        namesakes = self.namesakes(offer)
        exact = self._by_id.get(folded(offer.name), [])
        if len(namesakes) == len(exact) == 1:
            return exact[0]
        reached = self._reached(offer)
        # A tool that is plainly named for one operation and calls another is that one's, and wrong.
        if reached and (not exact or any(reached is each for each in namesakes)):
            return reached
        described = [each for each in namesakes or self._spec.operations if _tells_of(offer, each)]
        return next((found[0] for found in (namesakes, described) if len(found) == 1), None)

    def namesakes(self, offer: Offer) -> list[Operation]:
        """The operations whose id may have become this name, by cutting or by a counter."""
        stems = {folded(offer.name), folded(re.sub(r"[_-]\d+$", "", offer.name))}
        ids = stems & self._by_id.keys()
        if cut := tuple(stem for stem in stems if len(stem) >= _CUT_LENGTH):
            ids.update(each for each in self._by_id if each.startswith(cut))
        return list(chain.from_iterable(self._by_id[each] for each in sorted(ids)))

    def _reached(self, offer: Offer) -> Operation | None:
        with suppress(Crash, NotGradable):
            sent = self._driver.call(offer.name, compact(least_call(offer.shape))).requests
            if len(sent) == 1:
                return find_operation(self._spec, sent[0], self._server)
        return None


def _tells_of(offer: Offer, operation: Operation) -> bool:
    whole = f"{operation.summary}\n\n{operation.description}"
    texts = (operation.summary, operation.description, whole)
    return bool(offer.description) and offer.description.strip() in map(str.strip, texts)
