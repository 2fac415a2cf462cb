"""What `lint-imports` cannot see."""

import ast
from pathlib import Path

import gardener_mcp

PACKAGE = Path(gardener_mcp.__file__).parent


def uses_of_the_store(folder):
    return [
        f"{path.relative_to(PACKAGE)}:{node.lineno}"
        for path in (PACKAGE / folder).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Attribute) and node.attr == "store"
    ]


def test_features_reach_the_store_through_their_context_and_doors_do_not():
    assert uses_of_the_store("views")
    assert [
        use for door in ("cli", "hook", "server", "web") for use in uses_of_the_store(door)
    ] == []
