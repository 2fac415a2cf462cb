import html
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gardener_mcp.base.markdown.parser import new_parser

render = new_parser().render
TABLE = "| a | b |\n|---|---|\n"


def shown(text):
    source = re.sub(r'<li[^>]* data-marker="([^"]*)">', r"\1 ", render(text))
    return " ".join(html.unescape(re.sub("<[^>]*>", "", source)).split())


@pytest.mark.parametrize(
    "text",
    [
        "pkg/__init__.py and __main__, _private or class_",
        "src/**/*.py and tests/**/*.py",
        "**/node_modules/** and **/test_*",
        "*.py, *.pyc and build/*",
        "find -name '*test*'",
        "a*b*c, 2**10 + 3**4 and (a+b)*c*(d+e)",
        "f(*args, **kwargs) and count(*), count(*)",
        "/* one */ and /**two**/",
        "match ^a.*b.*$",
        r"C:\Users\_me\.config\*.toml and \\server\share\[1]",
        r"\d+\.\d+ and \*stars\*",
        "make \\\nall",
        "~/a and ~/b, HEAD~~ or a~~b~~c",
        "List<T> and <div>",
        "&amp; &lt; &#65; &copy;",
        "Me <me@a.invalid> at <https://a.invalid/a%20b>",
        "[1]: https://a.invalid/ 'a title'",
        "handlers[0](event)",
        ">= 3.11",
        ">>> 1 + 1",
        "1. one\n1. again\n7. seven",
        "3) three\n04) four",
        "- old\n+ new",
        "* * * * *",
        "* * * * * backup",
        "a\n=\nb",
        "#",
        "> " * 30 + "deep",
        "key ***REDACTED***",
    ],
)
def test_what_is_no_markup_is_shown_as_typed(text):
    assert shown(text) == " ".join(text.split())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("**Note:** *not* ~~old~~.", "<strong>Note:</strong> <em>not</em> <s>old</s>."),
        ("(**`a.py`**), **.env**", "(<strong><code>a.py</code></strong>), <strong>.env</strong>"),
        ("***both*** **a *b***", "<strong><em>both</em></strong> <strong>a <em>b</em></strong>"),
        ("**~2 s**", "<strong>~2 s</strong>"),
        ("**pkg/__init__.py**", "<strong>pkg/__init__.py</strong>"),
        ("这是**重点**内容", "这是<strong>重点</strong>内容"),
        ("[**a**](https://a.invalid)", '<a href="https://a.invalid"><strong>a</strong></a>'),
        ('[a](https://a.invalid "why")', "a</a> &quot;why&quot;"),
        ("[](https://a.invalid)", ">https://a.invalid</a>"),
        ("> a\n>\n> b\n>= 3", "<p>a</p>\n<p>b\n&gt;= 3</p>\n</blockquote>"),
        ("## Call #", "<h2>Call #</h2>"),
        ("Title\n===\n\n* * *", "<h1>Title</h1>\n<hr />"),
        ("- a\n- b", "<li>a</li>"),
        ("```py title=a.py\nx | `|`\n```", "py title=a.py</p>"),
        ("```\nx \\| `|`\n```", "x \\| `|`"),
        (TABLE + "| `x | y` | z |", "<td><code>x | y</code></td>\n<td>z</td>"),
        (TABLE + r"| `grep 'x\|y'` | z |", "<td><code>grep 'x\\|y'</code></td>\n<td>z</td>"),
        (TABLE + "| x | y || z | w |", "<td>x</td>\n<td>y || z | w</td>"),
        (TABLE + "| x |", "<td>x</td>\n<td></td>"),
        ("> | `a|b` |\n> |-|\n> | x | y |", "<td>x | y</td>"),
    ],
)
def test_markup_is_rendered_and_keeps_its_text(text, expected):
    assert expected in render(text)


MARKS = ["*", "**", "~~", "`", "```", "|", "|-|-|\n", "# ", "> ", "- ", "=", "[", "]", "\n", " "]
KEPT = [*"ab_\\&;<(/.+", "1. ", "7) ", "&amp;"]


@pytest.mark.slow
@settings(deadline=None, max_examples=500, database=None)
@given(st.lists(st.sampled_from(MARKS + KEPT), max_size=30).map("".join))
def test_only_marks_ever_leave_a_text(text):
    def without_marks(characters):
        # Three underscores on a line of their own are a rule.
        return re.sub(r"_{3,}|[\s*~`|#>=-]", "", re.sub(r"[\s*~`|#>=-]", "", characters))

    assert without_marks(shown(text)) == without_marks(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("_schräg_ und __ganz fett__.", "<em>schräg</em> und <strong>ganz fett</strong>."),
        ("**_a_** _**b**_", "<strong><em>a</em></strong> <em><strong>b</strong></em>"),
        ("**_a_ b** _c **d**_", "<strong><em>a</em> b</strong> <em>c <strong>d</strong></em>"),
        ("__init__.py, snake_case_name, _a and b_c", "__init__.py, snake_case_name, _a and b_c"),
        (r"5 \* 3, \_a\_, \$5, 1\. \<b>", "5 * 3, _a_, $5, 1. &lt;b&gt;"),
        (r"C:\logs\*.txt C:\*.* \\host\_a \d+\.\d+", r"C:\logs\*.txt C:\*.* \\host\_a \d+\.\d+"),
        ("a&nbsp;b &lt;i&gt; ?a=1&copy=2", "a\xa0b &lt;i&gt; ?a=1&amp;copy=2"),
        ("a<br>b\\\nc `<br>`", "a<br />\nb<br />\nc <code>&lt;br&gt;</code>"),
        ("Ann Miller\nMain Street 1", "Ann Miller<br />\nMain Street 1"),
        ("wrapped " * 8 + "line\ngoes on", "line\ngoes on"),
        ("**To:** " + "long " * 12 + "\n**From:** me", "<br />\n<strong>From:"),
        ("1. a\n1. b\n   1) c\n1. d", 'data-marker="3.">d'),
        ("a[^1] [^a-z] `[^1]`\n\n[^1]: b", "a[1] [^a-z] <code>[^1]</code></p>\n<p>[1]: b"),
        ("[^1]: " + "long " * 12 + "\n[^b]: c", "<br />\n[b]: c"),
        ("(see https://a.example/b_(c)).", '(see <a href="https://a.example/b_(c)">'),
        ("At http://a.example/b, then", ">http://a.example/b</a>, then"),
        ("[https://a.example](https://b.example)", '"https://b.example">https://a.example</a></p>'),
        ("1. a\n7. b", 'data-marker="7.">b'),
        ("| a |\n|---|\n| x \\| `y \\| z` |", "<td>x | <code>y | z</code></td>"),
    ],
)
def test_a_document_has_ordinary_markdown_too(text, expected):
    assert expected in new_parser(as_document=True).render(text)


@pytest.mark.parametrize("as_document", [False, True])
def test_short_rows_make_no_flood_of_cells_and_stay_readable(as_document):
    text = ("|h" * 100 + "\n" + "|-" * 100 + "\n" + "x\n" * 200 + "\n") * 3
    page = new_parser(as_document=as_document).render(text)
    assert page.count("<td>") < len(text)
    assert (page.count("<table>"), page.count("x")) == (3, 600)


def test_a_table_may_have_many_empty_and_short_rows():
    text = "|a|b|c|\n|-|-|-|\n" + "||||\n|x|\n" * 200
    assert new_parser().render(text).count("<tr>") == 401
