import pytest

from gardener_mcp.base.command_results import shows_failure
from gardener_mcp.base.limits import ERROR_CHARS
from gardener_mcp.sources.transcripts.command_output import (
    error_in,
    is_our_own,
)


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("uv run pytest | tail", "\x1b[31m=== 3 failed, 1 passed in 2s ===\x1b[0m"),
        ("pytest -q | tail", "9 passed, 2 errors in 1s"),
        ("go test ./... | head", "--- FAIL: TestDig (0.01s)"),
        ("mise run lint | head", "dig.go:3:1: unused variable (unused)"),
        ("npm run lint | tail -3", "✖ 4 problems (3 errors, 1 warning)"),
        ("npx jest; echo done", "Tests:       1 failed, 4 passed"),
        ("cargo test | tail", "test result: FAILED. 1 passed; 2 failed; 0 ignored"),
        ("dotnet build | tail\r\n", "Found 2 errors\r\n"),
    ],
)
def test_a_check_can_fail_with_a_status_of_0(command, output):
    assert shows_failure(command, 0, output)


@pytest.mark.parametrize(
    ("command", "status", "output"),
    [
        ("pytest", 0, "1 failed"),
        ("pytest | tail", 0, "12 passed, 0 failed, 2 xfailed"),
        ("bun test | tail", 0, "error: Item 3 failed\n 12 pass\n 0 fail"),
        ("make | tail", 0, "dig.c:3:1: warning: unused variable"),
        ("grep -r pytest logs | head", 0, "3 failed in 2s"),
        ("cd src && rg pear", 1, ""),
    ],
)
def test_what_only_looks_like_a_failure_is_none(command, status, output):
    assert not shows_failure(command, status, output)


def test_a_long_output_is_cut_to_the_lines_that_hold_the_error():
    noise = [f"--- PASS: TestError{n} (0.00s)\n {n} | throw new Error: x" for n in range(99)]
    wanted = [
        "dig_test.go:7: the hole is too shallow",
        "--- FAIL: TestDig (0.00s)",
        "FAIL\tdig\t1s",
    ]
    output = "\n".join([*noise[:50], f"    {wanted[0]}", wanted[1], *noise[50:], wanted[2]])
    assert error_in("go test", output).splitlines() == wanted


def test_an_output_without_a_known_sign_keeps_its_start_and_end():
    lines = error_in("dig", "\n".join(f"{'spade ' * 20}{n}" for n in range(99))).splitlines()
    assert (lines[0][-2:], lines[-1][-2:]) == (" 0", "98")
    assert len("\n".join(lines)) <= ERROR_CHARS


@pytest.mark.parametrize(
    ("command", "kept"),
    [("cat .env && false", ""), ("ls ~/.ssh/x", ""), (".venv/bin/pytest", "output")],
)
def test_output_is_not_kept_if_the_command_names_a_file_of_keys(command, kept):
    assert error_in(command, "output") == kept


def test_only_a_lone_call_of_ours_is_our_own():
    assert is_our_own("/usr/bin/gardener-mcp find pear")
    assert not is_our_own("gardener-mcp find pear && make")


def test_drawn_lines_are_left_out_of_a_short_error_too():
    output = f"{'=' * 70}\nFAIL: test_half_up\n{'-' * 70}\nAssertionError: 12 != 13"
    assert error_in("python -m unittest", output) == "FAIL: test_half_up\nAssertionError: 12 != 13"
