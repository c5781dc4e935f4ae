import datetime
import json
import os
import subprocess
import sys

import pytest
import yaml

from pytest_toolspec import SpecError, load
from pytest_toolspec.spec.parsing import parse
from tests.support import one_operation, parameter

SPEC = one_operation(parameter("q", description="Từ khoá, 关键词 🙂"))
TEXTS = {
    "json": json.dumps(SPEC, indent=2, ensure_ascii=False),
    "yaml": yaml.safe_dump(SPEC, allow_unicode=True, sort_keys=False),
}


def value_of(text, name="a.yaml"):
    return parse(text.encode(), name).value


@pytest.mark.parametrize("syntax", TEXTS)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_encodings_give_the_same_tools_and_lines(tmp_path, syntax, newline, encoding):
    path = tmp_path / "Spéc file.TXT"
    path.write_bytes(TEXTS[syntax].replace("\n", newline).encode(encoding))

    tools = load(path)

    assert tools.definitions("openai") == load(SPEC).definitions("openai")
    line = tools.spec.line(tools["act"].operation.at / "operationId")
    assert "operationId" in TEXTS[syntax].splitlines()[line - 1]


@pytest.mark.parametrize("syntax", TEXTS)
def test_a_legacy_code_page_is_named_with_its_line(tmp_path, syntax):
    text = TEXTS[syntax].replace("Act on things", "Café")
    (path := tmp_path / "api").write_bytes(text.encode("cp1252", "replace"))

    with pytest.raises(SpecError, match="not UTF-8") as raised:
        load(path)

    assert "Café" in text.splitlines()[raised.value.line - 1]


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("no", "no"),
        ("on", "on"),
        ("2024-01-01", "2024-01-01"),
        ("12:30:00", "12:30:00"),
        ("=", "="),
        ("1e3", 1000.0),
        ("012", 12),
        ("0x1F", 31),
        ("~", None),
        (".nan", ".nan"),
        ("1e999", "1e999"),
        ("!!str 1", "1"),
    ],
)
def test_yaml_scalars_follow_version_1_2(written, value):
    assert repr(value_of(f"a: {written}")["a"]) == repr(value)


def test_unquoted_keys_and_versions_stay_text():
    text = "openapi: 3.1\ninfo: {version: 1.10}\n200: a\ntrue: b"
    assert value_of(text) == {
        "openapi": "3.1",
        "info": {"version": "1.10"},
        "200": "a",
        "true": "b",
    }


def test_unquoted_numbers_in_an_enum_of_strings_keep_their_spelling():
    schema = value_of("type: string\nenum: [1.10, 007, true]\ndefault: 1.10")
    assert schema == {"type": "string", "enum": ["1.10", "007", "true"], "default": "1.10"}


def test_merge_keys_yield_to_own_keys():
    assert value_of("a: &a {x: 1, y: 2}\nb: {y: 3, <<: *a}")["b"] == {"x": 1, "y": 3}


def test_flow_style_yaml_is_not_taken_for_broken_json():
    assert value_of("{a: [1, b]}") == {"a": [1, "b"]}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ('["a\nb"]', "a\nb"),
        ("[NaN]", "NaN"),
        ("[1e999]", "1e999"),
        ('["\\ud83d"]', "?"),
        ('["\\ud83d\\ude42"]', "🙂"),
        ("[123456789012345678901234567890]", 123456789012345678901234567890),
    ],
)
def test_json_with_one_reading_is_read(text, value):
    assert value_of(text, "a.json") == [value]


@pytest.mark.parametrize(
    "text",
    ['{\n"a": [{"b": 1,\n"c": ":{\\"",\n"b": 2}]}', 'a:\n- b: 1\n  c: ":{"\n  b: 2'],
    ids=["json", "yaml"],
)
def test_repeated_keys_are_found_with_both_lines(text):
    document = parse(text.encode(), "a")
    [(at, first_line)] = document.repeated_keys()
    assert (at.pointer, first_line, document.line(at.pointer)) == ("/a/0/b", 2, 4)
    assert (
        parse(text.replace('b": 2', 'd": 2').replace("b: 2", "d: 2").encode(), "a").repeated_keys()
        == []
    )


def test_a_mapping_from_a_yaml_1_1_loader_is_read_and_left_alone():
    day = datetime.date(2024, 1, 1)
    spec = one_operation(parameter("v", {"type": "string", "enum": [day]}), responses={200: {}})

    assert load(spec).request("act", {"v": "2024-01-01"}).url.query == b"v=2024-01-01"
    assert spec["paths"]["/things"]["post"]["parameters"][0]["schema"]["enum"] == [day]


@pytest.mark.parametrize(
    ("text", "reason", "line"),
    [
        ("", "it is empty", None),
        ("<html></html>", "not an OpenAPI document", None),
        ("[1]", "not an OpenAPI document", None),
        ("openapi: 4.0.0", "has version '4.0.0'", 1),
        ("openapi: 3.0.0\npaths: [a]", "'paths' must map", 2),
        ('{\n"openapi": "3.0.0",}', "Remove the comma", 2),
        # From Python 3.13, the parser points at the comma, and names it.
        ('{\n"openapi": "3.0.0",\n}', "Illegal trailing comma", 2)
        if sys.version_info >= (3, 13)
        else ('{\n"openapi": "3.0.0",\n}', "Remove the comma", 3),
        ('{\n// note\n"openapi": "3.0.0"}', "Remove the comment", 2),
        ("```yaml\nopenapi: 3.0.0\n```", "code fence", 1),
        ("a: 1\n<<<<<<< HEAD\nb: 2", "merge conflict", 3),
        ("openapi:\xa03.0.0\npaths: {}", "no-break space", 2),
        ("openapi: 3.0.0\n\tpaths: {}", "not tabs", 2),
        ("openapi: 3.0.0\npaths:\n  {id}: {}", "Quote it", 3),
        ("openapi: 3.0.0\n---\nopenapi: 3.0.0", "more than one YAML document", 3),
        ("a: b\nc: \x07", "not valid YAML", 2),
    ],
)
def test_a_file_that_is_no_spec_gives_one_message(tmp_path, text, reason, line):
    (path := tmp_path / "api").write_text(text, encoding="utf-8")

    with pytest.raises(SpecError, match=reason) as raised:
        load(path)

    assert (raised.value.file, raised.value.line) == (str(path), line)


def test_accented_paths_in_settings_and_references_open_under_an_ascii_locale(tmp_path):
    files = {
        "toolspec.toml": 'specs = ["spéc.json"]',
        "spéc.json": json.dumps(one_operation(parameter("q", {"$ref": "schéma.json"}))),
        "schéma.json": '{"type": "integer", "description": "Né"}',
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [sys.executable, "-m", "pytest_toolspec.cli", "generate", "-t", "mcp", "-o", "out"]

    subprocess.run(command, cwd=tmp_path, env=os.environ | ascii_only, check=True)

    [tool] = json.loads((tmp_path / "out/tools.json").read_bytes())
    assert tool["inputSchema"]["properties"]["q"] == json.loads(files["schéma.json"])


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    with pytest.raises(SpecError, match=r"nowhere\.json: cannot be read"):
        load(tmp_path / "nowhere.json")
    with pytest.raises(SpecError, match="is not a file"):
        load(tmp_path)


@pytest.mark.parametrize("last", ["1", "NaN"], ids=["strict", "lenient"])
def test_json_lines_hold_past_other_scripts_and_repeated_keys(last):
    lines = ['{"a": {"b": ["😀"]},', '"é": [{},', '{"ü": 1}],', '"a": {', f'"b": {last}}}}}']
    document = parse("\n".join(lines).encode(), "a.json")
    assert [document.line(p) for p in ("/é", "/é/1/ü", "/a", "/a/b", "/a/c")] == [2, 3, 4, 5, 4]
