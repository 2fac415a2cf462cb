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
