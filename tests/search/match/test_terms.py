def test_a_long_query_is_cut_to_its_rarest_words(store):
    store.put(note="zebra")
    query = " ".join(f"word{n}x" for n in range(100))
    store.put(many=query)
    assert store.names(query) == ["many"]
    assert "rarest words" in store.notices(query)


def test_the_word_user_alone_makes_no_hit(store):
    store.put(note="The user prefers short answers")
    assert store.names("what is the user's favourite colour?") == []
    assert store.names("user") == store.names("what does the user prefer?") == ["note"]


def test_a_notice_names_each_stand_in_once(store):
    store.put(note="Die Steuererklärung ist fällig")
    assert store.notices("erklärung").count("steuererklarung") == 1
