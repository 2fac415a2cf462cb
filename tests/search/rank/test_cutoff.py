def test_a_question_finds_its_answer_and_an_unknown_topic_nothing(store):
    store.put(n1="Backups are kept for 35 days", n2="The build takes long", n3="We do reviews")
    assert [hit.name for hit in store.find("how long do we retain a backup?")] == ["n1"]
    assert store.find("kafka lag") == []
    assert store.find("how long does kafka take?") == []


def test_one_shared_word_of_a_mostly_unknown_query_is_no_hit(store):
    store.put(**{f"n{n}": f"The production host {n}" for n in range(12)})
    assert store.find("kafka consumer lag in production") == []


def test_one_distinctive_word_among_unknown_keywords_gives_a_few_hits(store):
    store.put(**{f"n{n}": f"Backup {n}" for n in range(5)})
    store.chat(*(f"Turn {n}" for n in range(200)))
    assert len(store.names("backup retention duration horizon")) == 3
    assert store.names("android photo backup app") == []
    assert len(store.names("backup OR snapshot OR tarball")) == 5


def test_keywords_return_only_turns_that_hold_them(store):
    store.chat("Before", "A zebra crossing?", "After")
    assert store.texts("zebra crossing") == ["A zebra crossing?"]
