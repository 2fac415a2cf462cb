from gardener_mcp.store.index import lexicon


def test_colours_and_soft_hyphens_hide_no_word(store):
    store.chat("\x1b[31mFAILED\x1b[0m: mi\xadgration")
    for query in ("failed", "migration"):
        assert [hit.snippet for hit in store.own(query)] == ["FAILED: migration"]
        assert store.notices(query) == ""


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


def test_a_restored_turn_is_indexed_as_before(store):
    store.chat("Call loadUserPrefs")
    [name] = store.names("prefs")
    store.garden.forget(name)
    assert store.names("prefs") == []
    store.garden.forget(name, undo=True)
    assert store.names("prefs") == [name]
    assert store.names(name.rpartition("/")[2]) == []


def test_rebuilding_the_word_list_drops_words_that_are_gone(store):
    store.put(n1="zeppelin", n2="zebra")
    store.garden.forget("n1")
    assert store.names("zeppelim") == []
    with store.context.store.user.write() as connection:
        lexicon.rebuild(connection)
    assert lexicon.containing(store.context.store.user, " ze") == ["zebra"]
