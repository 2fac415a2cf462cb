import json
from contextlib import closing

import apsw
import pytest

from gardener_mcp.errors import SourceError
from gardener_mcp.sources import foreign_db
from gardener_mcp.sources.foreign_db import open_read_only
from support.transcripts import Index, copy_sample_home, jsonl, run_sql, write

WAL_TABLE = "PRAGMA journal_mode = WAL; CREATE TABLE t (x); INSERT INTO t VALUES (1)"
CHAT = "a1ac6036-c05d-4b62-9337-264b16646a40"


@pytest.fixture
def opencode(home):
    return copy_sample_home(home) / ".local/share/opencode/opencode-v1.db"


@pytest.fixture
def cursor(home):
    return copy_sample_home(home) / ".config/Cursor/User/globalStorage/state.vscdb"


def save(database, key, **value):
    run_sql(database, "INSERT INTO cursorDiskKV VALUES (?, ?)", (key, json.dumps(value)))


def test_reading_leaves_no_trace(home):
    path = home / "50% #1 é.db"
    run_sql(path, WAL_TABLE)
    before = path.read_bytes()
    with open_read_only(path) as connection:
        assert connection.execute("SELECT x FROM t").fetchall() == [(1,)]
    assert (list(home.iterdir()), path.read_bytes()) == ([path], before)


def test_a_live_log_is_seen(home):
    with closing(apsw.Connection(str(home / "a.db"))) as writer:
        writer.execute(WAL_TABLE).fetchall()
        with open_read_only(home / "a.db") as connection:
            assert connection.execute("SELECT x FROM t").fetchall() == [(1,)]


@pytest.mark.parametrize("statement", ["DELETE FROM t", "VACUUM INTO 'copy.db'"])
def test_writing_is_refused(home, statement):
    run_sql(home / "a.db", "CREATE TABLE t (x)")
    with pytest.raises(SourceError), open_read_only(home / "a.db") as connection:
        connection.execute(statement)
    assert list(home.iterdir()) == [home / "a.db"]


def test_a_missing_database_is_not_created(home):
    with pytest.raises(SourceError, match="no database"), open_read_only(home / "a.db"):
        pass
    assert list(home.iterdir()) == []


def test_a_lock_is_reported(home, monkeypatch):
    monkeypatch.setattr(foreign_db, "BUSY_TIMEOUT_MS", 10)
    with closing(apsw.Connection(str(home / "a.db"))) as writer:
        writer.execute("CREATE TABLE t (x); BEGIN EXCLUSIVE")
        with pytest.raises(SourceError, match="locked"), open_read_only(home / "a.db"):
            pass


def test_a_write_during_a_read_without_locks_is_reported(home):
    run_sql(home / "a.db", WAL_TABLE)
    with pytest.raises(SourceError, match="changed"), open_read_only(home / "a.db"):
        run_sql(home / "a.db", "INSERT INTO t VALUES (zeroblob(10000))")


@pytest.mark.parametrize("format", ["opencode", "cursor", "generic"])
def test_another_kind_of_database_is_refused(home, format):
    run_sql(home / "a.db", "CREATE TABLE t (x)")
    with pytest.raises(SourceError, match="sqlite_table"):
        Index(format).refresh(home / "a.db")


def test_opencode_reads_only_what_changed_in_place_or_was_imported(opencode):
    index = Index("opencode").refresh(opencode)
    run_sql(
        opencode,
        """UPDATE part SET data = '{"type":"text","text":"grown"}', time_updated = 1780390900000
           WHERE id = 'prt_015';
           INSERT INTO message VALUES ('msg_old', 'ses_a', 5, 5, '{"role":"user"}');
           INSERT INTO part VALUES ('p', 'msg_old', 'ses_a', 5, 5, '{"type":"text","text":"old"}');
           INSERT INTO part VALUES ('q', 'msg_old', 'ses_a', 5, 5, 'broken')""",
    )
    from_the_change_on = ["grown", "compaction summary zamigiboq", "old"]
    assert [event.text for event in index.refresh(opencode).latest] == from_the_change_on
    assert (len(index.turns), index.scan.restarted, index.scan.skipped) == (3, False, 1)
    assert index.latest[0].place == {"table": "message", "row_id": "msg_011"}


def test_opencode_sees_a_change_behind_an_interrupted_scan(opencode):
    index = Index("opencode").refresh(opencode, limit=2)
    run_sql(
        opencode,
        """UPDATE part SET data = '{"type":"text","text":"edited"}', time_updated = 1780390900000
           WHERE id = 'prt_008'""",
    )
    assert index.refresh(opencode).texts[0] == "edited"


def test_opencode_rows_copied_by_an_upgrade_are_there_once(opencode):
    run_sql(
        opencode,
        """CREATE TABLE session_v2 AS SELECT * FROM session;
           INSERT INTO session_message
           VALUES ('msg_007', 'ses_a', 'user', 1, 5, 5, '{"text":"new"}')""",
    )
    assert Index("opencode").refresh(opencode).texts == ["new", "It lists zugibaboq temperatures."]


def test_cursor_replaces_a_growing_reply_and_rereads_only_its_chat(cursor):
    index = Index("cursor").refresh(cursor)
    save(cursor, "bubbleId:b:1", type=1, text="ask")
    save(cursor, "bubbleId:b:2", type=2, text="ans")
    assert [turn.text for turn in index.refresh(cursor).latest] == ["ask", "ans"]
    save(cursor, "bubbleId:b:2", type=2, text="answer")
    assert index.refresh(cursor).texts[2:] == ["ask", "answer"]
    assert index.refresh(cursor).latest == []


def test_cursor_sees_rows_that_reuse_the_rowids_of_deleted_ones(cursor):
    index = Index("cursor").refresh(cursor)
    run_sql(cursor, "DELETE FROM cursorDiskKV")
    save(cursor, "composerData:old", conversation=[{"type": 1, "text": "inline"}])
    assert index.refresh(cursor).texts[2:] == ["inline"]


def test_a_cursor_chat_in_both_stores_is_there_once(home, cursor):
    prompt = "<user_query>\nPaint the zonafatoq gate green?\n</user_query>"
    said = {"user": prompt, "assistant": "Green suits it."}
    records = ({"role": role, "message": {"content": text}} for role, text in said.items())
    path = write(home / f"{CHAT}.jsonl", jsonl(*records))
    assert len(Index("cursor").refresh(cursor).refresh(path).turns) == 2


def test_a_database_is_recognised_under_any_name(home, opencode):
    assert len(Index("opencode").refresh(opencode.rename(home / "backup.old")).turns) == 2
