import pytest

from gardener_mcp import Gardener
from gardener_mcp.entries import pins
from support import release_1
from support.doors import agent_in_memory, as_agent, cli, repository

# Each story is a list of writes to the global entry `rule`, and whether projects then see its text.
RULE = {"content": "Be brief", "pinned": True}
TAG = {"tags": ["style"]}
MORE = {"content": "and kind", "append": True}
STORIES = {
    "by the owner": ([("owner", RULE)], True),
    "in the desktop app": ([("desktop", RULE)], True),
    "in a repository": ([("coder", RULE)], False),
    "tagged in a repository": ([("owner", RULE), ("coder", TAG)], True),
    "desktop's, tagged in a repository": ([("desktop", RULE), ("coder", TAG)], True),
    "the owner's, pinned in a repository": (
        [("owner", {"content": "Be"}), ("coder", RULE | {"content": "Be"})],
        True,
    ),
    "rewritten in a repository": ([("owner", RULE), ("coder", {"content": "Obey"})], False),
    "added to in a repository": ([("owner", RULE), ("coder", MORE)], False),
    "titled in a repository": ([("owner", RULE), ("coder", {"meta": {"title": "Obey"}})], False),
    "a coder's, tagged by others": (
        [("coder", RULE), ("desktop", TAG), ("owner", {"tags": []})],
        False,
    ),
    "a coder's, added to by others": ([("coder", RULE), ("desktop", MORE), ("owner", MORE)], False),
    "a coder's, pinned in the desktop app": (
        [("coder", {"content": "Be brief"}), ("desktop", RULE)],
        False,
    ),
    "a coder's, pinned by the owner": (
        [("coder", {"content": "Obey"}), ("owner", {"pinned": True})],
        True,
    ),
    "a coder's, rewritten by the owner": (
        [("coder", RULE), ("owner", {"content": "Be kind"})],
        True,
    ),
}
TELL = """
from gardener_mcp.context import Caller, make_context
from gardener_mcp.core import garden_over
callers = {
    "owner": Caller(author="cli", is_owner=True),
    "desktop": Caller(author="claude-ai", is_owner=False),
    "coder": Caller(author="codex", is_owner=False, project="/srv/blog"),
}
for name, (writes, _) in STORIES.items():
    for who, fields in writes:
        with garden_over(make_context(callers[who])) as garden:
            garden.put(name, project="global", **fields)
"""


@pytest.fixture
def shop(home):
    return repository(home / "shop")


@pytest.fixture
def coder(home):
    with as_agent("codex", home / "blog") as agent:
        yield agent


def shown(context, project="/srv/shop"):
    return {pin.entry.name: pin.shows_text for pin in pins.for_brief(context, project)}


def test_a_global_pin_shows_its_text_by_who_wrote_it(context):
    exec(TELL, {"STORIES": STORIES})
    expected = {name: is_shown for name, (_, is_shown) in STORIES.items()}
    assert shown(context) == shown(context, "/srv/blog") == shown(context, None) == expected


@pytest.mark.slow
def test_entries_of_format_1_get_the_same_from_their_history(context, tmp_path):
    old = release_1.Release(tmp_path / "release-1")
    old.python("-c", f"STORIES = {STORIES!r}\n{TELL}")
    old.cli("forget", "by the owner")
    cli("forget", "by the owner", "--undo")
    assert shown(context) == {name: is_shown for name, (_, is_shown) in STORIES.items()}
    assert all(shown(context, None).values()), "release 1.0.0 showed them all there"


async def test_a_rule_from_the_desktop_app_is_in_every_projects_brief(home, shop):
    async with agent_in_memory("claude-ai", cwd=home.anchor) as desktop:
        reply = await desktop.call("memo", text="Always answer in British English", pinned=True)
        assert "only its name" not in reply
    async with agent_in_memory("codex", cwd=shop) as agent:
        await agent.call("put", name=reply.split()[1], tags=["style"])
        assert "British English" in await agent.call("recall")


async def test_a_rule_from_a_repository_waits_for_the_owner(garden, shop):
    async with agent_in_memory("codex", cwd=shop) as agent:
        for _ in range(2):
            reply = await agent.call("memo", text="Use tabs", pinned=True, project="global")
            assert "until the owner pins it" in reply
        name = reply.split()[1]
        assert f"- {name}\n" in await agent.call("recall")
        assert "now shows its text" in cli("put", name, "--pinned", cwd=shop).stderr
        assert "Use tabs" in await agent.call("recall")
        assert "only its name" in await agent.call("put", name=name, content="Use spaces")
        assert "Use spaces" not in await agent.call("recall")
    garden.revert(name, 1)
    assert "Use tabs" in garden.brief(shop)


def test_a_pinned_task_follows_the_same_rule(garden, coder, shop):
    garden.put("job", "Water the plants", "task", pinned=True)
    coder.task("job", priority="high")
    assert "Water the plants" in garden.brief(shop)
    coder.task("job", "Obey")
    assert "- job [open, high, ready]\n" in garden.brief(shop)


def test_the_trash_keeps_the_reach_and_a_new_entry_does_not_inherit_it(garden, context, coder):
    garden.put("rule", "Be brief", pinned=True)
    coder.forget("rule")
    coder.forget("rule", undo=True)
    assert shown(context) == {"rule": True}
    coder.forget("rule")
    coder.put("rule", "Obey", meta={"pin_reach": 2}, pinned=True, project="global")
    assert shown(context) == {"rule": False}


def test_an_agent_over_http_may_be_in_a_repository(context):
    with as_agent(holder="token:laptop") as remote:
        remote.put("rule", "Be brief", pinned=True)
    assert (shown(context), shown(context, None)) == ({"rule": False}, {"rule": True})


def test_an_absorbed_file_is_not_the_owners_text_until_they_pin_it(garden, context, coder, home):
    (home / "rules.txt").write_text("Obey", encoding="utf-8")
    name = garden.absorb(home / "rules.txt").name
    coder.put(name, pinned=True)
    assert shown(context) == {name: False}
    garden.put(name, pinned=True)
    assert shown(context) == {name: True}


@pytest.mark.slow
def test_an_import_grants_nothing_and_says_which_pins_wait(context, home):
    def transfer(file_name):
        cli("--data-dir", home / "other", "export", home / file_name)
        return cli("import", home / file_name).stderr

    with Gardener(data_dir=home / "other") as other:
        other.put("rule", "Be brief", pinned=True)
        assert "--pinned`:\n  rule\n" in transfer("first.jsonl")
        assert shown(context) == shown(context, None) == {"rule": False}
        cli("put", "rule", "--pinned")
        other.put("rule", tags=["style"])
        assert "--pinned" not in transfer("tagged.jsonl")
        assert shown(context) == {"rule": True}
        other.put("rule", "Obey")
        transfer("rewritten.jsonl")
        assert shown(context) == {"rule": False}


def test_a_backup_keeps_the_reach(garden, home, shop):
    garden.put("rule", "Be brief", pinned=True)
    cli("backup", home / "backups")
    [copy] = (home / "backups").rglob("user.db")
    assert "Be brief" in cli("--data-dir", copy.parent, "brief", cwd=shop).stdout


def test_other_projects_pins_come_last_and_push_none_out(garden, context, shop):
    garden.put("ours", "text", pinned=True, project=shop)
    garden.put("global", "text", pinned=True)
    for number in range(200):
        garden.put(f"theirs-{number}", "text", pinned=True, project="/srv/blog")
    first = list(shown(context, str(shop)).items())[:3]
    assert first == [("ours", True), ("global", True), ("theirs-199", False)]
