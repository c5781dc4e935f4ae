"""How one of a converter's tools lays out its arguments: what it lacks, and how to write a call."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from pytest_toolspec.converters.inference import Placement
from pytest_toolspec.converters.offers import folded, is_open, members
from pytest_toolspec.converters.places import BODY, WHOLE_BODY, Need, Place
from pytest_toolspec.fuzz.shapes import Shape
from pytest_toolspec.values import Json, JsonObject


@dataclass(frozen=True)
class Layout:
    shape: Shape
    """The converter's own schema of a call."""
    needs: Mapping[Place, Need]
    placement: Placement
    strict: bool
    """Whether its definition has no way to leave a value out but null."""
    body_is_known: bool
    """False where the operation has bodies of several schemas, so a converter may offer any."""

    @cached_property
    def missing(self) -> list[Place]:
        """The places that no known argument fills. Of a body, either the whole or its fields."""
        fields = [place for place in self.needs if place.location == BODY and place.name]
        absent = [place for place in self.needs if not self._can_fill(place)]
        reached = (
            field for field in fields if field not in absent or field in self.placement.shared
        )
        has_parts = any(self.needs[field].wanted for field in reached)
        if has_parts or WHOLE_BODY not in absent:
            return [place for place in absent if place != WHOLE_BODY]
        return [place for place in absent if place not in fields]

    @property
    def lost(self) -> list[Place]:
        """What a model has no way to set, whatever the arguments that were not placed may mean."""
        wanted = (place for place in self.missing if self.needs[place].wanted)
        return [place for place in wanted if not self._may_be_offered(place)]

    def loss(self, place: Place) -> str:
        """A lost place, in words."""
        if other := self.placement.shared.get(place):
            return f"one argument fills both {other} and {place}"
        return f"no argument fills {'the body' if place == WHOLE_BODY else place}"

    @property
    def doubt(self) -> str:
        """Why some of what is missing cannot be called lost; empty if all of it can."""
        unsure = [p for p in self.missing if self.needs[p].wanted and self._may_be_offered(p)]
        if not unsure:
            return ""
        arguments = ", ".join(".".join(keys) for keys in self.placement.unplaced)
        why = f"nor where {arguments} may go" if arguments else "and it has several bodies"
        return (
            f"no argument is known for {', '.join(map(str, unsure))}, {why}; "
            "the adapter can say it with places()"
        )

    def write(self, call: Mapping[str, Json]) -> JsonObject | None:
        """A call that is keyed by place, as the converter takes it; None if it cannot be said."""
        arguments: JsonObject = {}
        for place, value in self._spread(call):
            keys = self.placement.arguments.get(place)
            if keys is None and place.location == BODY and self._takes_any_field(place.name):
                keys = (place.name,)
            if keys is None:
                return None
            holder = arguments.setdefault(keys[0], {}) if len(keys) > 1 else arguments
            holder[keys[-1]] = value
        # With its fields at the top, an empty body cannot be told from none.
        if call.get(BODY) == {} and self._is_flat and not self.needs[WHOLE_BODY].required:
            return None
        for group in {keys[0] for keys in self.placement.arguments.values() if len(keys) > 1}:
            if group in self.shape.required:
                arguments.setdefault(group, {})
        return dict(self._respelled(arguments, self.shape))

    def _spread(self, call: Mapping[str, Json]) -> Iterator[tuple[Place, Json]]:
        for key, value in call.items():
            if key == BODY and self._is_flat and isinstance(value, dict):
                yield from ((Place(BODY, name), item) for name, item in value.items())
            else:
                yield Place.parse(key), value

    @property
    def _is_flat(self) -> bool:
        return WHOLE_BODY not in self.placement.arguments

    def _takes_any_field(self, name: str) -> bool:
        return bool(name) and is_open(self.shape) and name not in members(self.shape)

    def _can_fill(self, place: Place) -> bool:
        if place in self.placement.arguments:
            return True
        if place.location != BODY:
            return False
        if self._is_flat:
            return self._takes_any_field(place.name) if place.name else is_open(self.shape)
        body = self.shape
        for key in self.placement.arguments[WHOLE_BODY]:
            body = members(body)[key]
        listed = set(map(folded, members(body)))
        return not listed or is_open(body) or folded(place.name) in listed

    def _may_be_offered(self, place: Place) -> bool:
        if place.location == BODY and not self.body_is_known:
            return True
        return bool(self.placement.unplaced) and place not in self.placement.shared

    def _respelled(self, value: Json, shape: Shape) -> Json:
        """A value with its keys as the converter spells them, at every depth."""
        if isinstance(value, list):
            return [self._respelled(item, shape.child(index)) for index, item in enumerate(value)]
        if not isinstance(value, dict):
            return value
        known = members(shape)
        renames = shape is not self.shape and not is_open(shape)
        spellings = {folded(name): name for name in known if renames and name not in value}
        nullable = (name for name in shape.required if self.strict and name in known)
        result: JsonObject = {name: None for name in nullable if known[name].accepts(None)}
        for key, item in value.items():
            name = key if key in known else spellings.get(folded(key)) or key
            result[name] = self._respelled(item, known[name]) if name in known else item
        return result
