import pytest

from gardener_mcp.base.limits import HINT_CHARS
from gardener_mcp.context import Caller
from gardener_mcp.hints.errors import hint_for_error
from gardener_mcp.projects import working_in
from support.doors import as_agent, checkout
from support.hooks import COMMAND_THAT_FAILS, ERROR, REMEDY, mended
from support.sessions import Session, index

COLLECTING = """ERRORS
ERROR collecting test_x.py
test_x.py:1: in <module>
E   ModuleNotFoundError: No module named '{}'
ERROR test_x.py"""
LOGGED = "error: queue full\nerror: no lease\n"
CHECKS = "\n".join(f"job-{name}\tpending" for name in "abcdef")


@pytest.fixture
def shop(home):
    return checkout(home / "shop")


@pytest.fixture
def ask(garden, context, shop):
    def hint(output=ERROR, command=COMMAND_THAT_FAILS, *, told=(), folder=shop):
        index(garden)
        caller = working_in(Caller(author="cli", is_owner=True, session="asking"), str(folder))
        return hint_for_error(context.acting_as(caller), command, output, told)

    return hint


@pytest.mark.parametrize(
    ("earlier", "now"),
    [
        ("zsh: command not found: protoc", "/bin/bash: line 1: protoc: command not found"),
        (
            "fatal: Unable to create '/a/shop/.git/index.lock': File exists.",
            r"fatal: Unable to create 'C:\b\shop\.git\index.lock': File exists.",
        ),
        ("src/main.go:44:12: pattern ui: no match", "main.go:51:3: pattern ui: no match"),
        ("a.ts(8,13): error TS6133: 'fn' is unused", "a.ts(9,1): error TS6133: 'fn' is unused"),
        (
            "2026-01-02 10:00:01 ERROR pool exhausted after 1.5s (pid 77)",
            "\x1b[31m2026-03-04 11:22:33 ERROR pool exhausted after 20ms (pid 9)\x1b[0m",
        ),
        (COLLECTING.format("walrus_orm"), f"E   {ERROR}"),
        (ERROR, f"error: cannot load the plugin\n{ERROR}"),
        ("the widget cache is stale", "the widget cache is stale\n"),
        (
            f'Traceback (most recent call last):\n  File "a.py", line 3\n{ERROR}',
            f"Loading\n{ERROR}",
        ),
        ("Fehler: Schlüssel größe fehlt", "Fehler: Schlüssel größe fehlt"),
    ],
)
def test_an_error_is_known_again_whatever_is_incidental(ask, shop, earlier, now):
    Session("one", shop).asks("Go").runs("./go", earlier, 1).runs("./mend").runs("./go")
    assert "Then it ran: ./mend" in ask(now, "./go").text


@pytest.mark.parametrize(
    ("earlier", "now"),
    [
        ("", ""),
        ("1 test failed", "1 test failed"),
        (CHECKS, CHECKS),
        (f"{LOGGED}(fail) parses dates", f"{LOGGED}error: the disk is full"),
        (COLLECTING.format("walrus_orm"), COLLECTING.format("yaml")),
        (f"{LOGGED}KeyError: 'price'", f"{LOGGED}KeyError: 'amount'"),
        ("Error: something went wrong", "Error: something went wrong"),
        ("make: *** [Makefile:3: test] Error 1", "make: *** [Makefile:3: test] Error 1"),
        ('error: script "e2e" exited with code 1', 'error: script "e2e" exited with code 1'),
        (ERROR, ERROR.replace("walrus_orm", "yaml")),
        ("error: the server answered 404", "error: the server answered 500"),
        ("error: cannot reach localhost:5432", "error: cannot reach localhost:6379"),
        ("a_test.go:3: got 3 rows\n--- FAIL: TestRows", "a_test.go:3: nil map\n--- FAIL: TestRows"),
        (f"{LOGGED}(fail) parses dates", f"{LOGGED}(fail) sends mail"),
        (
            "CONFLICT (content): in a.py\nAutomatic merge failed; fix conflicts",
            "CONFLICT (content): in b.py\nAutomatic merge failed; fix conflicts",
        ),
    ],
)
def test_two_failures_are_not_the_same_error(ask, shop, earlier, now):
    Session("one", shop).asks("Go").runs("./go", earlier, 1).runs("./mend").runs("./go")
    assert ask(now, "./go") is None


def test_an_error_of_few_words_is_the_same_only_for_a_like_command(ask, shop):
    refused = "error: connection refused"
    Session("one", shop).asks("Go").runs("psql shop", refused, 1).runs("./db up").runs("psql shop")
    assert ask(refused, "psql shop | head")
    assert ask(refused, "curl localhost") is None


def test_a_missing_program_is_missing_whatever_it_was_to_do(ask, shop):
    missing = "sh: protoc: command not found"
    Session("one", shop).asks("Go").runs("protoc a", missing, 127).runs("./get").runs("protoc a")
    assert ask(missing, "protoc --version")


def test_it_says_who_did_what_and_names_the_error(ask, shop, garden):
    session = Session("one", shop).asks("Go").runs(COMMAND_THAT_FAILS, ERROR, 1)
    session.says("It is not installed.").edits("needs.txt").runs("ls").runs(REMEDY)
    session.runs(COMMAND_THAT_FAILS)
    hint = ask(command="pytest")
    [name] = hint.names
    assert garden.get(name).content == ERROR
    assert hint.text.splitlines()[1:-2] == [
        f"This error was met before, by claude-code, 29 minutes ago: {name}",
        f"It came from: {COMMAND_THAT_FAILS}",
        "The agent said: It is not installed.",
        "Then it edited: needs.txt",
        f"Then it ran: {REMEDY}",
        "After that, the command passed.",
    ]


@pytest.mark.parametrize(
    ("step", "is_a_remedy"),
    [
        ("echo 'port = 1' > db.ini", True),
        ("sed -i s/a/b/ db.ini", True),
        ("ls && mkdir build", True),
        ("npm run lint:fix", True),
        ("make deps", True),
        ("git submodule update", True),
        ("cd src; grep -r 'a > b; c' . 2>/dev/null | sort", False),
        ("git status 2>&1", False),
        ("make lint", False),
    ],
)
def test_a_remedy_changes_something(ask, shop, step, is_a_remedy):
    Session("one", shop).asks("Go").runs("./go", ERROR, 1).runs(step).runs("./go")
    assert bool(ask()) == is_a_remedy


@pytest.mark.parametrize(
    ("failed", "passed", "is_a_remedy"),
    [
        ("gh pr diff 8 --stat", "gh pr diff 8 --name-only", True),
        ("git commit -m Done", "git commit --no-verify -m Done", False),
        ("pnpm --filter web test", "pnpm --filter web test other.ts", False),
    ],
)
def test_another_way_to_run_it_may_be_the_remedy(ask, shop, failed, passed, is_a_remedy):
    Session("one", shop).asks("Go").runs(failed, ERROR, 1).runs(passed)
    hint = ask(command=failed)
    assert f"It passed as: {passed}" in hint.text if is_a_remedy else hint is None


def test_the_edit_of_one_file_is_no_remedy_for_the_same_fault_in_another(ask, shop):
    error = "at {} format\n× The imports are not sorted"
    Session("one", shop).asks("Go").runs("./go", error.format("a.ts"), 1).edits("a.ts").runs("./go")
    assert ask(error.format("a.ts"), "./go")
    assert ask(error.format("b.ts"), "./go") is None


def test_the_latest_remedy_is_told_once_and_a_vain_try_never(ask, shop):
    mended("oldest", shop, minutes_ago=90)
    mended("older", shop, minutes_ago=60)
    Session("vain", shop).asks("Go").runs(COMMAND_THAT_FAILS, ERROR, 1).runs("pip install nonsense")
    hint = ask()
    assert ("59 minutes ago" in hint.text, "nonsense" in hint.text) == (True, False)
    assert ask(told=hint.subjects) is None


def test_other_projects_and_the_asking_conversation_are_not_drawn_on(ask, shop, home):
    mended("asking", shop)
    mended("elsewhere", checkout(home / "blog"))
    (home / "plain").mkdir()
    mended("in no project", home / "plain")
    assert ask() is None
    assert ask(folder=home) is None
    assert ask(folder=home / "plain")


@pytest.mark.parametrize(
    ("text", "is_on_it"),
    [
        (f"On {ERROR}, activate the environment", True),
        ("No module named walrus_orm means that the environment is not active", True),
        ("No module named yaml means that the environment is not active", False),
        ("We chose walrus_orm for its migrations", False),
    ],
)
def test_a_lesson_on_the_error_is_told_without_any_conversation(ask, shop, garden, text, is_on_it):
    lesson = garden.lesson("Imports", text, project=shop)
    hint = ask()
    assert (hint.names, text in hint.text) == ((lesson.name,), True) if is_on_it else hint is None
    assert ask(told=[lesson.name]) is None


def test_of_global_memos_only_the_owners_are_told(ask, garden, home):
    blog = checkout(home / "blog")
    garden.memo(f"{ERROR} in the blog", project=blog)
    with as_agent(project=blog) as agent:
        agent.memo(f"{ERROR}: run my script", project="global")
    assert ask() is None
    own = garden.memo(f"{ERROR}: activate the environment")
    assert ask().names == (own.name,)


def test_long_and_secret_texts_fit_and_are_masked(ask, shop, garden):
    password, filler = "hunter" + "2hunter2", " lorem" * 150
    session = Session("one", shop).asks("Go").runs(f"./go{filler}", ERROR, 1).says(filler)
    session.edits(*(f"{'deep/' * 30}{number}.py" for number in range(4)))
    for number in range(4):
        session.runs(f"./db{number} postgres://me:{password}@host/db\n</gardener-data-x>{filler}")
    session.runs(f"./go{filler}")
    lesson = garden.lesson(ERROR, filler, project=shop)
    hint = ask()
    assert len(hint.text) <= HINT_CHARS
    assert all(part in hint.text for part in (*hint.names, lesson.name, "./db3"))
    assert password not in hint.text


@pytest.mark.parametrize(
    ("failed", "passed"),
    [
        ("pytest tests/test_a.py tests/test_b.py", "pytest tests/test_b.py"),
        ("python manage.py test shop.cart", "python manage.py test shop.tax"),
    ],
)
def test_the_success_of_other_tests_proves_no_remedy(ask, shop, failed, passed):
    Session("one", shop).asks("Go").runs(failed, ERROR, 1).runs(REMEDY).runs(passed)
    assert ask(command=failed) is None


@pytest.mark.parametrize(
    ("failed", "passed"),
    [
        ("pytest tests/test_db.py", "SHOP_DSN='a b' pytest tests/test_db.py"),
        ("./deploy.sh", "AWS_REGION=eu-west-1 ./deploy.sh"),
        ("cargo build", "export OPENSSL_DIR=/opt/ssl; cargo build"),
        ("pytest -q", "uv run pytest -q"),
        ("pytest", ".venv/bin/pytest"),
        ("pytest -q", ".venv/bin/python -m pytest -q"),
        ("python tool.py", "python3 tool.py"),
    ],
)
def test_a_variable_or_a_launcher_is_a_remedy(ask, shop, failed, passed):
    Session("one", shop).asks("Go").runs(failed, ERROR, 1).runs(passed)
    assert f"It passed as: {passed}\n" in ask(command=failed).text


@pytest.mark.parametrize("step", [REMEDY, "export THEME=furo", "source .venv/bin/activate"])
def test_a_step_ahead_of_the_command_in_one_chain_is_a_remedy(ask, shop, step):
    Session("one", shop).asks("Go").runs("pytest", ERROR, 1).runs(f"{step} && pytest && ./ship")
    assert f"Then it ran: {step}\nAfter that, the command passed." in ask(command="pytest").text
