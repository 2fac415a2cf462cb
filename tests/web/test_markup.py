import html
import re
from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gardener_mcp.web import markup

ELEMENTS = {"p", "br", "hr", "a", "em", "strong", "s", "code", "pre", "span", "mark", "blockquote"}
ELEMENTS |= {"ul", "ol", "li", "div", "table", "thead", "tbody", "tr", "th", "td", "bdi"}
ELEMENTS |= {f"h{level}" for level in range(2, 7)}
ATTRIBUTES = {"class", "href", "title", "rel", "start", "tabindex", "dir", "value", "data-marker"}
PIECES = [
    *"<>&\"'`*_[]()!|#\\\n ",
    *("\n\n", "```", "```python\n", "- ", "> ", "|:-:|\n", "&#x3c;", "&lt;", "word", "amp"),
    *("שלום ", "1. ", "+ ", "~~"),
    *("<script>", "<img src=x onerror=f()>", "](javascript:f())", "](https://a.invalid/"),
    *("](data:text/html,x)", "](//a.invalid)", "![", "<https://a.invalid>", "***REDACTED***"),
]


class Inert(HTMLParser):
    def handle_starttag(self, tag, attrs):
        assert tag in ELEMENTS
        for name, value in attrs:
            assert name in ATTRIBUTES
            assert name != "href" or value.startswith(("https://", "http://", "mailto:"))


def text_of(source):
    return html.unescape(re.sub("<[^>]*>", "", source))


@pytest.mark.slow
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
    assert text_of(markup.markdown("a\u202eb &#x202e; c\r\nd")) == "a\\u202eb &#x202e; c\nd\n"


def test_words_are_marked_in_prose_and_in_coloured_code_but_not_in_tags():
    rendered = markup.markdown("Two **pools**\n\n```python\nclass Pool: ...\n```", "pool class")
    assert re.findall("<mark>(.*?)</mark>", rendered) == ["pools", "class", "Pool"]
    assert '<span class="code-k">' in rendered


def test_a_word_is_marked_on_both_sides_of_a_tag():
    rendered = markup.markdown("A wal`rus` and a walrus", "walrus")
    assert re.findall("<mark>(.*?)</mark>", rendered) == ["wal", "rus", "walrus"]


def test_a_checklist_gets_boxes():
    rendered = markup.markdown("- [ ] one\n- [x] two\n- [X] three\n- [y] four")
    assert text_of(rendered).split("\n")[1:5] == ["☐ one", "☑ two", "☑ three", "[y] four"]


def test_a_line_in_a_list_drops_marks_by_the_same_rules():
    line = markup.excerpt("## **Done:** `a|b` in pkg/__init__.py, **kwargs and src/** [x](y)")
    assert line == "Done: <code>a|b</code> in pkg/__init__.py, **kwargs and src/** [x](y)"
