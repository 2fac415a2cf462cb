from dataclasses import replace
from datetime import timedelta

import pytest

FILLER = "and then there were some other matters to look into before the end of the day"


def test_one_note_comes_before_50000_turns_with_its_words(store):
    talk = [f"The staging port, staging port {n}" for n in range(100)]
    store.chats([talk] * 500)
    store.put(note=f"After the move the port of our staging machine is 6432 {FILLER}")
    for query in ("staging port", "what is the staging port?", "port"):
        assert store.find(query)[0].name == "note"


def test_a_lone_word_in_very_many_turns_favours_the_latest_and_says_so(store):
    store.chats([[f"deploy deploy {m} {n}" for n in range(110)] for m in range(50)], days_ago=90)
    store.chats([[f"deploy {m} {n}" for n in range(110)] for m in range(50)])
    assert "11,000 entries" in store.notices("deploy")
    assert store.texts("deploy")[0].count("deploy") == 1
    assert store.texts("deploy", until="30d")[0].count("deploy") == 2
    assert len(store.find("deploy", offset=10_995)) == 5


def test_an_irrelevant_note_does_not_outrank_a_relevant_turn(store):
    store.chat(f"The webhook retries three times {FILLER}")
    store.put(note="The webhook secret is in the vault")
    assert store.find("webhook retries")[0].type == "observed"


def test_words_that_stand_together_beat_words_far_apart_in_a_long_text(store):
    store.put(book=f"webhook {FILLER * 9} retries {FILLER * 9} " * 10)
    store.put(page=f"{FILLER * 9} A webhook gets as many as five retries {FILLER * 9}")
    assert store.names("webhook retries") == ["page", "book"]


def test_a_note_in_a_folder_is_not_buried_by_turns(store):
    store.chats([[f"cache eviction cache eviction {n}" for n in range(100)]] * 10)
    (store.folder / "notes").mkdir()
    (store.folder / "notes/a.md").write_text(f"Eviction from the cache {FILLER}", encoding="utf-8")
    store.garden.observe_source_add("notes", "markdown_dir", path=str(store.folder / "notes"))
    store.garden.observe_sources()
    assert store.find("cache eviction")[0].source == "notes"


@pytest.mark.parametrize("query", ["how did we fix the login bug?", "login bug fix", "login bug"])
@pytest.mark.parametrize("days_ago", [0, 1])
def test_the_old_answer_comes_before_the_question_just_asked(store, query, days_ago):
    answer = f"The login bug came from the SameSite flag on the cookie {FILLER}"
    store.chat(("user", "Sign-in fails for some people"), answer, days_ago=40)
    store.chat(("user", "how did we fix the login bug?"), days_ago=days_ago)
    assert store.texts(query)[0] == answer


def test_the_reply_to_the_question_just_asked_gains_nothing_from_it(store):
    answer = "The login bug came from the SameSite flag on the cookie"
    store.chat(answer, days_ago=40)
    question = "how did we fix the login bug?"
    store.chat(("user", question), "Let me look up the login bug fix.", "Searching.", days_ago=0)
    assert store.texts(question)[0] == answer


@pytest.mark.parametrize("days_ago", [0, 40])
def test_an_earlier_question_leads_to_its_answer(store, days_ago):
    answer = "It was the SameSite flag on the cookie, which is now Lax."
    store.chat(("user", "Why does the login fail?"), answer, ("user", "Thanks"), days_ago=days_ago)
    store.chat(("user", "Remind me why the login failed"), days_ago=0)
    assert store.texts("why does the login fail?")[0] == answer


def test_a_statement_made_just_now_is_no_echo(store):
    store.chat(("user", "staging port is 5433"), days_ago=9)
    store.chat(("user", "staging port is 6432"), days_ago=0)
    assert store.texts("what is the staging port")[0] == "staging port is 6432"


def test_keywords_return_only_turns_that_hold_them(store):
    store.chat("Before", "A zebra crossing?", "After")
    assert store.texts("zebra crossing") == ["A zebra crossing?"]


def test_keywords_of_a_users_question_bring_its_answer_after_it(store):
    question, answer = "Which library do we take for thumbnails?", "sharp, as it is the fastest."
    store.chat(("user", question), answer, ("user", "Thanks"))
    assert store.texts("thumbnails library") == [question, answer]
    assert store.texts("thumbnails") == [question]
    assert store.texts("did we pick a library for thumbnails")[0] == answer


def test_a_question_finds_the_turn_that_closes_a_long_reply(store):
    result = "The cookie lacked the Secure attribute, which I added."
    steps = ["Let me check the middleware.", "Now the tests.", "One more file."]
    store.chat(("user", "The login page loops on Safari."), *steps, result, ("user", "Thanks"))
    assert result in store.texts("how did we fix the login loop?")[:2]


def test_neighbouring_turns_count(store):
    store.chat("We looked at the invoice export", "The timeout is 30 seconds", days_ago=9)
    store.chat("We looked at the search page", "The timeout is 90 seconds")
    texts = store.texts("invoice export timeout")
    assert texts.index("The timeout is 30 seconds") < texts.index("The timeout is 90 seconds")


@pytest.mark.parametrize(
    ("when", "days_ago"),
    [
        ("yesterday", 1),
        ("last week", 8),
        ("in March", 95),
        ("on 14 March 2026", 95),
        ("on March 14th", 95),
        ("2026-03-14", 95),
        ("3 months ago", 95),
        ("last year", 300),
        ("im März", 95),
    ],
)
def test_a_date_in_the_query_favours_its_entries(store, when, days_ago):
    for age in (0, 1, 8, 95, 300):
        store.chat(f"The outage lasted {age + 1000} seconds", days_ago=age)
    assert store.texts(f"outage {when}")[0] == f"The outage lasted {days_ago + 1000} seconds"


def test_a_date_reaches_past_many_better_matches(store):
    store.chats([[f"outage outage {n}" for n in range(20)]] * 30, days_ago=0)
    store.chat("One more outage", days_ago=95)
    assert store.texts("outage in March")[0] == "One more outage"


@pytest.mark.parametrize(
    ("when", "days_ago"),
    [("before June", 95), ("until April", 95), ("after March", 9), ("since May", 9)],
)
def test_a_date_may_be_open_at_one_end(store, when, days_ago):
    for age in (9, 95):
        store.chat(f"The outage lasted {age} seconds" + " or so" * (age == days_ago), days_ago=age)
    assert store.texts(f"outage {when}")[0] == f"The outage lasted {days_ago} seconds or so"


@pytest.mark.parametrize(
    "query",
    [
        "what did we do yesterday?",
        "what happened on Tuesday",
        "what did we do since Monday",
        "what did we do on 16 June",
        "summary of yesterday",
        "yesterday's session",
        "where did we leave off yesterday",
    ],
)
def test_a_question_about_a_time_alone_lists_that_time(store, query):
    store.chat("Painted the shed", days_ago=1)
    store.chat("We did that yesterday, with Node 16, on Tuesday", days_ago=30)
    assert store.texts(query) == ["Painted the shed"]
    assert "only a time" in store.notices(query)


def test_listing_a_time_leaves_out_excluded_words(store):
    store.chat("Painted the shed", "Mowed the lawn", days_ago=1)
    assert store.texts("what did we do yesterday -lawn") == ["Painted the shed"]


def test_a_question_without_a_topic_lists_the_latest(store):
    store.chat("Painted the shed", source="claude-code", days_ago=2)
    store.chat("Mowed the lawn", source="codex", days_ago=1)
    assert store.texts("what did Claude Code do?") == ["Painted the shed"]
    assert store.texts("where did we leave off?") == ["Mowed the lawn", "Painted the shed"]
    assert store.texts("why did the session stop?") == []


def test_a_date_also_counts_as_text_but_its_parts_do_not(store):
    store.put(n1="The backup on Monday is full", n2="The backup on Friday", n3="Keep 7 copies")
    store.put(n4="The audit is on 7 May 2026", n5="Dependabot runs on Monday")
    assert store.names("backup on Monday")[0] == "n1"
    assert store.names("what runs on Monday?") == ["n5"]
    assert store.names("7 May 2026") == store.names("kafka on 7 May 2026") == ["n4"]
    assert 'Read "last week" as a time' in store.notices("backup last week")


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


@pytest.mark.parametrize("correction", ["staging port is 6432", "The staging port is now 6432"])
def test_the_newer_of_two_versions_comes_first(store, correction):
    store.garden.memo("staging port is 5433")
    for _ in range(3):
        store.garden.recall("staging port")
    store.now += timedelta(seconds=1)
    store.garden.memo(correction)
    assert store.texts("staging port") == [correction, "staging port is 5433"]


def test_the_newer_of_two_equal_turns_comes_first(store):
    store.chat("staging port is 6432", days_ago=2)
    store.chat("staging port is 5433", days_ago=3)
    assert store.texts("staging port") == ["staging port is 6432", "staging port is 5433"]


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
        (store.folder / name / ".git").mkdir(parents=True)
        store.garden.put(name, "Tests need Docker", project=store.folder / name)
    caller = replace(store.context.caller, project=str(store.folder / "shop"))
    store.context = store.context.acting_as(caller)
    assert store.names("docker") == ["shop", "blog"]


@pytest.mark.parametrize("copies", [30, 900])
def test_one_conversation_does_not_fill_the_page_with_near_copies(store, copies):
    store.chat(*(f"Retrying the migration, attempt {n} failed" for n in range(copies)))
    cause = f"The migration failed on a missing index {FILLER}"
    store.chat(cause, days_ago=20)
    assert cause in store.texts("migration failed")[:3]


def test_many_conversations_do_not_fill_the_page_with_one_message(store):
    store.chats([[f"Ran pytest: {n} passed, 2 failed in test_invoice.py"] for n in range(20)])
    cause = f"The rounding was wrong, so test_invoice.py failed {FILLER}"
    store.chat(cause, days_ago=20)
    assert cause in store.texts("test_invoice.py failed")[:3]


def test_a_similar_turn_with_another_fact_stays_above_half_matches(store):
    facts = [f"The {kind} server listens on port 91 on the host" for kind in ("metrics", "logging")]
    store.chat(*facts)
    store.chats([[f"The {word} is {colour}"] for word in ("port", "server") for colour in "xyz"])
    assert set(store.texts("server port")[:2]) == set(facts)


def test_a_persons_own_meta_is_searched_under_any_key(store):
    store.garden.put("contact", "Backend", meta={"role": "architect", "status": "sabbatical"})
    assert store.names("architect") == store.names("sabbatical") == ["contact"]


def test_names_titles_tags_and_notes_are_searched(store):
    store.garden.put("release-checklist", "One, two")
    store.garden.put("tagged", "Three", tags=["zeppelin"])
    store.garden.memo("Four", kind="lesson", title="Quokka handling")
    store.garden.task("chore", "Five", note="Waiting for the locksmith")
    assert store.texts("checklist") == ["One, two"]
    assert store.texts("zeppelin") == ["Three"]
    assert store.texts("quokka") == ["Four"]
    assert [hit.snippet for hit in store.find("locksmith")] == ["Five | Waiting for the locksmith"]


def test_generated_names_and_bookkeeping_are_not_searched(store):
    memo = store.garden.memo("One")
    store.garden.task("chore", "Two", priority="high", note="Three")
    store.chat("Four")
    for query in ("memo", "2026", "high", "open", "test", "observed", "chat", "assistant"):
        assert store.names(query) == []
    assert store.names(memo.name) == [memo.name]


def test_an_exact_name_comes_first(store):
    store.put(deploy=f"Steps {FILLER}", other="deploy deploy deploy")
    assert store.names("deploy") == ["deploy", "other"]


def test_a_restored_turn_is_indexed_as_before(store):
    store.chat("Call loadUserPrefs")
    [name] = store.names("prefs")
    store.garden.forget(name)
    assert store.names("prefs") == []
    store.garden.forget(name, undo=True)
    assert store.names("prefs") == [name]
    assert store.names(name.rpartition("/")[2]) == []


def test_the_owners_entry_shadows_and_outranks_shipped_ones(store):
    shipped = store.garden.get("file-info")
    store.put(copy=shipped.content)
    assert store.find("size bytes")[0].name == "copy"
    store.garden.put("file-info", "Mine")
    for query in ("file-info", None):
        assert [hit.content for hit in store.find(query, limit=100) if hit.name == "file-info"] == [
            "Mine"
        ]
