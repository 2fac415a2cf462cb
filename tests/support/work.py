"""An invented Claude Code conversation with every kind of action, which changes its project."""

from support.doors import checkout
from support.transcripts import claude, jsonl, write

GOAL = "Make the checkout accept coupons"
ERROR = "FAILED tests/test_cart.py::test_coupon - KeyError: 'percent'"
LIMIT = "You've hit your limit · resets 7pm"


def call(name, result="Done.", *, failed=False, **arguments):
    """A tool call and its result, as two steps for `write_work`."""
    key = f"toolu_{name}_{len(str(arguments))}_{len(result)}"
    use = {"type": "tool_use", "id": key, "name": name, "input": arguments}
    outcome = {"type": "tool_result", "tool_use_id": key, "content": result, "is_error": failed}
    return [("assistant", [use], {}), ("user", [outcome], {})]


def write_work(path, steps, **shared):
    """Write (role, content, further fields) as records that are a minute apart."""
    records = [
        claude(number, content, role, timestamp=f"2026-03-01T09:{number:02}:00Z", **shared | fields)
        for number, (role, content, fields) in enumerate(steps)
    ]
    write(path, jsonl(*records))


def index_work(garden, home, **shared):
    """Index the conversation, which goes from shop to blog and back, and return it."""
    shop, blog = home / "shop", home / "blog"
    for project in (shop, blog):
        checkout(project)
    todos = [{"content": "Parse the voucher", "status": "in_progress"}]
    steps = [
        ("user", GOAL, {}),
        *call("TodoWrite", todos=todos),
        ("assistant", "I start with the cart.", {}),
        *call("Edit", file_path=str(shop / "cart" / "__init__.py")),
        *call("Bash", f"Exit code 1\n{ERROR}", failed=True, command="pytest **/cart_*.py"),
        *call("Bash", command="git status --short", description="See what is uncommitted"),
        ("user", "Announce it on the blog.", {"cwd": str(blog)}),
        ("assistant", "The post is written.", {"cwd": str(blog)}),
        ("user", "Summary: discounts are half built.", {"isCompactSummary": True}),
        ("user", "Now back to the cart.", {}),
        ("assistant", LIMIT, {"isApiErrorMessage": True, "error": "rate_limit"}),
    ]
    shared = {"cwd": str(shop), "gitBranch": "coupons"} | shared
    write_work(home / "work" / "garden.jsonl", steps, **shared)
    garden.observe_source_add("work", "agent_transcripts", path="~/work/*.jsonl")
    garden.observe_sources()
    [conversation] = garden.conversations(project=blog)
    return conversation
