from gardener_mcp.web import labels


def test_a_command_is_safe_to_paste():
    assert labels.command("allow", "a b; $(c)") == "gardener-mcp allow 'a b; $(c)'"
    assert labels.command("forget", "--yes", "--undo") == "gardener-mcp forget --undo -- --yes"
