import pytest

from support.searching import FILLER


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
