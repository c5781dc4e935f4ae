import asyncio
import json
import random
import threading
import time
from collections import Counter

import httpx
import pytest

from pytest_toolspec import SettingsError
from pytest_toolspec.runtime import Engine, Policy
from tests.runtime.shop import Mock, serving, shop


@pytest.fixture(params=["blocking", "async"])
def events(request):
    async def gather(engine, *batch):
        async with engine.astream(*batch) as stream:
            return [event async for event in stream]

    if request.param == "blocking":
        return lambda engine, *batch: list(engine.stream(*batch))
    return lambda *arguments: asyncio.run(gather(*arguments))


def test_results_keep_the_order_of_the_calls():
    engine, last_is_done = Engine(None), threading.Event()
    engine.tool(lambda: last_is_done.wait(60), name="first")
    engine.tool(lambda: 1 / 0, name="broken")
    engine.tool(lambda: last_is_done.set(), name="last")

    results = engine.batch([("first", {}), ("c2", "broken", {}), ("nothing", {}), ("last", {})])

    assert [result.error for result in results] == [None, "exception", "refused", None]
    assert (results[0].content, results[1].id) == ("true", "c2")
    assert engine.batch([]) == []


def test_a_batch_takes_the_providers_own_calls():
    call = {"type": "tool_use", "id": "u1", "name": "listOrders", "input": {}}
    assert [(r.id, r.ok) for r in Mock().engine("anthropic").batch([call])] == [("u1", True)]
    with pytest.raises(TypeError, match="or a tool call of openai"):
        Mock().engine().batch([call])


def test_as_many_run_at_once_as_the_limit_and_no_more(events):
    engine, together = Engine(None), threading.Barrier(50)
    engine.tool(lambda: together.wait(60), name="meet")
    running = most = 0
    for event in events(engine, [("meet", {})] * 100, 50):
        running += {"start": 1, "end": -1}[event.kind]
        most = max(most, running)
    assert (running, most) == (0, 50)
    with pytest.raises(SettingsError, match="limit must be"):
        engine.batch([], 0)


def test_each_call_has_a_start_and_an_end_or_error(events):
    seen = events(Mock().engine(), [("getOrder", {}), ("listOrders", {})], 1)
    assert [(e.kind, e.index, e.name, e.result and e.result.ok) for e in seen] == [
        ("start", 0, "getOrder", None),
        ("error", 0, "getOrder", False),
        ("start", 1, "listOrders", None),
        ("end", 1, "listOrders", True),
    ]


def test_leaving_a_stream_cancels_the_rest():
    engine, cancelled = Engine(None), threading.Semaphore(0)

    @engine.tool
    async def hang():
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.release()

    async def leave():
        async with engine.astream([("hang", {})] * 5, 1) as stream:
            raise KeyError(await anext(stream))

    with pytest.raises(KeyError):
        asyncio.run(leave())
    stream = engine.stream([("hang", {})] * 5, 1)
    assert next(stream).kind == "start"
    stream.close()
    assert cancelled.acquire(timeout=60)
    assert cancelled.acquire(timeout=60)
    assert not engine.history


@pytest.mark.parametrize("client", ["default", "async"])
def test_a_thousand_calls_to_a_failing_server_get_one_result_each(client):
    arrivals, over = [], threading.Event()

    def behave(request):
        is_post = request.command == "POST"
        number = int(json.loads(request.data)["item"] if is_post else request.path.split("/")[-1])
        arrivals.append(number)
        chance = random.Random(f"{number} {arrivals.count(number)}").random()
        time.sleep(chance / 200)
        if chance < 0.1:
            request.answer({"number": number}, 503)
        elif chance < 0.15:
            request.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{")
        elif chance < 0.16:
            over.wait(60)
        elif chance > 0.25:
            request.answer({"number": number})
        request.close_connection = 0.1 <= chance <= 0.25

    calls = [
        (f"c{n}", *(("createOrder", {"item": str(n)}) if n % 2 else ("getOrder", {"id": n})))
        for n in range(1000)
    ]

    async def run(url):
        async with httpx.AsyncClient(verify=False) as own:
            engine = Engine(shop(), server=url, client=own if client == "async" else None)
            engine.add_policy(Policy(timeout=1.5, retries=2, backoff=0))
            return await engine.abatch(calls, 1000 if client == "default" else 20)

    with serving(behave) as url:
        results = asyncio.run(run(url))
        over.set()

    assert [result.id for result in results] == [call[0] for call in calls]
    assert all(result.data == {"number": n} for n, result in enumerate(results) if result.status)
    assert {result.error for result in results} == {None, "http", "connection", "timeout"}
    counts = Counter(arrivals)
    assert max(counts[n] for n in range(1, 1000, 2)) == 1
    assert max(counts[n] for n in range(0, 1000, 2)) == 3
