import asyncio
import threading

import httpx
import jsonschema
import pytest
import respx
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_toolspec import load, testing
from pytest_toolspec.testing import Backend, arguments
from tests.runtime.shop import shop
from tests.support import SERVER, document, one_operation, parameter, record


def test_the_public_names():
    assert " ".join(testing.__all__) == (
        "LEFT_OUT Audit Backend Change Check Draft Flaw Habit ReceivedCall Spot arguments "
        "spec_check text_habit tool_check value_habit"
    )


def answer(responses):
    return Backend(load(one_operation(responses=responses))).engine().execute("act")


def content(media_type="application/json", **media):
    return {"description": "", "content": {media_type: media}}


@pytest.mark.parametrize(
    ("responses", "status", "data"),
    [
        ({"400": content(example=0), "201": content(example={"a": 1})}, 201, {"a": 1}),
        ({"2XX": content(examples={"one": {"value": [1]}})}, 200, [1]),
        ({"default": content(example='{"a": 1}')}, 200, {"a": 1}),
        ({"200": content("text/csv", example="a,b")}, 200, "a,b"),
        ({"200": content(schema={"type": "object", "example": {"a": 1}})}, 200, {"a": 1}),
        ({"200": content(schema=record(n={"type": "integer", "example": 0}))}, 200, {"n": 0}),
        ({"204": {"description": ""}}, 204, ""),
        ({"404": content(example=0)}, 200, ""),
    ],
)
def test_it_answers_with_the_specs_example(responses, status, data):
    result = answer(responses)
    assert (result.status, result.data) == (status, data)


def test_without_a_valid_example_it_makes_up_the_same_valid_answer_each_time():
    schema = record(
        ["id", "tags"],
        id={"type": "integer", "minimum": 5, "example": "five", "readOnly": True},
        tags={"type": "array", "items": {"enum": ["a", "b"]}},
        password={"type": "string", "writeOnly": True},
    )
    first, second = (answer({"200": content(schema=schema)}).data for _ in range(2))
    jsonschema.validate(first, schema)
    assert (first, "password" in first) == (second, False)


@pytest.mark.parametrize(
    ("layout", "expected"),
    [("nested", {"id": 7, "body": {"item": "tea"}}), ("flat", {"id": 7, "item": "tea"})],
)
def test_calls_are_recorded_as_arguments(layout, expected):
    backend = Backend(shop(body=layout))
    assert backend.engine().execute("updateOrder", {"id": "7", "item": "tea"}).ok
    [call] = backend.calls
    assert (call.tool, call.arguments, call.problems) == ("updateOrder", expected, [])


def test_any_httpx_client_reaches_it_and_is_held_to_the_spec():
    async def get():
        async with httpx.AsyncClient(verify=False) as client:
            return await client.get(f"{SERVER}/orders/1")

    with Backend(shop()) as backend, httpx.Client(base_url=SERVER, verify=False) as client:
        backend["createOrder"].respond(201)
        invalid = client.post("/orders", json={"item": 1})
        statuses = [invalid, client.get("/nothing"), asyncio.run(get())]
        with pytest.raises(respx.models.AllMockedAssertionError):
            client.get("http://127.0.0.1:1/")
    assert [response.status_code for response in statuses] == [400, 404, 200]
    assert "body.item" in invalid.json()["problems"][0]
    assert [call.tool for call in backend.calls] == ["createOrder", None, "getOrder"]


def test_routes_of_one_shape_are_told_apart_by_their_schemas():
    by_id = {"operationId": "byId", "parameters": [parameter("id", "integer", "path")]}
    by_name = {"operationId": "byName", "parameters": [parameter("name", "string", "path")]}
    backend = Backend(load(document({"/{id}": {"get": by_id}, "/{name}": {"get": by_name}})))
    backend.engine().batch([("byName", {"name": "ann"}), ("byId", {"id": 1})], 1)
    assert [(call.tool, call.problems) for call in backend.calls] == [("byName", []), ("byId", [])]


def test_an_answer_can_be_overridden():
    backend = Backend(shop())
    backend["getOrder"].respond(404, json={"why": "gone"})
    backend["listOrders"].side_effect = [httpx.ReadTimeout, httpx.Response(200, json=[1])]
    calls = [("getOrder", {"id": 1}), ("listOrders", {}), ("listOrders", {})]
    results = backend.engine().batch(calls, 1)
    assert [result.error for result in results] == ["http", "timeout", None]
    assert (backend["listOrders"].call_count, backend["deleteOrder"].called) == (2, False)
    with pytest.raises(KeyError, match="Did you mean 'getOrder'"):
        backend["getOrdr"]


def test_first_calls_that_arrive_together_are_all_answered_and_counted(monkeypatch):
    backend, together, route = Backend(shop()), threading.Barrier(2), respx.Router.route

    def once_both_are_here(router):
        together.wait(20)
        return route(router)

    monkeypatch.setattr(respx.Router, "route", once_both_are_here)
    assert [result.ok for result in backend.engine().batch([("listOrders", {})] * 2)] == [True] * 2
    assert backend["listOrders"].call_count == 2


@pytest.mark.parametrize("servers", [[], [{"url": "/v1"}], [{"url": "https://{tenant}.a.test"}]])
def test_its_engine_has_stand_ins_for_what_the_application_supplies(servers):
    tenant = parameter("X-Tenant", {"type": "string", "format": "uuid"}, "header", required=True)
    spec = one_operation(tenant, parameter("api_key", required=True))
    backend = Backend(load({**spec, "servers": servers}))
    assert backend.engine().execute("act").ok
    assert backend.calls[0].request.url.params["api_key"]


TOOLS = shop()


@pytest.mark.parametrize("target", ["openai", "openai-strict"])
@settings(derandomize=True, database=None, deadline=None, max_examples=15)
@given(data=st.data())
def test_drawn_arguments_reach_the_backend(target, data):
    drawn = data.draw(arguments(TOOLS, "updateOrder", target, habits=True))
    assert Backend(TOOLS).engine(target).execute("updateOrder", drawn).ok
