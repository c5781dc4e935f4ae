"""The chat loop: model, tools, model, through the caller's `openai` or `anthropic` client."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import Any, Literal, NamedTuple

from pytest_toolspec.errors import SettingsError
from pytest_toolspec.runtime.batches import PARALLEL, require_limit
from pytest_toolspec.runtime.engine import Engine
from pytest_toolspec.runtime.messages import plain
from pytest_toolspec.runtime.results import Result
from pytest_toolspec.runtime.routing import Router
from pytest_toolspec.runtime.waiting import AWAITING, BLOCKING, Mode, finish
from pytest_toolspec.values import Json, JsonObject

Stop = Literal["answer", "max_turns", "length"]

_CUT_OFF = "The call was not made, because the reply that held it was cut off."


@dataclass(frozen=True)
class Conversation:
    answer: str | None
    """The model's last text; None if it was still calling tools at the turn limit."""
    stop: Stop
    messages: list[JsonObject]
    """All of it, with every call answered, so that it can be carried on."""
    results: list[Result]


class _Reply(NamedTuple):
    items: list[JsonObject]
    """What to append to the conversation."""
    text: str
    is_cut: bool
    is_paused: bool = False


def _chat_reply(response: JsonObject) -> _Reply:
    choice = response["choices"][0]
    # Unknown fields go back as well: DeepSeek requires its `reasoning_content`.
    message = {key: value for key, value in choice["message"].items() if value not in (None, [])}
    text = _text(message.get("content")) or message.get("refusal", "")
    message = {"role": "assistant", "content": None if "tool_calls" in message else "", **message}
    return _Reply([message], text, choice.get("finish_reason") == "length")


def _responses_reply(response: JsonObject) -> _Reply:
    said = (item["content"] for item in response["output"] if item["type"] == "message")
    is_cut = response.get("status") == "incomplete"
    return _Reply(response["output"], "".join(map(_text, said)), is_cut)


def _anthropic_reply(response: JsonObject) -> _Reply:
    content, reason = response["content"], response.get("stop_reason")
    items = [{"role": "assistant", "content": content}] if content else []
    is_cut = reason in ("max_tokens", "model_context_window_exceeded")
    return _Reply(items, _text(content), is_cut, reason == "pause_turn")


class _Endpoint(NamedTuple):
    method: str
    history: str
    read: Callable[[JsonObject], _Reply]
    defaults: JsonObject


_CHAT = _Endpoint("chat.completions.create", "messages", _chat_reply, {})
_ENDPOINTS = {
    "openai": _CHAT,
    "deepseek": _CHAT,
    "openai-responses": _Endpoint("responses.create", "input", _responses_reply, {}),
    "anthropic": _Endpoint("messages.create", "messages", _anthropic_reply, {"max_tokens": 4096}),
}


def chat(
    engine: Engine,
    client: Any,
    model: str,
    messages: str | Sequence[Json],
    *,
    max_turns: int = 10,
    router: Router | None = None,
    max_tools: int = 10,
    parallel: int = PARALLEL,
    **options: Any,
) -> Conversation:
    """Ask a model, and run its calls, until it answers or has had `max_turns` turns.

    A router picks `max_tools` tools for what the user said. `options` go to the client, whose
    errors are raised.
    """
    loop = _Loop(engine, client, messages, router, max_tools, {"model": model, **options})
    return finish(loop.run(BLOCKING, max_turns, parallel))


async def achat(
    engine: Engine,
    client: Any,
    model: str,
    messages: str | Sequence[Json],
    *,
    max_turns: int = 10,
    router: Router | None = None,
    max_tools: int = 10,
    parallel: int = PARALLEL,
    **options: Any,
) -> Conversation:
    """The async twin of `chat`."""
    loop = _Loop(engine, client, messages, router, max_tools, {"model": model, **options})
    return await loop.run(AWAITING, max_turns, parallel)


@dataclass
class _Loop:
    engine: Engine
    client: Any
    opening: str | Sequence[Json]
    router: Router | None
    max_tools: int
    options: JsonObject

    async def run(self, mode: Mode, max_turns: int, parallel: int) -> Conversation:
        require_limit(max_turns, "max_turns")
        require_limit(parallel, "parallel")
        engine, (endpoint, create) = self.engine, self._endpoint()
        is_question = isinstance(self.opening, str)
        messages = plain(
            [{"role": "user", "content": self.opening}] if is_question else self.opening
        )
        options = {**endpoint.defaults, **self.options}
        # A provider's own tools, such as a web search, may stand beside the engine's.
        tools = [*await mode.call(partial(self._tools, messages)), *options.pop("tools", ())]
        options |= {"tools": tools} if tools else {}
        results: list[Result] = []
        for _ in range(max_turns):
            response = await mode.call(partial(create, **options, **{endpoint.history: messages}))
            reply = endpoint.read(plain(response))
            calls = engine.calls(reply.items)
            if reply.is_cut:
                # Anthropic closes the JSON of a call that was cut, so it would look whole.
                made = [
                    Result(id=c.id, name=c.name, content=_CUT_OFF, error="refused") for c in calls
                ]
            else:
                made = await mode.call(partial(engine.abatch, calls, parallel)) if calls else []
            messages = [*messages, *reply.items, *engine.messages(made)]
            results += made
            if reply.is_cut or not (calls or reply.is_paused):
                stop: Stop = "length" if reply.is_cut else "answer"
                return Conversation(reply.text, stop, messages, results)
        return Conversation(None, "max_turns", messages, results)

    def _endpoint(self) -> tuple[_Endpoint, Callable[..., Any]]:
        if self.options.get("stream"):
            raise SettingsError("chat does not stream; use assemble and Engine.respond for that")
        target = self.engine.target
        try:
            endpoint = _ENDPOINTS[target.removesuffix("-strict")]
            return endpoint, attrgetter(endpoint.method)(self.client)
        except (KeyError, AttributeError):
            raise SettingsError(
                f"a client of the type {type(self.client).__name__} cannot chat in the target "
                f"{target!r}; give the engine the client's target: {', '.join(_ENDPOINTS)}"
            ) from None

    def _tools(self, messages: list[JsonObject]) -> list[JsonObject]:
        if self.router is None:
            return self.engine.definitions()
        said = (_text(each.get("content")) for each in messages if each.get("role") == "user")
        # "Yes, do it" means nothing without the message before it.
        query = "\n".join(reversed(list(filter(None, said))[-2:]))
        return self.engine.definitions(self.router.select(query, self.max_tools))


def _text(content: Json) -> str:
    if isinstance(content, list):
        return "".join(part.get("text") or "" for part in content)
    return content or ""
