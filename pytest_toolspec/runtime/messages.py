"""What SDKs return, whole or as a stream, as plain data."""

from collections.abc import Iterable, Mapping

from pytest_toolspec.values import Json, JsonObject, compact

_ENVELOPE_DEPTH = 16
"""Below this are only a call's arguments, which the caster refuses if they go too deep."""


def plain(value: Json, depth: int = 0) -> Json:
    """A value with each of an SDK's models in it replaced by what the provider sent."""
    if hasattr(value, "model_dump"):
        # The JSON mode would turn an infinite argument into null, and raise for a deep one.
        return value.model_dump(by_alias=True, exclude_unset=True, warnings=False)
    if depth > _ENVELOPE_DEPTH or not isinstance(value, Mapping | list | tuple):
        return value
    if isinstance(value, Mapping):
        return {key: plain(item, depth + 1) for key, item in value.items()}
    return [plain(item, depth + 1) for item in value]


def assemble(chunks: Iterable[Json]) -> JsonObject:
    """The assistant message that a stream of OpenAI-style chunks, or of their deltas, spells out.

    Arguments are joined and not completed, so a call that the stream cut off is refused.
    """
    message: JsonObject = {"role": "assistant", "content": None}
    calls: list[JsonObject] = []
    by_index: dict[int | None, JsonObject] = {}
    for delta in (delta for chunk in chunks for delta in _deltas(plain(chunk))):
        for key, text in delta.items():
            if key != "role" and isinstance(text, str):
                message[key] = (message.get(key) or "") + text
        for piece in delta.get("tool_calls") or ():
            call = by_index.get(index := piece.pop("index", None))
            # Some servers give all calls the same index, or none. Then the id tells them apart.
            if call is None or (piece.get("id") and call["id"] not in (None, piece["id"])):
                function = {"name": "", "arguments": ""}
                call = by_index[index] = {"id": None, "type": "function", "function": function}
                calls.append({"index": index or 0, "call": call})
            _extend(call, piece)
    in_order = [entry["call"] for entry in sorted(calls, key=lambda entry: entry["index"])]
    return {**message, "tool_calls": in_order} if calls else message


def _deltas(chunk: JsonObject) -> list[JsonObject]:
    if not chunk.keys() & {"choices", "object", "usage"}:
        return [chunk]
    # Choices are alternative answers, of which the first counts.
    return [each.get("delta") or {} for each in chunk.get("choices") or () if not each.get("index")]


def _extend(call: JsonObject, piece: JsonObject) -> None:
    function, more = call["function"], piece.pop("function", None) or {}
    call |= {key: value for key, value in piece.items() if value}
    # A name comes in pieces, or whole with every piece.
    if more.get("name") and more["name"] != function["name"]:
        function["name"] += more["name"]
    # Some compatible servers send the arguments whole, as an object.
    text = more.get("arguments") or ""
    function["arguments"] += text if isinstance(text, str) else compact(text)
