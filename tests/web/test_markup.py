"""Markdown, marks, parts and diffs."""

import html
import re
from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gardener_mcp.web import labels, markup
from gardener_mcp.web.alignment import line_up
from gardener_mcp.web.diffs import diff
from gardener_mcp.web.parts import split

ELEMENTS = {"p", "br", "hr", "a", "em", "strong", "s", "code", "pre", "span", "mark", "blockquote"}
ELEMENTS |= {"ul", "ol", "li", "div", "table", "thead", "tbody", "tr", "th", "td"}
ELEMENTS |= {f"h{level}" for level in range(2, 7)}
PIECES = [
    *"<>&\"'`*_[]()!|#\\\n ",
    *("\n\n", "```", "```python\n", "- ", "> ", "|:-:|\n", "&#x3c;", "&lt;", "word", "amp"),
    *("<script>", "<img src=x onerror=f()>", "](javascript:f())", "](https://a.invalid/"),
    *("](data:text/html,x)", "](//a.invalid)", "![", "<https://a.invalid>", "***REDACTED***"),
]


class Inert(HTMLParser):
    def handle_starttag(self, tag, attrs):
        assert tag in ELEMENTS
        for name, value in attrs:
            assert name in ("class", "href", "title", "rel", "start", "tabindex")
            assert name != "href" or value.startswith(("https://", "http://", "mailto:"))


def text_of(source):
    return html.unescape(re.sub("<[^>]*>", "", source))


@settings(deadline=None, max_examples=300, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_any_text_gives_inert_html_and_marks_change_no_letter(text):
    for render in (markup.markdown, markup.plain, markup.excerpt, markup.marked):
        marked = render(text, "word script amp lt")
        Inert().feed(marked)
        assert text_of(marked) == text_of(render(text, ""))


@pytest.mark.parametrize(
    "text",
    [
        "<b onclick=f()>raw</b>",
        "[click](javascript:f())",
        "[click](JaVaScRiPt:f())",
        "[file](docs/setup.md)",
        "![picture](data:image/png;base64,AAAA)",
        "[unseen]: https://a.invalid/ 'words for agents only'",
        "<!-- words for agents only -->",
        "key ***REDACTED*** and ***REDACTED***",
        ">" * 40 + " deep down",
    ],
)
def test_what_is_not_rendered_can_still_be_read(text):
    assert text_of(markup.markdown(text)).strip() == text


def test_an_image_becomes_a_link_and_a_table_needs_no_inline_style():
    rendered = markup.markdown("![a plan](https://a.invalid/p.png)\n\n|n|\n|-:|\n|1|")
    assert "<img" not in rendered
    assert 'rel="noopener noreferrer">Image: a plan</a>' in rendered
    assert '<td class="align-right">1</td>' in rendered


def test_characters_that_reorder_text_are_spelled_out():
    assert text_of(markup.markdown("a\u202eb &#x202e; c\r\nd")) == "a\\u202eb \\u202e c\nd\n"


def test_words_are_marked_in_prose_and_in_coloured_code_but_not_in_tags():
    rendered = markup.markdown("Two **pools**\n\n```python\nclass Pool: ...\n```", "pool class")
    assert re.findall("<mark>(.*?)</mark>", rendered) == ["pools", "class", "Pool"]
    assert '<span class="code-k">' in rendered


@given(st.text("ab \n", max_size=200), st.integers(2, 30))
@settings(deadline=None, database=None)
def test_parts_add_up_to_the_text(text, most):
    parts = split(text, most)
    assert "".join(parts) == text
    assert max(map(len, parts)) <= most


ITEMS = st.lists(st.integers(0, 150).map(str), max_size=300)


@given(ITEMS, ITEMS, ITEMS)
@settings(deadline=None, database=None)
def test_lined_up_stretches_add_up_to_both_sides(old, shared, new):
    before, after = [*old, *map(str, range(90, 200)), *shared], [*map(str, range(70, 190)), *new]
    stretches = list(line_up(before, after))
    assert [item for stretch in stretches for item in stretch.before] == before
    assert [item for stretch in stretches for item in stretch.after] == after
    assert all(stretch.before == stretch.after for stretch in stretches if stretch.is_same)


def test_a_diff_marks_words_and_folds_what_is_unchanged():
    lines = [f"line {number}" for number in range(50_000)]
    old = "\n".join([*lines, "port <5433> is open", *lines])
    changes = diff(old, old.replace("<5433>", "<6432>"))
    assert [(line.kind, line.html) for line in changes] == [
        ("gap", "49,998 unchanged lines"),
        ("same", "line 49998"),
        ("same", "line 49999"),
        ("removed", "port &lt;<del>5433</del>&gt; is open"),
        ("added", "port &lt;<ins>6432</ins>&gt; is open"),
        ("same", "line 0"),
        ("same", "line 1"),
        ("gap", "49,998 unchanged lines"),
    ]
    assert diff(old, old) == []


def test_two_small_edits_far_apart_in_a_long_text_stay_two_small_edits():
    lines = [f"line {number}" for number in range(20_000)]
    changes = diff("\n".join(["a", *lines, "b"]), "\n".join(["c", *lines, "d"]))
    assert [line.html for line in changes if line.kind in ("added", "removed")] == list("acbd")


def test_a_diff_of_unrelated_long_texts_is_cut_and_says_so():
    changes = diff("a\nb\n" * 50_000, "c\n" * 50_000)
    assert len(changes) < 1_000
    assert "99,700 more removed lines" in [line.html for line in changes]


def test_a_command_is_safe_to_paste():
    assert labels.command("allow", "a b; $(c)") == "gardener-mcp allow 'a b; $(c)'"
    assert labels.command("forget", "--yes", "--undo") == "gardener-mcp forget --undo -- --yes"
