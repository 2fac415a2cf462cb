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


@pytest.mark.parametrize(
    ("failed", "passed", "is_dealt_with"),
    [
        ("pytest -x tests/test_a.py", "pytest tests/test_a.py", True),
        (".venv/bin/python -m pytest tests/test_a.py", ".venv/bin/python -m pytest", True),
        ("pytest -q tests/test_a.py", "pytest -q tests/test_b.py", False),
        ("pytest tests/test_a.py tests/test_b.py", "pytest tests/test_b.py", False),
        ("pytest", "pip install pytest", False),
        ("GOOS=windows go build", "GOOS=linux go build", False),
        ("make -j4 test", "make test", True),
        ("make test", "make", False),
        ("make lint test", "make lint", False),
        ("python manage.py test shop.cart", "python manage.py test shop.tax", False),
        ("python manage.py test shop.cart", "python3 manage.py test shop.cart", True),
        ("node --no-warnings --test cart.js", "node --no-warnings --test tax.js", False),
        ("python load.py --from data/a.csv", "python load.py --from input/a.csv", True),
    ],
)
def test_a_run_of_other_tests_does_not_stand_for_a_failed_one(failed, passed, is_dealt_with):
    assert commands.stands_for(passed, failed) == is_dealt_with
