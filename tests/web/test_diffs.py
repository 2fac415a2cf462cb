from hypothesis import given, settings
from hypothesis import strategies as st

from gardener_mcp.web.alignment import line_up
from gardener_mcp.web.diffs import diff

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
