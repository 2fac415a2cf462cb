def test_a_lone_word_in_very_many_turns_favours_the_latest_and_says_so(store):
    store.chats([[f"deploy deploy {m} {n}" for n in range(110)] for m in range(50)], days_ago=90)
    store.chats([[f"deploy {m} {n}" for n in range(110)] for m in range(50)])
    assert "11,000 entries" in store.notices("deploy")
    assert store.texts("deploy")[0].count("deploy") == 1
    assert store.texts("deploy", until="30d")[0].count("deploy") == 2
    assert len(store.find("deploy", offset=10_995)) == 5


def test_a_date_reaches_past_many_better_matches(store):
    store.chats([[f"outage outage {n}" for n in range(20)]] * 30, days_ago=0)
    store.chat("One more outage", days_ago=95)
    assert store.texts("outage in March")[0] == "One more outage"
