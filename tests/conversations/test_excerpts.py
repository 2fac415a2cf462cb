from gardener_mcp.conversations import excerpts
from gardener_mcp.conversations.values import ChangedFile


def test_a_long_plan_loses_its_code_first_and_ends_in_its_outline():
    code = "```python\n" + "value = compute(value)\n" * 40 + "```"
    plan = f"# Plan\n{code}\nKeep the API.\n## Storage\n{'words ' * 200}\n## Verification\nRun it."
    text = "\n".join(excerpts.quoted(plan, 400))
    assert "Keep the API." in text
    assert text.endswith("[Its further headings: Verification]")
    assert len(text) < 450


def test_a_pasted_log_keeps_its_end():
    *_, last = excerpts.quoted("It fails:\n" + "resolved 323\n" * 200 + "Error: no config", 300)
    assert last.endswith("Error: no config")


def test_a_link_to_a_file_is_its_text():
    text = "See [cart.py](/home/me/shop/cart.py) and [the issue](https://example.org/1)."
    assert excerpts.line(text, 80) == "See cart.py and [the issue](https://example.org/1)."


def test_a_report_keeps_its_end():
    line = excerpts.both_ends(f"**Done.** {'detail ' * 100} Next, migrate the orders.", 120)
    assert line.startswith("Done. detail")
    assert line.endswith("Next, migrate the orders.")
    assert len(line) <= 121


def test_a_glob_is_not_taken_for_bold_text():
    assert excerpts.line("Lint **only** src/**/*.py", 80) == "Lint only src/**/*.py"
    for code in ("2**10 and 3**4", "f(**a, **b) and g(**c)", "Pass `**kwargs` or `x ** 2`"):
        assert excerpts.line(f"**Note:** {code}", 80) == f"Note: {code}"


def test_a_cut_error_keeps_its_verdict():
    *_, last = excerpts.error("noise noise\n" * 50 + "TS2739: type is missing", 100)
    assert last.strip() == "TS2739: type is missing"


def test_a_long_command_shows_its_lasting_part_or_its_purpose():
    assert excerpts.command(f"git add {'a.py ' * 40}&& git commit -m x", 60) == "… git commit -m x"
    assert excerpts.command(f"jq {'.a ' * 40}", 60, "Count the orders").endswith("the orders)")


def test_paths_lose_their_folders_before_a_file_is_left_out():
    files = [ChangedFile(f"src/main/java/shop/File{number}.java", "changed") for number in range(3)]
    assert excerpts.file_list(files, 2, 30) == "…/File0.java, …/File1.java, and 1 more"


def test_a_report_without_spaces_keeps_both_ends():
    line = excerpts.both_ends(f"OK 完成了{'细节' * 200}下一步迁移订单", 120)
    assert line.startswith("OK 完成了")
    assert line.endswith("下一步迁移订单")
    assert len(line) <= 120


def test_an_unclosed_code_block_ends_at_the_next_one():
    code = "value = compute(value)\n" * 40
    text = "\n".join(excerpts.quoted(f"```sh\nls\n{'Words. ' * 15}End.\n```py\n{code}```", 400))
    assert "End." in text
