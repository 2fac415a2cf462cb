"""Every way in for observed text masks secrets by their context, and nothing else."""

import json

import pytest

from gardener_mcp.core import garden_over
from gardener_mcp.transfer.exporting import export
from gardener_mcp.transfer.importing import import_path
from support import stores
from support.files import drop
from support.made_up_secrets import filler
from support.stores import files_holding
from support.transcripts import append, jsonl, run_sql, write
from support.worklog import Worklog, story

VALUE = filler(22, seed=7)
FORMS = [
    "DB_PASSWORD={}",
    "api_key: {}",
    '"client_secret": "{}"',
    "mysql --password={}",
    "sshpass -p {} ssh box",
    "curl -u ada:{} https://example.org",
    "AccountName=shop;AccountKey={};",
    "Cookie: session={}",
    "curl -H 'x-api-key: {}' https://example.org",
    "https://example.org/v1?api_key={}",
]
SECRETS = "\n".join(form.format(VALUE) for form in FORMS)
ONE = FORMS[0].format(VALUE)
HARMLESS = [
    'password = os.environ["X"]',
    "token: ${{ secrets.X }}",
    "max_tokens=4096",
    "password: str",
    "mkdir -p x",
    "git show 3f786850e387550fdab836ed7e6dc881de23001b",
]


def test_no_part_of_a_conversation_keeps_a_secret(garden, home, data_dir):
    log = Worklog(home)
    for form in FORMS:
        log.asks(form.format(VALUE))
        log.runs(form.format(VALUE))
        log.starts("Bash", command=form.format(VALUE))  # The reader remembers an open call.
    log.starts("Bash", command=f"deploy {ONE}", description=ONE)
    log.returns(f"Exit code 1\n{SECRETS}", failed=True)
    log.plans(pending=[ONE])
    log.is_corrected(SECRETS)
    log.starts("ExitPlanMode", plan=SECRETS)
    log.starts("AskUserQuestion", questions=[{"question": ONE}])
    log.returns(answers={ONE: ONE})
    log.record(
        "user", f"This session is being continued from before.\n{SECRETS}", isCompactSummary=True
    )
    log.starts("AskUserQuestion", questions=[{"question": ONE}])
    log.is_titled(ONE)
    queued = {"type": "queue-operation", "operation": "enqueue", "content": SECRETS}
    append(log.path, jsonl(queued | {"sessionId": log.name}))
    stores.index_chats(garden, home / "chats")

    [conversation] = garden.conversations()
    assert (conversation.turns, conversation.actions) == (12, 26)
    assert conversation.title == conversation.reason == "DB_PASSWORD=***REDACTED***"
    assert (data_dir / "observed.db-wal").stat().st_size > 0
    assert files_holding(data_dir, VALUE.lower()) == []


def test_what_only_looks_like_a_secret_is_unchanged(garden, home):
    log = Worklog(home)
    for text in HARMLESS:
        log.asks(text)
        log.runs(text)
    stores.index_chats(garden, home / "chats")
    assert story(garden) == [text for text in HARMLESS for _ in range(2)]


def test_no_file_or_table_row_keeps_a_secret(garden, home, data_dir):
    write(home / "in" / "a.md", f"---\ntitle: {ONE}\ntags: {ONE}\n---\nwalrus\n{SECRETS}".encode())
    drop(home / "gardener" / "documents" / "b.txt", f"walrus\n{SECRETS}")
    rows = "CREATE TABLE t(id, a, b); INSERT INTO t VALUES (1, ?, ?)"
    run_sql(home / "a.db", rows, (f"walrus\n{SECRETS}", ONE))
    garden.observe_source_add("notes", "markdown_dir", path="~/in")
    columns = {"content": "a", "id": "id", "name": "b", "tags": "b"}
    garden.observe_source_add("rows", "sqlite_table", db_path="~/a.db", table="t", columns=columns)
    garden.observe_sources()
    garden.observe()
    assert sorted(hit.source for hit in garden.find("walrus")) == ["garden", "notes", "rows"]
    assert files_holding(data_dir, VALUE.lower()) == []


@pytest.mark.parametrize("field", ["content", "tags", "meta"])
def test_an_import_keeps_no_secret(garden, context, home, field):
    Worklog(home).job()
    stores.index_chats(garden, home / "chats")
    export(context, "out", observed=True)
    lines = [json.loads(line) for line in (home / "out").read_bytes().splitlines()]
    for line in lines:
        if line.get("type") == "observed":
            with_secret = {
                "content": SECRETS,
                "tags": [ONE],
                "meta": line["meta"] | {"reason": ONE},
            }
            line[field] = with_secret[field]
    write(home / "out", jsonl(*lines))
    with stores.opened(home / "other") as other:
        assert import_path(other, "out").skipped == []
        [conversation] = garden_over(other).conversations()
        assert (conversation.turns, conversation.actions) == (4, 5)
        assert files_holding(home / "other", VALUE.lower()) == []
