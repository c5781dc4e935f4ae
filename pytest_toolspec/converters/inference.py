"""Which place each argument of a tool fills: by the adapter's word, by name, or else by trial."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from keyword import iskeyword

from pytest_toolspec.converters.offers import Offer, folded, members
from pytest_toolspec.converters.places import WHOLE_BODY, Place
from pytest_toolspec.converters.tracing import Keys, Tracer
from pytest_toolspec.errors import SettingsError
from pytest_toolspec.values import Json, suggestion

_LOCATION = "path|query|header|cookie|body"
_AFFIXES = (
    re.compile(rf"(?P<location>{_LOCATION})[_.]+(?P<name>.+)"),
    re.compile(rf"(?P<name>.+?)_+(?P<location>{_LOCATION})"),
)
_GROUP = re.compile(r"(path|query|header|cookie)s?(param(eter)?s)?|param(eter)?s")


@dataclass
class Placement:
    arguments: dict[Place, Keys] = field(default_factory=dict)
    shared: dict[Place, Place] = field(default_factory=dict)
    """Places with no argument of their own, each with the place whose value it is sent."""
    unplaced: list[Keys] = field(default_factory=list)


def place_arguments(
    offer: Offer, places: Collection[Place], stated: Json, tracer: Tracer
) -> Placement:
    """`stated` is what the adapter's `places` gave. Raises SettingsError if that is wrong."""
    placement = Placement(dict(_stated(offer, places, stated or {})))
    settled = set(placement.arguments.values())
    free = [place for place in places if place not in placement.arguments]
    named = {
        keys: _namesakes(keys, free)
        for keys in _arguments(offer, places, settled)
        if keys not in settled and keys[:1] not in settled
    }
    claims = Counter(place for found in named.values() for place in found)
    seen = {
        keys: found if len(found) == 1 == claims[found[0]] else tracer.places_filled(keys, free)
        for keys, found in named.items()
    }
    _settle(placement, seen)
    rest = {keys: named[keys] for keys, found in seen.items() if not found}
    _settle(placement, {keys: _by_elimination(keys, rest[keys], placement) for keys in rest})
    placed = set(placement.arguments.values())
    placement.unplaced = [keys for keys in named if keys not in placed]
    return placement


def _settle(placement: Placement, found: Mapping[Keys, list[Place]]) -> None:
    """Arguments that fill one place together, such as the hoisted parts of an object, stay out."""
    claims = Counter(places[0] for places in found.values() if places)
    for keys, places in found.items():
        if places and claims[places[0]] == 1:
            placement.arguments[places[0]] = keys
            placement.shared |= dict.fromkeys(places[1:], places[0])


def _by_elimination(keys: Keys, namesakes: list[Place], placement: Placement) -> list[Place]:
    left = [place for place in namesakes if place not in placement.arguments]
    exact = [place for place in left if keys[-1] in (place.name, str(place))]
    return next((found for found in (left, exact) if len(found) == 1), [])


def _arguments(offer: Offer, places: Collection[Place], settled: set[Keys]) -> Iterator[Keys]:
    """The top-level arguments, and in place of a group such as `query` those that it holds."""
    groups = {keys[0] for keys in settled if len(keys) > 1}
    for name, shape in members(offer.shape).items():
        inner = [(name, each) for each in members(shape)] if _GROUP.fullmatch(folded(name)) else []
        if name in groups:
            yield from ((name, each) for each in members(shape))
        elif inner and all(_namesakes(keys, places) for keys in inner):
            yield from inner
        else:
            yield (name,)


def _namesakes(keys: Keys, places: Collection[Place]) -> list[Place]:
    name = folded(keys[-1])
    if len(keys) > 1:
        location = re.match(_LOCATION, folded(keys[0]))
        places = [p for p in places if p.name and (not location or p.location == location[0])]
    found = [place for place in places if place.name and folded(place.name) == name]
    if name in ("body", "requestbody") and WHOLE_BODY in places:
        found.append(WHOLE_BODY)
    # A name that is a Python keyword gets a prefix.
    found += [p for p in places if iskeyword(p.name) and name == f"param{p.name}"]
    for affixed in filter(None, (affix.fullmatch(keys[-1]) for affix in _AFFIXES)):
        meant = affixed["location"], folded(affixed["name"])
        found += [place for place in places if (place.location, folded(place.name)) == meant]
    return list(dict.fromkeys(found))


def _stated(offer: Offer, places: Collection[Place], stated: Json) -> Iterator[tuple[Place, Keys]]:
    said = f"the adapter's places({offer.name!r})"
    if not isinstance(stated, Mapping):
        raise SettingsError(f"{said} must give a dict or None")
    top = members(offer.shape)
    known = {f"{n}.{inner}": (n, inner) for n in top if stated for inner in members(top[n])}
    arguments: dict[str, Keys] = {**known, **{name: (name,) for name in top}}
    for argument, place in ((str(key), str(value)) for key, value in stated.items()):
        if argument not in arguments:
            hint = suggestion(argument, arguments)
            raise SettingsError(f"{said} names {argument!r}, which the tool lacks.{hint}")
        if Place.parse(place) not in places:
            hint = suggestion(place, map(str, places))
            raise SettingsError(f"{said} names {place!r}, which the operation lacks.{hint}")
        yield Place.parse(place), arguments[argument]
