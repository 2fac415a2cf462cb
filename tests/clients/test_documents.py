import json
import tomllib

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gardener_mcp.clients.jsonc import JsonDocument
from gardener_mcp.clients.toml_text import TomlDocument
from support.clients import is_subsequence

ENTRY = {"command": 'C:\\Jo\'s "tools"\\é', "args": [], "env": {"A": "// no comment"}}

gaps = st.sampled_from(["", " ", "\n", "\n\t", "\r\n  ", ' // "x", }\n', "/* ] , */", "\n/*\n*/\n"])
strings = st.text('a/*"\\,:}]é\n ', max_size=4).map(json.dumps)


@st.composite
def containers(draw, values, brackets):
    items = draw(st.lists(values, max_size=3))
    if brackets == "{}":
        items = [f'"k{n}"{draw(gaps)}:{draw(gaps)}{item}' for n, item in enumerate(items)]
    body = ",".join(draw(gaps) + item + draw(gaps) for item in items)
    comma = "," if items and draw(st.booleans()) else ""
    return brackets[0] + body + comma + draw(gaps) + brackets[1]


values = st.recursive(
    strings | st.sampled_from(["1", "-2.5e3", "null", "true"]),
    lambda inner: containers(inner, "{}") | containers(inner, "[]"),
    max_leaves=4,
)
thorough = settings(deadline=None, database=None, suppress_health_check=list(HealthCheck))


@thorough
@given(gaps, containers(values, "{}"), gaps)
def test_adding_to_any_json_only_inserts_and_removing_takes_it_back(before, body, after):
    text = before + body + after
    document = JsonDocument(text)
    data = document.data
    document.set(("gardener",), ENTRY)
    assert document.data == data | {"gardener": ENTRY}
    assert is_subsequence(text, document.text)
    document.remove(("gardener",))
    assert document.data == data
    assert "".join(document.text.split()) == "".join(text.split())


@thorough
@given(containers(values, "[]"), st.integers(0, 2))
def test_any_item_can_be_removed_from_a_json_array(array, index):
    document = JsonDocument(f'{{"a": {array}}}')
    document.set(("a", len(document.data["a"])), "ours")
    items = document.data["a"]
    index %= len(items)
    document.remove(("a", index))
    assert document.data["a"] == items[:index] + items[index + 1 :]


def test_json_is_added_in_the_style_of_its_file():
    document = JsonDocument('{\r\n\t"a": 1, // one\r\n}\r\n')
    document.set(("b",), {"c": 2})
    assert document.text == '{\r\n\t"a": 1, // one\r\n\t"b": {\r\n\t\t"c": 2\r\n\t},\r\n}\r\n'


def test_a_comma_goes_before_a_trailing_comment():
    document = JsonDocument('{\n  "a": 1 // one\n}')
    document.set(("b",), 2)
    assert document.text == '{\n  "a": 1, // one\n  "b": 2\n}'


def test_of_two_equal_json_keys_the_effective_one_is_edited():
    document = JsonDocument('{"s": {"old": 1}, "s": {"new": 1}}')
    document.set(("s", "g"), 2)
    assert document.text == '{"s": {"old": 1}, "s": {"new": 1, "g": 2}}'


@pytest.mark.parametrize("text", ["", "  \n", "// nothing yet", "/* { */\n"])
def test_a_json_file_without_a_value_is_an_empty_object(text):
    document = JsonDocument(text)
    document.set(("a",), 1)
    assert JsonDocument(document.text).data == {"a": 1}
    assert document.text.startswith(text)


@pytest.mark.parametrize("text", ["{", "[]", '{"a": 1} x', "{'a': 1}", '{"a": 1 /* open', "{,,}"])
def test_broken_json_is_refused(text):
    with pytest.raises(ValueError, match=r"line|object"):
        JsonDocument(text)


@pytest.mark.parametrize(
    "text",
    [
        '[mcp_servers.a]\ncommand = "a"\n\n# About b\n[b]\nx = 1\n# The end',
        '[mcp_servers.a]\r\ncommand = "a" # one\r\n',
        '[mcp_servers]\na = { command = "a" } # one\n',
        'mcp_servers = { a = { command = "a" } } # one\n',
        'mcp_servers.a.command = "a" # one\nmodel = "m"\n',
        '[mcp_servers.a]\nx = 1\n[b]\nx = """\n[mcp_servers.gardener]\n"""\n[mcp_servers.c]\n',
    ],
)
def test_a_toml_table_comes_and_goes_in_any_layout(text):
    document = TomlDocument(text)
    document.set(("mcp_servers", "gardener"), ENTRY)
    document.set(("mcp_servers", "gardener", "env", "B"), "b")
    assert tomllib.loads(document.text)["mcp_servers"]["gardener"]["env"]["B"] == "b"
    assert is_subsequence("".join(text.split()), document.text)
    assert document.text.count("\r") in (0, document.text.count("\n"))
    document.remove(("mcp_servers", "gardener"))
    assert "".join(document.text.split()) == "".join(text.split())


def test_removing_a_toml_table_keeps_the_comment_of_the_next():
    document = TomlDocument('a = 1\n\n[s.g]\nx = 1\n\n[s.g.env]\ny = "2"\n\n# Mine\n[b]\nx = 1\n')
    document.remove(("s", "g"))
    assert document.text == "a = 1\n\n# Mine\n[b]\nx = 1\n"
