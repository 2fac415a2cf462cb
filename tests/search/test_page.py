"""Hits with very long texts: they cost little, and hide what masking hides."""

import copy
import dataclasses
import pickle
from functools import partial

import pytest

from gardener_mcp.policy import secrets
from gardener_mcp.search import highlighting
from support.doors import agent_in_memory

PROSE = "Some words that say nothing in particular.\n"
KEY_LINE = "needle/" + "Ab1" * 19 + "\n"
KEY_EDGE = "-----{} RSA PRIVATE" + " KEY-----\n"


@pytest.fixture
def characters_read(monkeypatch):
    """The length of each text that is masked, or searched for a query's words."""
    lengths = []

    def counting(real, text, *rest):
        lengths.append(len(text))
        return real(text, *rest)

    for module, name in ((secrets, "_mask"), (highlighting, "_folded")):
        monkeypatch.setattr(module, name, partial(counting, getattr(module, name)))
    return lengths


@pytest.mark.slow
async def test_three_entries_of_2_mb_are_hardly_read(store, characters_read):
    text = f"The cache expires hourly. {PROSE * 10}" * 4_400
    store.put(one=text, two=f"Two. {text}", three=f"Three. {text}", small="A cache for zebras")
    characters_read.clear()
    hits = store.own("cache expires zebras")
    async with agent_in_memory() as agent:
        assert (await agent.call("find", query="cache expires")).count("expires hourly") >= 3
    assert sum(characters_read) < len(text) // 10
    assert {hit.name: hit.content for hit in hits}["one"] == text


async def test_recall_hardly_reads_a_huge_memory(store, characters_read):
    text = f"The cache expires hourly. {PROSE * 10}" * 1_000
    store.garden.put("huge", text, type="memory", meta={"weight": 0.5})
    characters_read.clear()
    [hit] = store.garden.recall("cache expires")
    async with agent_in_memory() as agent:
        assert "get has all" in await agent.call("recall", query="cache expires")
    assert sum(characters_read) < len(text) // 5
    assert hit.meta["weight"] > 0.5
    assert hit.content == text


def stored_before_its_rule(store, text):
    """The hit of a long entry with a secret in it, which the first masking did not know."""
    store.put(old="A needle")
    store.context.store.user.execute("UPDATE everything SET content = ?", (text,))
    return store.own("needle")[0]


@pytest.mark.parametrize("before", [0, 7_470, 7_990, 22_000])
@pytest.mark.parametrize(
    "secret",
    [
        f"postgres://app:needle-{'Ab1' * 5}@db/x",
        f"Authorization: Bearer {'Ab1' * 4_000}.needle.Ab1",
        KEY_EDGE.format("BEGIN") + ("Ab1" * 21 + "\n") * 500 + KEY_LINE,
        KEY_EDGE.format("BEGIN") + f"|{'Ab1' * 21}\n" * 200 + KEY_LINE + KEY_EDGE.format("END"),
        f"curl {'-v ' * 4_000}-u app:needle-Ab1Ab1 host",
    ],
    ids=["url", "long token", "long key cut off", "key", "long command"],
)
def test_no_snippet_shows_what_masking_the_whole_hides(store, before, secret):
    text = f"{(PROSE * 600)[:before]} {secret}\n{PROSE * 600}"
    hit = stored_before_its_rule(store, text)
    assert "Ab1" not in hit.snippet
    assert "Ab1" not in hit.content
    assert hit.content == secrets.mask(text).text


def test_a_long_hit_is_a_plain_value(store):
    text = f"{PROSE * 600} A needle in postgres://app:{'Ab1' * 5}@db/x"
    assert b"Ab1" not in pickle.dumps(stored_before_its_rule(store, text))
    hit = store.own("needle")[0]
    assert dataclasses.asdict(hit)["content"] == secrets.mask(text).text
    assert hit == copy.deepcopy(hit) == dataclasses.replace(hit) == store.own("needle")[0]
