import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from gardener_mcp import access
from gardener_mcp.context import Caller
from gardener_mcp.errors import (
    ConfigError,
    ConflictError,
    InvalidInputError,
    NotFoundError,
    RefusedError,
    StoreError,
)
from gardener_mcp.policy.secrets import mask
from support.doors import bytes_under
from support.network import add_token
from support.transcripts import run_sql


def test_the_masking_gate_knows_every_token(context):
    for number in range(30):
        secret = access.add(context, f"t{number}")[1]
        assert mask(f"use {secret} here").text == "use gmcp_***REDACTED*** here"


@pytest.mark.parametrize("name", ["", "two words", "a\nb", "-x", "x" * 61, "cli", "Gardener-MCP"])
def test_a_name_that_would_make_a_poor_author_is_refused(context, name):
    with pytest.raises(InvalidInputError):
        access.add(context, name)
    assert access.listing(context) == []


@pytest.mark.parametrize("scopes", ["", "admin", "read,wirte"])
def test_unknown_or_no_scopes_are_refused(context, scopes):
    with pytest.raises(InvalidInputError, match="read, write, observed, sources, run"):
        access.add(context, "laptop", scopes)


def test_a_taken_name_leaves_its_token_alone(context):
    token, secret = access.add(context, "laptop")
    with pytest.raises(ConflictError, match="token revoke laptop"):
        access.add(context, "Laptop", "run")
    with pytest.raises(NotFoundError, match="The tokens are laptop"):
        access.revoke(context, "lapdog")
    assert access.Keyring(context).find(secret) == token


def test_only_the_owner_manages_tokens(context):
    access.add(context, "laptop")
    agent = context.acting_as(Caller(author="agent", is_owner=False))
    for attempt in (lambda: access.add(agent, "mine"), lambda: access.revoke(agent, "laptop")):
        with pytest.raises(RefusedError):
            attempt()


def test_tokens_added_at_once_are_all_kept(context):
    with ThreadPoolExecutor(8) as pool:
        secrets = list(pool.map(add_token, [f"t{number}" for number in range(8)]))
    assert all(map(access.Keyring(context).find, secrets))


def test_the_keyring_sees_a_change_to_a_file_that_it_has_cached(context, data_dir):
    token, secret = access.add(context, "laptop")
    os.utime(data_dir / access.FILE_NAME, (1e9, 1e9))
    keyring = access.Keyring(context)
    assert keyring.holds(token)
    assert keyring.find(token.sha256) is None
    access.revoke(context, "laptop")
    successor, _ = access.add(context, "laptop")
    os.utime(data_dir / access.FILE_NAME, (1e9 + 1, 1e9 + 1))
    assert keyring.find(secret) is None
    assert keyring.holds(successor)


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"[]",
        b"\xff\xfe\xfd",
        b'{"tokens": [1]}',
        b'{"tokens": [{"name": "a", "scopes": "read", "created": "", "sha256": ""}]}',
    ],
)
def test_a_damaged_file_is_reported_and_never_overwritten(context, data_dir, content):
    access.add(context, "laptop")
    (data_dir / access.FILE_NAME).write_bytes(content)
    with pytest.raises(ConfigError, match="damaged"):
        access.add(context, "desk")
    assert (data_dir / access.FILE_NAME).read_bytes() == content


def test_a_foreign_folder_is_left_untouched(context, data_dir):
    data_dir.mkdir()
    run_sql(data_dir / "user.db", "CREATE TABLE theirs(x)")
    before = bytes_under(data_dir)
    for attempt in (lambda: access.add(context, "laptop"), lambda: access.listing(context)):
        with pytest.raises(StoreError):
            attempt()
    assert bytes_under(data_dir) == before


def test_a_token_can_be_revoked_while_the_store_is_damaged(context, data_dir):
    secret = add_token("laptop")
    add_token("desk")
    (data_dir / "user.db").write_bytes(b"broken" * 100)
    access.revoke(context, "laptop")
    assert access.Keyring(context).find(secret) is None
