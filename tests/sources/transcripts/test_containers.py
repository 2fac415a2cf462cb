import io
import json
import os
import tracemalloc
import zipfile

import pytest
import zstandard

from gardener_mcp.errors import InvalidInputError, SourceError
from gardener_mcp.sources.transcripts import (
    FORMATS,
    author_of,
    canonical_format,
    companions,
    is_superseded,
    open_scan,
    reader_version,
)
from gardener_mcp.sources.transcripts.containers.archive import member_path
from gardener_mcp.sources.transcripts.containers.fingerprint import WHOLE_BYTES
from gardener_mcp.sources.transcripts.values import MAX_RECORD_BYTES
from support.transcripts import Index, append, claude, jsonl, write

TEXTS = ["Größe “café”", "second"]
CLEAN = jsonl(claude(1, TEXTS[0]), claude(2, TEXTS[1]))


def zipped(members, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def peak_memory(action):
    tracemalloc.start()
    try:
        action()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_any_usual_encoding_is_read_and_resumed(home, encoding, newline):
    def saved(content):
        return write(home / "a.jsonl", content.decode().replace("\n", newline).encode(encoding))

    index = Index().refresh(saved(CLEAN))
    assert (index.texts, index.scan.skipped) == (TEXTS, 0)
    index.refresh(saved(CLEAN + jsonl(claude(3))))
    assert [(turn.text, turn.line) for turn in index.latest] == [("turn 3", 3)]


def test_a_bad_byte_or_half_a_character_loses_no_turn_and_spoils_no_other(home):
    content = jsonl(claude(1, "bad X"), claude(2, "é cut Y"), claude(3, "é"))
    content = content.replace(b"X", b"\x81")
    index = Index().refresh(write(home / "a.jsonl", content.replace(b"Y", rb"\ud83d")))
    assert index.texts == ["bad \ufffd", "é cut ?", "é"]


def test_bad_lines_are_counted_and_blank_ones_are_not(home):
    content = b'{"cut\n\n42\n' + b"[" * 100_000 + b"\n" + CLEAN
    index = Index().refresh(write(home / "a.jsonl", content))
    assert [turn.line for turn in index.latest] == [5, 6]
    assert (index.scan.skipped, index.scan.bytes_read) == (3, len(content))
    assert index.refresh(home / "a.jsonl").scan.skipped == 0


def test_a_last_line_is_read_as_soon_as_it_is_complete(home):
    path = write(home / "a.jsonl", CLEAN[:-10])
    index = Index().refresh(path)
    assert (index.texts, index.scan.skipped) == (TEXTS[:1], 0)
    append(path, CLEAN[-10:-1])
    assert index.refresh(path).texts == TEXTS
    assert not index.scan.restarted


def test_an_oversized_line_is_skipped_once_in_bounded_memory(home):
    path = write(home / "a.jsonl", jsonl(claude(1, "x" * (3 << 20))) + b'{"text":"')
    append(path, b"x" * 4 * MAX_RECORD_BYTES)
    index = Index()
    assert peak_memory(lambda: index.refresh(path)) < 3 * MAX_RECORD_BYTES
    assert ([len(text) for text in index.texts], index.scan.skipped) == ([3 << 20], 1)
    append(path, b'"}\n' + jsonl(claude(2)))
    index.refresh(path)
    assert ([turn.line for turn in index.latest], index.scan.skipped) == ([3], 0)


@pytest.mark.parametrize(
    "rewritten",
    [CLEAN[:40], CLEAN.replace(b"second", b"SECOND"), CLEAN.replace(b"second", b"SECOND") + CLEAN],
    ids=["shorter", "same size", "longer"],
)
def test_a_rewrite_is_noticed_even_with_the_old_time(home, rewritten):
    path = write(home / "a.jsonl", CLEAN)
    index, before = Index().refresh(path), path.stat()
    os.utime(write(path, rewritten), ns=(before.st_atime_ns, before.st_mtime_ns))
    assert index.refresh(path).scan.restarted


def test_a_large_file_is_resumed_but_its_rewrites_are_noticed(home):
    filler = jsonl({"type": "progress", "data": "x" * (WHOLE_BYTES * 3 // 2)})
    path = write(home / "a.jsonl", filler + CLEAN)
    index = Index().refresh(path)
    append(path, jsonl(claude(3)))
    assert [turn.text for turn in index.refresh(path).latest] == ["turn 3"]
    write(path, filler + CLEAN + jsonl(claude(4), claude(5)))
    assert index.refresh(path).scan.restarted
    edited = bytearray(path.read_bytes())
    edited[WHOLE_BYTES + 10] = ord("y")
    os.utime(write(path, edited), (1e9, 1e9))
    assert index.refresh(path).scan.restarted


def test_compression_keeps_keys_and_the_plain_twin_wins(home):
    packed = write(home / "a.jsonl.zst", b"".join(map(zstandard.compress, CLEAN.splitlines(True))))
    assert not is_superseded(str(packed))
    plain = write(home / "a.jsonl", CLEAN)
    assert Index().refresh(packed).turns == Index().refresh(plain).turns
    assert (is_superseded(str(packed)), is_superseded(str(plain))) == (True, False)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl.zst", b"\x28\xb5\x2f\xfd" + b"\xff" * 50),
        ("a.zip", b"PK cut"),
        ("a.db", b"x" * 500),
    ],
)
def test_a_damaged_file_is_a_source_error(home, name, content):
    with pytest.raises(SourceError, match=name):
        Index("opencode").refresh(write(home / name, content))


def test_only_regular_files_are_opened(home):
    with pytest.raises(SourceError, match="not a regular file"):
        open_scan(str(home), {}, None)
    with pytest.raises(FileNotFoundError):
        open_scan(str(home / "gone.jsonl"), {}, None)


def test_zip_members_are_chosen_by_pattern_and_named(home):
    members = {"x/a.jsonl": CLEAN, "b.log": jsonl(claude(3)), "__MACOSX/x/._a.jsonl": b"\1\n"}
    path = write(home / "old.zip", zipped(members))
    index = Index().refresh(path)
    assert (index.texts, index.scan.skipped) == (TEXTS, 0)
    assert (index.latest[1].place, index.latest[1].line) == ({"member": "x/a.jsonl"}, 2)
    assert Index(zip_inner="*.log").refresh(path).texts == ["turn 3"]
    assert index.refresh(path).latest == []
    append(path, b"\0")
    assert index.refresh(path).scan.restarted


def test_bombs_and_damaged_members_are_skipped_and_counted(home):
    bomb = zipped({"bomb.jsonl": b"\n" * (40 << 20), "a.jsonl": CLEAN})
    stored = zipped({"bad.jsonl": jsonl(claude(7)), "a.jsonl": CLEAN}, zipfile.ZIP_STORED)
    for content in (bomb, stored.replace(b"turn 7", b"turn 8")):
        index = Index().refresh(write(home / "a.zip", content))
        assert (index.texts, index.scan.skipped) == (TEXTS, 1)


def test_a_json_array_is_streamed_past_an_oversized_element(home):
    messages = [{"text": "first"}, {"text": "]} [{ " * (MAX_RECORD_BYTES // 2)}, {"text": "last"}]
    path = write(home / "a.json", json.dumps(messages[:1], indent=1).encode())
    index = Index("generic").refresh(path)
    write(path, json.dumps(messages, indent=1).encode())
    assert peak_memory(lambda: index.refresh(path)) < 2 * MAX_RECORD_BYTES
    assert [(turn.text, turn.line) for turn in index.latest] == [("first", 2), ("last", 8)]
    assert (index.scan.restarted, index.scan.skipped) == (True, 1)


def test_a_session_too_large_to_hold_is_read_message_by_message(home):
    output = [{"result": "x" * (MAX_RECORD_BYTES // 2)}]
    messages = [
        {"id": str(n), "type": "gemini", "content": f"reply {n}", "toolCalls": output}
        for n in range(3)
    ]
    content = json.dumps({"sessionId": "big", "messages": messages}, indent=2).encode()
    index = Index("gemini_cli").refresh(write(home / "session.json", content))
    assert [(t.session, t.text) for t in index.latest] == [("big", f"reply {n}") for n in range(3)]


def test_formats_are_named_and_versioned():
    assert canonical_format("gemini") == canonical_format("antigravity") == "gemini_antigravity"
    assert [name for name in FORMATS if not author_of(name)] == ["generic"]
    assert all(map(reader_version, FORMATS))
    with pytest.raises(InvalidInputError, match="claude_code, claude_export, codex"):
        canonical_format("claude")


def test_only_a_database_has_companions():
    assert (companions("a/state.vscdb"), companions("a.jsonl")) == (("a/state.vscdb-wal",), ())


def test_a_member_name_cannot_lead_out_of_its_archive():
    assert member_path(zipfile.ZipInfo("C:/../..\\up/./a.jsonl")) == "C/up/a.jsonl"
