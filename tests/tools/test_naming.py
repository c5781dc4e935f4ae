import re

import pytest

from pytest_toolspec import CallRefused, load
from tests.support import document, one_operation, parameter, record, schema_of


def names(ids, **settings):
    paths = {path: {"get": {"operationId": name}} for path, name in ids.items()}
    return {tool.path: tool.name for tool in load(document(paths), **settings)}


@pytest.mark.parametrize(
    ("given", "name"),
    [
        ("list-pets_2", "list-pets_2"),
        ("repos/get content", "repos_get_content"),
        ("créer", "creer"),
        ("2fa", "_2fa"),
        ("查询", "getUsersByUserId"),
        (None, "getUsersByUserId"),
    ],
)
def test_names_are_valid_at_every_provider(given, name):
    assert names({"/users/{user_id}": given}) == {"/users/{user_id}": name}


def test_an_alias_beats_the_extension_which_beats_the_operation_id():
    spec = one_operation(**{"x-toolspec-name": "written"})
    assert "api_written" in load(spec, prefix="api_")
    assert "api_chosen" in load(spec, prefix="api_", aliases={"act": "chosen"})


@pytest.mark.parametrize("ids", [("a.b", "a/b", "a b"), [f"{'x' * 70}{n}" for n in range(3)]])
def test_removing_an_operation_hands_its_name_to_no_other(ids):
    paths = dict(zip(("/1", "/2", "/3"), ids, strict=True))
    before = names(paths)
    del paths["/1"]

    assert len(set(before.values())) == 3
    assert all(re.fullmatch(r"\w{1,57}_[0-9a-f]{6}", name) for name in before.values())
    assert names(dict(reversed(paths.items()))) == {path: before[path] for path in paths}


def test_parameters_of_one_name_take_their_location():
    parameters = parameter("id", location="path"), parameter("id"), parameter("body")
    spec = one_operation(*parameters, body=record(id="string"), path="/{id}")

    assert list(schema_of(spec)["properties"]) == ["path_id", "query_id", "query_body", "body"]
    assert list(schema_of(spec, body="flat")["properties"])[-2:] == ["body", "body_id"]
    with pytest.raises(CallRefused, match="could mean path_id or query_id"):
        load(spec).request("act", {"id": "1", "body": {}})


@pytest.mark.parametrize("name", ["$top", "page[size]", "created<", "名字", "x" * 80])
def test_a_rejected_argument_name_is_renamed_and_both_spellings_work(name):
    tools = load(one_operation(parameter(name)))
    [renamed] = tools["act"].parameters["properties"]

    assert re.fullmatch(r"[A-Za-z0-9_.-]{1,64}", renamed)
    for spelling in (name, renamed):
        assert dict(tools.request("act", {spelling: "1"}).url.params) == {name: "1"}


def test_renamed_arguments_stay_apart():
    wire_names = ["top", "$top", "@top", "at<", "at>"]
    tools = load(one_operation(*map(parameter, wire_names)))
    call = dict(zip(tools["act"].parameters["properties"], wire_names, strict=True))
    assert dict(tools.request("act", call).url.params) == {name: name for name in wire_names}


@pytest.mark.parametrize(
    ("summary", "description", "shown"),
    [
        ("List", "All of them.", "List\n\nAll of them."),
        ("List pets", "List pets by name.", "List pets by name."),
        ("List", None, "List"),
        (None, None, "POST /things"),
    ],
)
def test_descriptions(summary, description, shown):
    assert load(one_operation(summary=summary, description=description))["act"].description == shown
