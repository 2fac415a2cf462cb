import pytest

from gardener_mcp.base import commands


@pytest.mark.parametrize(
    ("command", "is_check"),
    [
        ("cd api && .venv/bin/pytest -q | tail", True),
        ("bun run lint:fix", True),
        ("cargo clippy", True),
        (r".venv\Scripts\pytest.exe -q", True),
        (r".\gradlew.bat test", True),
        (r"type C:\make\log", False),
        ("cat pytest.ini", False),
        ("grep -r jest package.json", False),
        ("git commit -m 'make it pass'", False),
        ("python - <<E\nimport unittest\nE", False),
    ],
)
def test_a_check_is_told_from_a_command_that_names_one(command, is_check):
    assert commands.is_check(command) == is_check


@pytest.mark.parametrize(
    ("command", "lasts"),
    [
        ("git add . && git commit -m x", True),
        ("npm install left-pad", True),
        ("rm -r build", True),
        ("rm /tmp/scratch.txt", False),
        ("git stash list", False),
        ("git log --grep commit", False),
    ],
)
def test_which_commands_have_a_lasting_effect(command, lasts):
    assert commands.has_lasting_effect(command) == lasts
