import json

import pytest

from gardener_mcp import InvalidInputError
from gardener_mcp.policy.secrets import REDACTED
from support.doors import agent_in_memory, bytes_under, cli
from support.made_up_secrets import filler, github_token
from support.tools import approved
from support.transcripts import claude, jsonl, run_sql, write

HARMLESS = "npm_install after 3f786850e387550fdab836ed7e6dc881de23001b"


async def test_a_token_reaches_no_reply_and_no_byte_of_the_store(garden, home, data_dir):
    token, bearer = github_token(), filler(40)
    header = json.dumps({"Authorization": f"Bearer {bearer}"})
    said = (f"walrus 密钥{token}结束", f"walrus {header}", f"walrus {HARMLESS}")
    turns = (claude(n, text, cwd=f"/{token}", sessionId=token) for n, text in enumerate(said))
    write(home / "in" / f"{token}.jsonl", jsonl(*turns))
    write(home / "in" / f"{token}.md", f"---\ntitle: {token}\ntags: {token}\n---\nwalrus".encode())
    run_sql(
        home / "a.db", "CREATE TABLE t(id, a); INSERT INTO t VALUES (?1, 'walrus ' || ?1)", (token,)
    )
    garden.observe_source_add("chat", "agent_transcripts", path="~/in")
    garden.observe_source_add("notes", "markdown_dir", path="~/in")
    columns = {"content": "a", "id": "id", "name": "a", "tags": "a"}
    garden.observe_source_add("rows", "sqlite_table", db_path="~/a.db", table="t", columns=columns)
    garden.observe_sources()
    tool = approved(garden, "print(input['key'])\nreturn [input['key'], len(input['key'])]")

    async with agent_in_memory(token) as agent:
        writes = [
            await agent.call("memo", text=f"walrus {token}", title=token, tags=[token]),
            await agent.call("memo", text="walrus", kind="lesson", title=f"key {token}"),
            await agent.call("put", name="note", content=token, meta={token: [token]}),
            await agent.call("task", name="ship", note=token),
            await agent.call("run", name=tool, input={"key": token}, confirm=True),
        ]
        assert all("masked" in reply for reply in writes)
        assert f", {len(token)}]" in writes[-1]
        found = await agent.call("find", query="walrus", limit=20)
        replies = [
            *writes,
            found,
            await agent.refused("put", name=f"key-{token}", content="x"),
            await agent.refused("get", name=token),
            await agent.call("get", name="ship"),
            await agent.call("observe-source", action="list"),
        ]
    assert HARMLESS in found
    assert all(f"observed/{source}/" in found for source in ("chat", "notes", "rows"))
    haystack = b"".join([*bytes_under(data_dir).values(), *map(str.encode, replies)]).lower()
    for secret in (token[4:], bearer):
        assert secret.lower().encode() not in haystack


def test_a_secret_in_a_sources_options_is_refused(garden, home):
    with pytest.raises(InvalidInputError, match="holds a secret"):
        garden.observe_source_add("notes", "markdown_dir", path=home, extra_tags=github_token())


async def test_text_stored_before_a_rule_existed_is_masked_in_every_reply(garden, context):
    token = github_token()
    memo = garden.memo("walrus")
    context.store.user.execute(
        "UPDATE everything SET content = ?1, tags = json_array(?1), meta = json_object('k', ?1)",
        (f"walrus {token}",),
    )
    async with agent_in_memory() as agent:
        replies = [
            await agent.call("find", query="walrus"),
            await agent.call("get", name=memo.name),
            await agent.call("recall", query="walrus"),
            await agent.call("recall"),
        ]
    replies += [cli("get", memo.name).stdout, cli("find", "walrus", "--json").stdout]
    for reply in (*replies, repr(garden.find("walrus"))):
        assert "ghp_***REDACTED***" in reply
        assert token[4:20] not in reply


def test_a_secret_in_a_cloud_folder_is_reported_once_without_its_value(garden, home, data_dir):
    token = github_token()
    path = write(home / "OneDrive" / "a.md", token.encode())
    write(home / "local" / "b.md", token.encode())
    paths = json.dumps(["~/OneDrive", "~/local"])
    added = cli("observe-source", "add", "notes", "markdown_dir", f"path={paths}")
    assert "has left this machine" in added.stderr
    write(path, f"edited {token}".encode())
    garden.observe_sources()
    [line] = (data_dir / "cloud-alerts.txt").read_text(encoding="utf-8").splitlines()
    _, where, family = line.split("\t")
    assert (where, "GitHub" in family) == (str(path), True)
    assert token[4:] not in line + added.stderr
    assert garden.observe_source_list()["notes"].cloud_alerts == 1
    assert "lists 1 secret" in garden.status().problems[0]


def test_a_named_secret_in_an_observed_note_reaches_no_byte_of_the_store(
    garden, context, home, data_dir
):
    in_note, in_row, in_file = (filler(15, seed=seed) + "7" for seed in range(3))
    note = f"---\ntitle: Staging\npassword: {in_note}\n---\nwalrus\nmax_tokens=4096"
    write(home / "in" / "a.md", note.encode())
    write(context.places.home / "b.txt", f"walrus\nAPI_KEY={in_file}".encode())
    run_sql(
        home / "a.db",
        "CREATE TABLE t(id, a); INSERT INTO t VALUES (1, ?1)",
        (f"walrus: sshpass -p {in_row} ssh host",),
    )
    garden.observe_source_add("notes", "markdown_dir", path="~/in")
    columns = {"content": "a", "id": "id", "name": "a", "tags": "a"}
    garden.observe_source_add("rows", "sqlite_table", db_path="~/a.db", table="t", columns=columns)
    garden.observe_sources()
    garden.observe()

    assert len(garden.find("walrus")) == 3
    entry = garden.get("observed/notes/a.md")
    assert (entry.meta["title"], entry.content) == ("Staging", note.replace(in_note, REDACTED))
    haystack = b"".join(bytes_under(data_dir).values()).lower()
    for secret in (in_note, in_row, in_file):
        assert secret.lower().encode() not in haystack


def test_what_is_written_or_absorbed_on_purpose_keeps_a_named_value(garden, home):
    text = f"DB_PASSWORD={filler(12)}"
    assert garden.memo(text).content == text
    assert garden.absorb(write(home / "setup.txt", text.encode())).content == text
