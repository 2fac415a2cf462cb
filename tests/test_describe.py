from gardener_mcp import Entry, Refresh, Source, Trouble, describe


def test_a_source_names_its_troubles_and_only_the_last_files_without_turns():
    source = Source(
        id="chats",
        kind="agent_transcripts",
        options={"format": "codex", "path": ["/chats"]},
        author="cli",
        by_agent=False,
        files=7,
        skipped=2,
        troubles=(Trouble("skipped", "note", "in part", "Some fail.", "Mend it.", ("a", "b")),),
        files_without_turns=tuple(f"/chats/{number}" for number in range(7)),
    )
    assert describe.source_lines(source) == [
        "chats (agent_transcripts codex): 0 entries, 7 transcripts, 2 skipped, in part",
        "  /chats",
        "  note: Some fail.",
        "    a",
        "    b",
        "    → Mend it.",
        *(f"  read with no turns: /chats/{number}" for number in range(2, 7)),
        "  and 2 more files with no turns",
    ]


def test_a_refresh_names_only_what_happened():
    refresh = Refresh(id="notes", kind="markdown_dir", indexed=1_200, removed=1, complete=False)
    assert describe.refresh_lines(refresh) == ["notes: 1,200 indexed, 1 removed, not finished yet"]


def test_a_revision_differs_in_its_fields_its_new_task_note_and_its_text():
    old = Entry(name="ship", content="Soon.", meta={"status": "open", "log": ["a"]})
    new = Entry(name="ship", content="Now.", meta={"status": "done", "log": ["a", "b"]})
    assert describe.revision_diff(old, new) == [
        'meta.status: "open" -> "done"',
        'note: "b"',
        "@@ -1 +1 @@",
        "-Soon.",
        "+Now.",
    ]
