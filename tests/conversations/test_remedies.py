import pytest

from gardener_mcp.conversations.remedies import remedy_for
from gardener_mcp.entries.reading import require_conversation
from support.sessions import Session, index

ERROR = "error: connection refused"


@pytest.fixture
def session(home):
    return Session("one", home).asks("Make the checks pass")


def remedy(garden, kind="error"):
    """What followed the first action of this kind."""
    first = index(garden).find(kind=kind, limit=100)[-1]
    return remedy_for(require_conversation(garden._context, first.name), first.name)


@pytest.mark.parametrize("kind", ["error", "command"])
def test_it_ends_where_the_command_next_succeeds(garden, session, home, kind):
    session.runs("make test", ERROR, status=1).says("The database is down.")
    session.runs("grep -r port .").runs("docker compose up -d db").edits("a.py")
    session.runs("make test", ERROR, status=1).edits("b.py", "a.py").runs("make test").edits("c.py")
    found = remedy(garden, kind)
    assert (found.command, found.error, found.passed_as) == ("make test", ERROR, "make test")
    assert found.files == (str(home / "a.py"), str(home / "b.py"))
    assert found.commands == ("docker compose up -d db",)
    assert found.explanation.text == "The database is down."


def test_a_success_long_after_is_found(garden, session):
    session.runs("make test", ERROR, status=1).edits(*(f"{number}.py" for number in range(60)))
    session.runs("make test | tail")
    assert remedy(garden).passed_as == "make test | tail"


@pytest.mark.parametrize("later", ["cd web && pytest", "cd api && pytest -k one", "make lint"])
def test_another_command_that_passes_is_no_success(garden, session, later):
    session.runs("cd api && pytest", ERROR, status=1).runs(later)
    assert remedy(garden).passed_as is None


def test_the_answer_to_another_request_is_no_explanation(garden, session):
    session.runs("make test", ERROR, status=1).asks("Leave it. Draw a logo.").says("Here it is.")
    assert remedy(garden).explanation is None


def test_a_command_that_went_well_has_none(garden, session):
    session.runs("make test")
    assert remedy(garden, "command") is None
