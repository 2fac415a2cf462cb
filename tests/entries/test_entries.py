import copy
import json
import pickle
from dataclasses import FrozenInstanceError

import pytest

import gardener_mcp
from gardener_mcp import ConflictError, InvalidInputError, NotFoundError, RefusedError
from gardener_mcp.base import limits
from support.doors import as_agent
from support.made_up_secrets import github_token


def nested(depth):
    value = {}
    for _ in range(depth):
        value = {"a": value}
    return value


def test_put_changes_only_the_fields_given(garden):
    garden.put("plan", "one", "config", "a, b", {"keep": 1, "drop": 2}, True)
    entry = garden.put("plan", meta={"drop": None, "add": [3]})
    assert (entry.content, entry.type, entry.tags, entry.pinned) == (
        "one",
        "config",
        ["a", "b"],
        True,
    )
    assert entry.meta == {"keep": 1, "add": [3]}
    assert (entry.revision, entry.author) == (2, "python")
    assert garden.get("plan") == entry


def test_a_new_entry_is_knowledge_and_an_unknown_name_is_none(garden):
    assert garden.put("plan", "one").type == "knowledge"
    assert garden.get("other") is None


def test_an_unread_overwrite_is_told_and_a_stale_write_is_refused(garden):
    with as_agent("a") as first, as_agent("b") as second:
        first.put("journal", "text of A")
        assert "replaced revision 1 by a" in second.put("journal", "text of B").notices[0]
        for agent in (first, second):
            with pytest.raises(ConflictError, match="at revision 2"):
                agent.put("journal", "stale", if_revision=1)
        assert first.put("journal", "merged", if_revision=2).revision == 3
    assert [entry.content for entry in garden.history("journal")] == [
        "merged",
        "text of B",
        "text of A",
    ]


def test_if_revision_zero_only_creates(garden):
    garden.put("once", "first", if_revision=0)
    with pytest.raises(ConflictError):
        garden.put("once", "second", if_revision=0)
    with pytest.raises(ConflictError, match="does not exist"):
        garden.put("never", "text", if_revision=1)


def test_new_content_keeps_a_tool_a_tool_and_a_finished_task_finished(garden):
    garden.put("count", "old", type="tool")
    assert garden.put("count", "new").type == "tool"
    garden.task("ship", "old", "high", "2027-01-15")
    garden.task_done("ship")
    for edit in (garden.put, garden.task):
        task = edit("ship", f"edited by {edit.__name__}")
        assert task.type == "task"
        assert task.meta == {"status": "done", "priority": "high", "due": "2027-01-15"}


def test_an_identical_put_makes_no_revision(garden):
    garden.put("plan", "one")
    assert garden.put("plan", "one").revision == 1


def test_append_starts_a_new_line(garden):
    garden.put("log", "one", append=True)
    assert garden.put("log", "two", append=True).content == "one\ntwo"


def test_an_edit_leaves_no_old_word_in_the_index(garden):
    garden.put("plan", "walrus")
    garden.put("plan", "penguin")
    assert garden.find("walrus") == []
    assert [hit.name for hit in garden.find("penguin")] == ["plan"]


def test_forget_undo_and_writing_the_name_again(garden):
    entry = garden.put("plan", "walrus")
    garden.forget("plan")
    assert garden.get("plan") is None
    assert garden.find("walrus") == []
    assert garden.forget("plan", undo=True) == entry == garden.get("plan")
    garden.forget("plan")
    assert garden.put("plan", "fresh").revision == 2
    assert garden.get("plan", revision=1).content == "walrus"
    with pytest.raises(NotFoundError, match="not in the trash"):
        garden.forget("plan", undo=True)
    with pytest.raises(NotFoundError, match="find"):
        garden.forget("unknown")


def test_revert_is_a_new_revision(garden):
    garden.put("plan", "one", tags="a")
    garden.put("plan", "two", tags="b", meta={"extra": 1})
    entry = garden.revert("plan", 1)
    assert (entry.revision, entry.content, entry.tags, entry.meta) == (3, "one", ["a"], {})
    with pytest.raises(NotFoundError, match="latest is 3"):
        garden.revert("plan", 9)


def test_only_the_owner_shadows_a_shipped_entry(garden):
    shipped = garden.get("text-stats")
    with as_agent() as agent:
        with pytest.raises(RefusedError, match="ships with"):
            agent.put("text-stats", "mine")
        with pytest.raises(RefusedError, match="ships with"):
            agent.forget("text-stats")
        assert garden.put("text-stats", "the owner's").type == "tool"
        assert agent.get("text-stats").content == "the owner's"
        assert [hit.name for hit in garden.find(type="tool")].count("text-stats") == 1
        garden.forget("text-stats")
        with pytest.raises(RefusedError, match="owner"):
            agent.forget("text-stats", undo=True)
    assert garden.get("text-stats") == shipped


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"name": " "}, "name is empty"),
        ({"name": "x" * (limits.NAME_CHARS + 1)}, "limit is 300"),
        ({"name": "two\nlines"}, "control character"),
        ({"name": "half\ud800"}, "control character"),
        ({"name": "Observed/x"}, "reserved"),
        ({"name": 7}, "must be text"),
        ({"content": "x" * (limits.CONTENT_CHARS + 1)}, "limit is 10,000,000"),
        ({"content": b"bytes"}, "must be text"),
        ({"type": "observed"}, "Use knowledge"),
        ({"tags": [["nested"]]}, "must be text"),
        ({"tags": [str(n) for n in range(101)]}, "at most 100"),
        ({"meta": [1]}, "must be an object"),
        ({"meta": {"a": float("nan")}}, "only JSON"),
        ({"meta": nested(limits.JSON_DEPTH)}, "deeper than 32"),
        ({"meta": '{"a":' * 100_000}, "deeper than 32"),
        ({"pinned": "yes"}, "true or false"),
        ({"if_revision": -1}, "whole number"),
        ({"content": None, "append": True}, "append needs content"),
        ({"project": "no-such-project"}, "no known project"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_named_and_changes_nothing(garden, arguments, message):
    before = garden.put("plan", "one")
    with pytest.raises(InvalidInputError, match=message):
        garden.put(**{"name": "plan", "content": "two"} | arguments)
    assert garden.history("plan") == [before]


def test_a_lone_surrogate_is_replaced_and_nul_is_kept(garden):
    garden.put("odd", "a\ud800b\0walrus", meta={"key\udfff": "\ud800"})
    assert garden.get("odd").content == "a\ufffdb\0walrus"
    assert garden.get("odd").meta == {"key\ufffd": "\ufffd"}
    assert [hit.name for hit in garden.find("walrus")] == ["odd"]


def test_a_write_says_that_it_masked_a_secret(garden):
    token = github_token()
    entry = garden.put("log", f"the key is {token}", append=True)
    assert token not in entry.content
    assert "masked" in entry.notices[0]


def test_values_are_immutable_yet_plain_to_compare_copy_and_serialise(garden):
    entry = garden.put("plan", "one", tags=["a"], meta={"list": [{"deep": 1}]})
    with pytest.raises(FrozenInstanceError):
        entry.content = "two"
    for change in (entry.tags.clear, entry.meta.clear, entry.meta["list"][0].clear):
        with pytest.raises(TypeError, match="read-only"):
            change()
    assert json.loads(json.dumps(entry.meta)) == {"list": [{"deep": 1}]}
    hits = garden.find("plan")
    assert pickle.loads(pickle.dumps(hits)) == copy.deepcopy(hits) == hits


def test_every_public_name_loads():
    assert all(getattr(gardener_mcp, name) for name in gardener_mcp.__all__)


def test_the_reply_says_what_became_of_the_earlier_text(garden):
    garden.put("port", "port 54")
    assert garden.put("port", "port 543").notices[0].endswith("in the history.")
    assert garden.put("port", "more", append=True).notices[0].endswith("still there.")
    assert garden.put("port", "").notices[0].endswith("now empty.")


def test_the_reply_speaks_of_replacing_only_where_a_text_may_be_unread(garden):
    garden.task("ship", "Ship it.")
    assert garden.task("ship", status="done", note="Out.").notices == ()
    assert garden.put("ship", "Ship it.", tags="ops", pinned=True).notices == ()
    assert garden.put("ship", "Shipped.", if_revision=3).notices == ()
    garden.forget("ship")
    assert "the forgotten revision 4" in garden.put("ship", "Shipped.", if_revision=0).notices[0]


def test_put_takes_the_prototypes_positional_arguments(garden):
    assert garden.put("a", "text", "memory", "", None, False, "auto").type == "memory"
    with pytest.raises(InvalidInputError, match="target"):
        garden.put("a", "text", target="system")


def test_an_empty_search_says_where_it_did_not_look(garden, home):
    with as_agent() as agent:
        agent.observe_source_add("wide", "markdown_dir", path=str(home))
        assert "observe-source approve wide" in agent.find("zeppelin").notices[-1]
    with as_agent(scopes=frozenset({"read"})) as token:
        assert "lacks `observed`" in token.find("zeppelin").notices[-1]
