from email.parser import BytesParser
from urllib.parse import unquote

import pytest

from pytest_toolspec import CallRefused, load
from tests.support import SERVER, one_operation, parameter, record

FORM = "application/x-www-form-urlencoded"
STRINGS = {"type": "array", "items": {"type": "string"}}
BINARY = {"type": "string", "format": "binary"}


def request(spec, arguments=None, **options):
    return load(spec).request("act", arguments, **options)


def in_path(value, path="/files/{name}/meta", **fields):
    spec = one_operation(parameter("name", location="path", **fields), path=path)
    return request(spec, {"name": value}).url.raw_path.decode()


def parts(sent):
    head = f"Content-Type: {sent.headers['content-type']}\r\n\r\n".encode()
    return [
        (
            part.get_param("name", header="content-disposition"),
            part["content-type"],
            part.get_payload(decode=True),
        )
        for part in BytesParser().parsebytes(head + sent.content).get_payload()
    ]


@pytest.mark.parametrize("value", ["a/b", "../x", "a?x=1#y", "%2e%2e", "{name}", "猫 \\", "a\r\n"])
def test_a_path_value_stays_one_segment(value):
    assert [unquote(part) for part in in_path(value).split("/")] == ["", "files", value, "meta"]


@pytest.mark.parametrize("value", ["", ".", ".."])
def test_a_path_value_that_addresses_another_resource_is_refused(value):
    with pytest.raises(CallRefused, match="another resource"):
        in_path(value)


def test_a_multi_segment_value_keeps_its_slashes_but_cannot_climb():
    marked = {"x-multi-segment": True}
    assert in_path("src/a b.py", **marked) == "/files/src/a%20b.py/meta"
    assert in_path("a/b", path="/{+name}") == "/a/b"
    spec = one_operation(parameter("name", location="path"), path="/{name}")
    assert load(spec, multi_segment=["name"]).request("act", {"name": "a/b"}).url.path == "/a/b"
    for value in ("a/../b", "/a", "a//b"):
        with pytest.raises(CallRefused):
            in_path(value, **marked)


@pytest.mark.parametrize(
    ("path", "target"),
    [("/a#Action=Get", "/a?q=1"), ("/a?list", "/a?list&q=1"), ("/a?s={q}", "/a?s=1")],
)
def test_path_keys_with_a_fragment_or_a_query(path, target):
    assert (
        request(one_operation(parameter("q"), path=path), {"q": "1"}).url.raw_path
        == target.encode()
    )


def test_the_nearest_server_is_used_with_its_defaults():
    server = {
        "url": "https://{region}.example.test/v1/",
        "variables": {"region": {"default": "eu"}},
    }
    spec = one_operation(servers=[server])
    assert request(spec).url == "https://eu.example.test/v1/things"
    assert request(spec, server="http://localhost:1/x/").url == "http://localhost:1/x/things"
    assert request(one_operation()).url == f"{SERVER}/things"
    assert request(one_operation() | {"servers": []}).url == "/things"


@pytest.mark.parametrize(
    ("declared", "value", "query"),
    [
        (parameter("v", "boolean"), False, "v=false"),
        (parameter("v", "integer"), 0, "v=0"),
        (parameter("v", "number"), -0.00005, "v=-0.00005"),
        (parameter("v", "number"), 1e21, "v=1e%2B21"),
        (parameter("v"), "", "v="),
        (parameter("v"), "a&b=c+d #", "v=a%26b%3Dc%2Bd%20%23"),
        (parameter("v", allowReserved=True), "a/b:c&d#", "v=a/b:c%26d%23"),
        (parameter("v", STRINGS, explode=False), ["a,b", "c"], "v=a%2Cb,c"),
        (parameter("v", STRINGS), [], ""),
        (parameter("v", {"type": "string", "nullable": True}), None, ""),
        (parameter("v", "object", style="deepObject"), {"a": {"b": 1}}, "v%5Ba%5D%5Bb%5D=1"),
        ({"name": "v", "in": "query", "content": {"application/json": {}}}, [1], "v=%5B1%5D"),
    ],
)
def test_query_values(declared, value, query):
    assert request(one_operation(declared, method="get"), {"v": value}).url.query == query.encode()


@pytest.mark.parametrize(("method", "required"), [("delete", False), ("get", True)])
def test_an_empty_array_must_not_vanish(method, required):
    spec = one_operation(parameter("ids", STRINGS, required=required), method=method)
    with pytest.raises(CallRefused, match=r"ids: \[\] is empty"):
        request(spec, {"ids": []})


def test_an_item_that_holds_its_delimiter_is_refused():
    spec = one_operation(parameter("v", STRINGS, style="pipeDelimited"))
    with pytest.raises(CallRefused, match="separates the values"):
        request(spec, {"v": ["a|b"]})


@pytest.mark.parametrize("value", ["a\r\nX-Admin: 1", "a\nb", "é", " a", "\0"])
def test_what_a_header_cannot_carry_is_refused(value):
    tools = load(one_operation(parameter("X-A", location="header")), expose_headers=["x-*"])
    assert tools.request("act", {"X-A": 'W/"a b"'}).headers["x-a"] == 'W/"a b"'
    with pytest.raises(CallRefused, match="in a header"):
        tools.request("act", {"X-A": value})


def test_a_cookie_value_cannot_add_a_cookie():
    tools = load(one_operation(parameter("c", location="cookie")), expose_headers=["c"])
    sent = tools.request("act", {"c": "1; admin=1"}, headers={"Cookie": "own=2"})
    assert sent.headers["cookie"] == "c=1%3B%20admin%3D1; own=2"


@pytest.mark.parametrize(
    ("media_type", "schema", "value", "sent_as", "content"),
    [
        ("application/vnd.a+json", "object", {"a": "é"}, None, '{"a":"é"}'.encode()),
        ("text/json", "boolean", False, None, b"false"),
        ("*/*", "object", {}, "application/json", b"{}"),
        ("application/*+json", "array", [], "application/json", b"[]"),
        ("text/plain", "string", "é\n", None, "é\n".encode()),
        ("text/plain; charset=latin-1", "string", "é", None, b"\xe9"),
        ("application/xml", "object", "<a/>", None, b"<a/>"),
        ("image/png", "string", "AAE=", None, b"\0\1"),
        (FORM, "object", {"a": [1, 2], "m": {"k": True}}, None, b"a=1&a=2&m%5Bk%5D=true"),
    ],
)
def test_bodies(media_type, schema, value, sent_as, content):
    spec = one_operation(body={"type": schema}, media_type=media_type, method="delete")
    sent = request(spec, {"body": value})
    assert (sent.headers["content-type"], sent.content) == (sent_as or media_type, content)


def test_json_is_preferred_whatever_the_order():
    spec = one_operation(body=record(a="string"), media_type=FORM)
    content = spec["paths"]["/things"]["post"]["requestBody"]["content"]
    content["application/json"] = content[FORM]
    assert request(spec, {"body": {"a": "x"}}).content == b'{"a":"x"}'


def test_nested_forms_use_brackets_and_indexes():
    encoding = {"items": {"style": "deepObject"}, "j": {"contentType": "application/json"}}
    spec = one_operation(body={"type": "object"}, media_type=FORM, encoding=encoding)
    sent = request(spec, {"body": {"items": [{"id": "a", "tags": ["x"]}], "j": {"a": None}}})
    assert unquote(sent.content) == 'items[0][id]=a&items[0][tags][0]=x&j={"a":null}'


def test_multipart_has_a_part_per_value():
    body = record(
        n="integer", meta="object", tags=STRINGS, files={"type": "array", "items": BINARY}
    )
    encoding = {"files": {"contentType": "image/png, image/gif"}}
    spec = one_operation(body=body, media_type="multipart/form-data", encoding=encoding)
    value = {"n": "1", "meta": {"a": 1}, "tags": ["x", "y"], "files": ["AAE="]}
    assert parts(request(spec, {"body": value})) == [
        ("n", None, b"1"),
        ("meta", "application/json", b'{"a":1}'),
        ("tags", None, b"x"),
        ("tags", None, b"y"),
        ("files", "image/png", b"\0\1"),
    ]


def test_an_argument_never_names_a_local_file(tmp_path):
    (path := tmp_path / "a.txt").write_text("private")
    spec = one_operation(body=record(file=BINARY), media_type="multipart/form-data")
    with pytest.raises(CallRefused, match="in base64"):
        request(spec, {"body": {"file": str(path)}})


@pytest.mark.parametrize(("layout", "missing"), [("nested", "body"), ("flat", "name")])
def test_a_fixed_field_sends_no_optional_body_that_lacks_a_required_one(layout, missing):
    spec = one_operation(body=record(["name"], name="string", owner="string"))
    spec["paths"]["/things"]["post"]["requestBody"]["required"] = False
    tools = load(spec, fixed={"body.owner": "me"}, body=layout)
    assert tools.request("act", {"name": "a"}).content == b'{"name":"a","owner":"me"}'
    with pytest.raises(CallRefused, match=f"{missing}: is required"):
        tools.request("act", {})


def test_an_empty_credential_counts_as_not_supplied():
    schemes = {
        "Token": {"type": "http", "scheme": "bearer"},
        "Key": {"type": "apiKey", "in": "query", "name": "key"},
    }
    spec = one_operation(security=[{"Token": []}, {"Key": []}])
    spec["components"] = {"securitySchemes": schemes}
    sent = request(spec, credentials={"Token": "", "Key": "k"})
    assert (sent.url.query, sent.headers.get("authorization")) == (b"key=k", None)


@pytest.mark.parametrize(("layout", "missing"), [("nested", "body.name"), ("flat", "name")])
def test_a_credential_sends_no_optional_body_that_lacks_a_required_field(layout, missing):
    spec = one_operation(body=record(["name"], name="string", token="string"))
    spec["paths"]["/things"]["post"]["requestBody"]["required"] = False
    tools = load(spec, credential_parameters=["token"], body=layout)
    assert tools.request("act", {}).content == b""
    with pytest.raises(CallRefused, match=f"- {missing}: is required"):
        tools.request("act", {}, credentials={"token": "s"})
