import os
import re
import stat

from gardener_mcp import access
from support.doors import bytes_under, cli, cli_json


def test_a_token_is_printed_once_and_only_its_hash_is_kept(data_dir):
    made = cli("token", "add", "laptop")
    secret = made.stdout.strip()
    assert re.fullmatch(r"gmcp_[A-Za-z0-9_-]{43}\n", made.stdout)
    assert secret not in made.stderr
    assert not any(secret[5:].encode() in data for data in bytes_under(data_dir).values())
    [listed] = cli_json("token", "list")
    assert listed == {"name": "laptop", "scopes": ["read", "write"], "created": listed["created"]}
    if os.name == "posix":
        assert stat.S_IMODE((data_dir / access.FILE_NAME).stat().st_mode) == 0o600


def test_scopes_are_given_by_commas_or_repeated_and_a_token_is_revoked_by_name():
    cli("token", "add", "ci", "--scope", "run, Read", "--scope", "observed")
    assert re.fullmatch(r"ci  \S+ \S+  read,observed,run\n", cli("token", "list").stdout)
    assert "Revoked ci" in cli("token", "revoke", "CI").stdout
    assert "There are no tokens" in cli("token", "revoke", "ci", code=1).stderr
