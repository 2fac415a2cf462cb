import pytest


@pytest.mark.parametrize(
    "query",
    [
        "what did we say about sessions?",
        "what did we do with the sessions?",
        "what did we say about sessions last week?",
        "where did sessions stop working?",
        "what did we say about users yesterday?",
    ],
)
def test_a_word_for_what_went_on_may_be_the_topic(store, query):
    store.put(note="Login sessions of users last an hour")
    store.chat("Painted the shed", days_ago=1)
    assert store.names(query) == ["note"]


@pytest.mark.parametrize(
    "query",
    [
        "what did we do in the last session?",
        "what did we talk about last?",
        "what did we talk about yesterday?",
        "what happened in the Codex session?",
    ],
)
def test_a_question_about_a_conversation_names_no_topic(store, query):
    store.chat("Painted the shed", source="codex", days_ago=1)
    assert store.texts(query) == ["Painted the shed"]
