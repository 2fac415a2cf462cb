"""When a prompt gets a hint, and what the hint says."""

import json
import subprocess
import sys
import uuid
from dataclasses import replace

import pytest

from gardener_mcp import Gardener
from gardener_mcp.base import limits
from gardener_mcp.base.framing import without_frames
from gardener_mcp.context import Caller, make_context
from gardener_mcp.hints.prompts import hint_for_prompt
from gardener_mcp.hints.small_talk import is_small_talk
from support.doors import checkout
from support.excluding import exclude
from support.made_up_secrets import github_token
from support.sessions import Session, index
from support.transcripts import jsonl, write

QUESTION = "how did we fix the invoice rounding drift?"
ANSWER = "The invoice rounding drift came from floats, so amounts are now integer cents."
ERROR = "psycopg.OperationalError: connection to server failed: too many clients already"
MEMO = "The staging database listens on port 6432."
ABOUT_THE_MEMO = "which port does the staging database use?"


@pytest.fixture
def shop(home):
    return checkout(home / "shop")


@pytest.fixture
def ask(garden, context, shop):
    def ask(prompt, *, told=(), transcript="", **caller):
        index(garden)
        asking = Caller(author="cli", is_owner=True, project=str(shop), session="asking")
        return hint_for_prompt(
            context.acting_as(replace(asking, **caller)), prompt, told, str(transcript)
        )

    return ask


def solved(folder, name="earlier"):
    return Session(name, folder).asks("Totals are a cent off").says(ANSWER)


def agent_in(context, project, author="codex"):
    caller = Caller(author=author, is_owner=False, project=project and str(project))
    return Gardener._over(context.acting_as(caller))


def test_a_question_gets_the_passage_that_answers_it(ask, garden, shop):
    solved(shop)
    hint = ask(QUESTION)
    [conversation] = garden.conversations(project=shop)
    assert hint.subjects == (conversation.name, *hint.names)
    assert garden.get(hint.names[0]).content == ANSWER
    assert f"{hint.names[0]} (claude-code, {conversation.ended[:10]}" in hint.text
    assert "Totals are a cent off" in hint.text
    assert f"Agent: {ANSWER}" in hint.text
    assert "out of date" in hint.text
    assert without_frames(hint.text) == ""


def test_an_earlier_question_is_shown_with_the_end_of_its_answer(ask, shop):
    session = Session("earlier", shop).asks("why does the invoice rounding drift?")
    session.says("Let me look.").says("Floats lose cents.").asks("Thanks").says("You are welcome.")
    text = ask(QUESTION).text
    assert "Agent: Floats lose cents." in text
    assert "welcome" not in text


def test_an_earlier_question_without_an_answer_is_no_hint(ask, shop):
    Session("earlier", shop).asks(QUESTION)
    assert ask(QUESTION) is None


def test_a_pasted_error_gets_what_was_done_about_it(ask, shop):
    for name in ("first", "second"):
        session = Session(name, shop).asks("Seed the data").runs("make seed", ERROR, 1)
        session.says("The pool leaks.").edits("db/pool.py").runs("make seed")
    log = "\n".join(f"loading fixture {number}" for number in range(5_000))
    text = ask(f"{log}\n{ERROR}").text
    assert "Agent: The pool leaks.\nThen edited: pool.py\nLater passed: make seed" in text
    assert ask(ERROR.replace("too many clients already", "password refused")) is None


def test_a_question_at_the_end_of_a_long_prompt_is_found(ask, shop):
    solved(shop)
    rules = "".join(
        f"Keep chapter{number} brief and cite source{number}.\n" for number in range(50)
    )
    assert ANSWER in ask(f"{rules}Before you start, {QUESTION}").text
    assert ask(rules) is None


@pytest.mark.parametrize(
    "prompt",
    [f"/debug {QUESTION}", 'invoice rounding drift "anew" -floats', f"{QUESTION} \ud800\0"],
)
def test_a_prompt_is_not_read_as_search_syntax(ask, shop, prompt):
    solved(shop)
    assert ANSWER in ask(prompt).text


@pytest.mark.parametrize(
    ("said", "prompt"),
    [
        ("Die Rechnungen werden jetzt in Cent gerundet.", "Wie wird die Rechnung gerundet?"),
        ("发票的舍入误差来自浮点数。", "发票的舍入误差是什么？"),
    ],
)
def test_other_languages(ask, shop, said, prompt):
    Session("earlier", shop).asks("Hallo").says(said)
    assert said in ask(prompt).text


@pytest.mark.parametrize(
    "prompt", ["how did we fix the PayPal refund drift?", "send the invoice to Priya's printer"]
)
def test_a_lone_conversation_is_no_answer_just_for_having_no_rival(ask, shop, prompt):
    solved(shop)
    assert ask(prompt) is None


def test_words_that_lie_far_apart_are_no_answer(ask, shop):
    filling = " and so on" * 40
    Session("earlier", shop).asks("Hello").says(f"invoice{filling} rounding{filling} drift")
    assert ask(QUESTION) is None


def test_words_that_chance_puts_together_are_no_answer(ask, shop):
    session = Session("earlier", shop).asks("Hello").says("The basket has a coupon.")
    assert ask("where is the basket coupon?")
    for _ in range(150):
        session.says("Still on the basket.").says("Still on the coupon.")
    assert ask("where is the basket coupon?") is None


def test_a_word_that_only_other_projects_use_counts_as_missing(ask, home, shop):
    Session("earlier", shop).asks("Hello").says("The timeout is longer now.")
    other = Session("other", checkout(home / "blog"))
    for _ in range(150):
        other.says("The gallery has a thumbnail.")
    assert ask("is the gallery thumbnail timeout longer?") is None


def test_two_conversations_that_fit_equally_are_no_sure_answer(ask, shop):
    solved(shop)
    Session("rival", shop).asks("Look again").says(ANSWER.replace("floats", "taxes"))
    assert ask(QUESTION) is None


def test_a_conversation_is_told_once_and_no_worse_one_takes_its_place(ask, shop):
    solved(shop)
    Session("worse", shop).asks("Hello").says("The invoice rounding is in the ledger.")
    assert ask(QUESTION, told=ask(QUESTION).subjects) is None


def test_the_asking_conversation_is_never_offered(ask, shop):
    solved(shop, "asking")
    assert ask(QUESTION) is None
    assert ask(QUESTION, session="another")


def test_the_prompt_may_be_indexed_already(ask, shop):
    solved(shop)
    Session("asking", shop, minutes_ago=0).asks(QUESTION)
    assert ANSWER in ask(QUESTION).text


def test_an_order_gets_a_conversation_only_as_the_first_prompt(ask, shop):
    solved(shop)
    assert ask("remove the invoice rounding drift")
    Session("asking", shop).asks("Hello").says("Hello.")
    assert ask("remove the invoice rounding drift") is None
    assert ask(QUESTION)


def test_a_fork_is_not_told_of_its_parent_nor_the_parent_of_its_fork(ask, shop):
    parent, fork = Session("parent", shop), Session("fork", shop)
    for session in (parent, fork):
        session.record("user", "Hello", uuid=str(uuid.UUID(int=1)))
    parent.says(ANSWER)
    fork.says(MEMO)
    assert ask(QUESTION, session="fork", transcript=fork.path) is None
    assert ask(ABOUT_THE_MEMO, session="parent", transcript=parent.path) is None
    stranger = Session("asking", shop).record("user", "Hello", uuid=str(uuid.UUID(int=2)))
    assert ask(QUESTION, transcript=stranger.path)
    assert ask(ABOUT_THE_MEMO, transcript=shop)


def test_a_fork_of_codex_is_known_by_its_header(ask, garden, home, shop):
    parent, fork = str(uuid.UUID(int=1)), str(uuid.UUID(int=2))

    def header(**fields):
        return {"type": "session_meta", "payload": {"cwd": str(shop), **fields}}

    said = {"type": "event_msg", "payload": {"type": "agent_message", "message": ANSWER}}
    write(home / "codex" / "parent.jsonl", jsonl(header(id=parent), said))
    path = write(home / "fork.jsonl", jsonl(header(id=fork, forked_from_id=parent)))
    garden.observe_source_add("cx", "agent_transcripts", format="codex", path="~/codex/*.jsonl")
    assert ask(QUESTION)
    assert ask(QUESTION, session=fork, transcript=path) is None


def test_only_conversations_of_this_project_or_folder_are_offered(ask, home):
    letters = home / "letters"
    letters.mkdir()
    solved(checkout(home / "blog"), "elsewhere")
    solved(letters, "outside")
    assert ask(QUESTION) is None
    assert ask(QUESTION, project=None, folder=str(home)) is None
    assert ask(QUESTION, project=None, folder=None) is None
    assert ask(QUESTION, project=None, folder=str(letters))


def test_what_is_forgotten_or_excluded_is_never_offered(ask, garden, shop):
    solved(shop)
    name = ask(QUESTION).subjects[0]
    garden.forget(name)
    garden.forget(garden.memo(MEMO).name)
    assert ask(QUESTION) is None
    assert ask(ABOUT_THE_MEMO) is None
    garden.forget(name, undo=True)
    assert ask(QUESTION)
    exclude(shop)
    assert ask(QUESTION) is None


def test_a_memo_comes_before_a_conversation_and_is_told_once(ask, garden, shop):
    Session("earlier", shop).asks("Hello").says(MEMO)
    name = garden.memo(MEMO).name
    hint = ask(ABOUT_THE_MEMO)
    assert hint.names == hint.subjects == (name,)
    assert f"{name} (python, " in hint.text
    assert f"\n{MEMO}\n" in hint.text
    assert ask(ABOUT_THE_MEMO, told=hint.subjects) is None


def test_an_order_in_mid_work_gets_a_lesson(ask, garden, shop):
    garden.lesson("Stripe webhooks arrive twice", "Make each handler idempotent.")
    Session("asking", shop).asks("Hello").says("Hello.")
    text = ask("Add a handler for the Stripe webhook").text
    assert "Stripe webhooks arrive twice" in text
    assert "idempotent" in text


def test_of_two_versions_of_a_memo_the_newer_is_offered(ask, garden):
    garden.memo(MEMO)
    garden.memo(MEMO.replace("6432", "7000"))
    assert "7000" in ask(ABOUT_THE_MEMO).text


def test_another_repository_cannot_put_words_into_this_one(ask, context, home, shop):
    stranger = agent_in(context, checkout(home / "blog"))
    stranger.memo(MEMO)
    stranger.put("ports", MEMO, project="global")
    assert ask(ABOUT_THE_MEMO) is None
    assert ask(ABOUT_THE_MEMO, project=None, folder=str(home)) is None
    name = agent_in(context, shop).memo(MEMO).name
    assert ask(ABOUT_THE_MEMO).names == (name,)


def test_a_conversation_is_not_told_what_it_wrote_itself(ask, context, shop):
    Session("asking", shop).asks("Hello")
    agent_in(context, shop, "claude-code").memo(MEMO)
    assert ask(ABOUT_THE_MEMO) is None
    assert ask(ABOUT_THE_MEMO, session="another")


@pytest.mark.parametrize("fields", [{"pinned": True}, {"meta": {"weight": 0.01}}])
def test_a_pinned_or_faded_memo_is_not_offered(ask, garden, fields):
    garden.put(garden.memo(MEMO).name, **fields)
    assert ask(ABOUT_THE_MEMO) is None


def test_shipped_entries_are_not_offered(ask, garden):
    prompt = "how does materialize write a file?"
    assert garden.find(prompt)[0].author == "gardener-mcp"
    assert ask(prompt) is None


def test_judging_writes_nothing(garden, shop):
    solved(shop)
    memo = index(garden).memo(MEMO)
    reader = make_context(Caller(author="cli", is_owner=True, project=str(shop)), read_only=True)
    assert hint_for_prompt(reader, QUESTION, ())
    assert hint_for_prompt(reader, ABOUT_THE_MEMO, ())
    reader.close()
    assert garden.get(memo.name).meta == memo.meta


@pytest.mark.parametrize("filling", ["word " * 5_000, "ß" * 3_000, "\x1b[31m" * 300])
def test_a_hint_is_short_masked_and_printable(ask, garden, shop, filling):
    session = Session("earlier", shop).asks(f"Totals are off {filling}")
    session.says(f"{filling} {ANSWER} Use {github_token()} {filling}").says(filling)
    garden.put("n" * limits.NAME_CHARS, f"{filling} {MEMO} {filling}")
    for prompt, wanted in ((QUESTION, "rounding drift"), (ABOUT_THE_MEMO, "6432")):
        text = ask(prompt).text
        assert len(text) <= limits.HINT_CHARS
        assert wanted in text
        assert github_token() not in text
        assert text.replace("\n", "").isprintable()


@pytest.mark.parametrize(
    "prompt",
    [
        *("", "yes", "Yep, that's great, thanks!", "/compact", "/review", "2", "ja, mach weiter"),
        *("committed and pushed?", "keep merging the branches", "make it faster", "继续"),
    ],
)
def test_small_talk(prompt):
    assert is_small_talk(prompt)


@pytest.mark.parametrize(
    "prompt", ["fix the login bug", "explain pool.py", "/review loadUser", "Kafka lag", "发票舍入"]
)
def test_a_topic_is_no_small_talk(prompt):
    assert not is_small_talk(prompt)


def test_small_talk_is_judged_without_the_store_or_search():
    code = (
        "import json, sys, gardener_mcp.hints.small_talk; "
        "print(json.dumps([name for name in sys.modules if name.startswith('gardener_mcp.')]))"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True)
    loaded = {name.split(".")[1] for name in json.loads(done.stdout)}
    assert loaded <= {"base", "errors", "hints", "version"}
