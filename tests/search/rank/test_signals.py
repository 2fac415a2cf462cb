from dataclasses import replace
from datetime import timedelta

from support.doors import checkout


def test_a_named_speaker_comes_first(store):
    store.chat(("Ada", "I would pick the blue theme"), days_ago=9)
    store.chat(("Bob", "I would pick the red theme"))
    hits = store.find("which theme does Ada want?")
    assert hits[0].meta["role"] == "Ada"
    assert not any("No match" in notice for notice in hits.notices)


def test_a_named_agent_comes_first(store):
    store.chat("The cache is too small", source="codex", days_ago=9)
    store.chat("The cache is too big", "Codex is installed", source="gemini")
    store.put(note="Clear the cache")
    for query in ("what did Codex say about the cache?", "codex cache"):
        assert "codex" in [hit.source for hit in store.own(query)[:2]]
        assert store.find(query, type="observed")[0].source == "codex"


def test_pins_and_weights_order_equals(store):
    for name, options in {
        "pinned": {"pinned": True, "meta": {"weight": 0.9}},
        "heavy": {"meta": {"weight": 0.9}},
        "odd": {"meta": {"weight": "high"}},
        "light": {"meta": {"weight": 0.2}},
        "faded": {"meta": {"weight": 0.01}},
    }.items():
        store.now += timedelta(seconds=1)
        store.garden.put(name, "Rotate the keys", "memory", **options)
    assert store.names("rotate") == ["pinned", "heavy", "odd", "light", "faded"]
    assert store.names("rotate", faded=True) == ["faded"]
    assert "faded" not in store.names("rotate", faded=False)


def test_the_current_project_is_favoured(store):
    for name in ("shop", "blog"):
        checkout(store.folder / name)
        store.garden.put(name, "Tests need Docker", project=store.folder / name)
    caller = replace(store.context.caller, project=str(store.folder / "shop"))
    store.context = store.context.acting_as(caller)
    assert store.names("docker") == ["shop", "blog"]


def test_a_question_on_what_the_user_wanted_favours_the_users_turns(store):
    wish = "Put the switch on the right, beside the search box and the help button, please"
    store.chat(("user", wish), days_ago=9)
    store.chat("The switch is on the left, as a switch should be")
    assert store.texts("where is the switch?")[0] != wish
    for query in ("where did I want the switch?", "what did the user say about the switch?"):
        assert store.texts(query)[0] == wish
